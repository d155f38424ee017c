/* Turning a user's options, and the environment, into the settings of a runtime. */
#include "task/host/host.h"

#include "base/error.h"
#include "base/options.h"
#include "task/run/workers.h"

#include <inttypes.h>

enum {
    /* For the default max_pending: enough tasks to find work for each worker, and few enough to
     * stay in the caches. */
    PENDING_PER_WORKER = 2048,
    LEAST_DEFAULT_PENDING = 4096,
    MOST_DEFAULT_PENDING = 16384,
    LARGEST_FLUSH_BATCH = 64,
    LEAST_STACK = 128 << 10
};

static int check_options(const gears_runtime_options *options) {
    const uint64_t known = GEARS_RUNTIME_CUDA_SYNC | GEARS_RUNTIME_STATS | GEARS_RUNTIME_CHECK |
                           GEARS_RUNTIME_BLOCK_SIGNALS | GEARS_RUNTIME_WAITS_RUN_TASKS |
                           GEARS_RUNTIME_PIN_WORKERS;
    if (options->flags & ~known) {
        return REFUSE(GEARS_ERROR_INVALID, "the options have the unknown flag %#" PRIx64,
                      options->flags & ~known);
    }
    if (options->stack_size > 0 && options->stack_size < LEAST_STACK) {
        return REFUSE(GEARS_ERROR_INVALID, "a stack of %zu bytes is under the least of %d",
                      options->stack_size, LEAST_STACK);
    }
    return GEARS_OK;
}

static int set_up_threads(thread_settings *threads, const gears_runtime_options *options) {
    gears_thread_settings_init(threads);
    if (options->stack_size > 0) {
        threads->stack_size = options->stack_size;
    }
    if (options->flags & GEARS_RUNTIME_BLOCK_SIGNALS) {
        sigfillset(&threads->blocked_signals);
    }
    bool is_option = options->cores && *options->cores;
    const char *list = is_option ? options->cores : gears_environment_text("GEARS_CORES");
    threads->has_cores = list != NULL;
    if (!list) {
        return GEARS_OK;
    }
    return gears_cores_read(list, is_option ? "the option `cores`" : "GEARS_CORES",
                            &threads->cores);
}

static int read_default_workers(const thread_settings *threads, size_t *workers) {
    const char *text = gears_environment_text("GEARS_WORKERS");
    const char *rest = text ? gears_read_count(text, workers) : "";
    if (!rest || *rest) {
        return REFUSE(GEARS_ERROR_INVALID, "GEARS_WORKERS is '%.100s', and must be a whole number",
                      text);
    }
    if (*workers > GEARS_MAX_WORKERS) {
        return REFUSE(GEARS_ERROR_LIMIT, "GEARS_WORKERS is %.100s, which is over the limit of %d",
                      text, GEARS_MAX_WORKERS);
    }
    if (*workers == 0) {
        size_t cores =
            threads->has_cores ? gears_cores_usable(&threads->cores) : gears_machine_cores();
        *workers = lesser(cores, GEARS_MAX_WORKERS);
    }
    return GEARS_OK;
}

static int count_workers(gears_runtime *runtime, size_t wanted) {
    if (wanted > GEARS_MAX_WORKERS) {
        return REFUSE(GEARS_ERROR_LIMIT, "%zu workers are over the limit of %d", wanted,
                      GEARS_MAX_WORKERS);
    }
    int status = wanted > 0 ? GEARS_OK : read_default_workers(&runtime->threads, &wanted);
    runtime->worker_count = wanted;
    return status;
}

int gears_options_apply(gears_runtime *runtime, const gears_runtime_options *options) {
    int status = check_options(options);
    if (status == GEARS_OK) {
        status = set_up_threads(&runtime->threads, options);
    }
    if (status == GEARS_OK) {
        status = count_workers(runtime, options->workers);
    }
    runtime->table = gears_table_or_default(options->table);
    runtime->interrupts = options->interrupts;
    runtime->interrupts_user = options->interrupts_user;
    runtime->device_budget = options->device_budget;
    runtime->launches_synchronously =
        (options->flags & GEARS_RUNTIME_CUDA_SYNC) || gears_environment_flag("GEARS_CUDA_SYNC");
    runtime->pins_workers =
        (options->flags & GEARS_RUNTIME_PIN_WORKERS) || gears_environment_flag("GEARS_PIN");
    if (runtime->pins_workers) {
        gears_thread_settings_fix_cores(&runtime->threads); /* a worker may start a thread too */
    }
    return status;
}

void gears_options_set_limits(gears_runtime *runtime, const gears_runtime_options *options) {
    if (runtime->meta.is_serial) {
        runtime->worker_count = 1;
        atomic_store(&runtime->sched.sleep.skips_search, true);
    }
    if ((options->flags & GEARS_RUNTIME_WAITS_RUN_TASKS) && !runtime->inspector) {
        runtime->work_while_waiting = gears_work_while_waiting;
    }
    size_t suited = greater(PENDING_PER_WORKER * runtime->worker_count, LEAST_DEFAULT_PENDING);
    runtime->max_pending = options->max_pending ? lesser(options->max_pending, SIZE_MAX / 4)
                                                : lesser(suited, MOST_DEFAULT_PENDING);
    runtime->flush_batch =
        lesser(runtime->max_pending / (8 * runtime->worker_count) + 1, LARGEST_FLUSH_BATCH);
}
