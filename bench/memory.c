/* Shows that memory stays flat. Each workload runs in a process of its own, checks its result, and
 * is measured by the peak of that process's resident memory. For a long chain, see
 * `gears-bench chain-held`. */
#include "common/program.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STORE_CHANGES = 50000000,
    LIVE_KEYS = 1000,
    SUSPENDED_TASKS = 1000000
};

typedef struct {
    gears_scope *scope;
    atomic_bool must_stop;
    bool all_were_whole;
} snapshot_reader;

/* The live keys are always a run of consecutive numbers. */
static int follows(gears_node node, void *expected) {
    return node.key != (*(uint64_t *)expected)++;
}

static void *read_snapshots(void *argument) {
    snapshot_reader *reader = argument;
    while (!atomic_load(&reader->must_stop)) {
        gears_tree *snapshot = NULL;
        program_check(gears_snapshot(reader->scope, &snapshot));
        gears_node first = {0};
        gears_tree_min(snapshot, &first);
        reader->all_were_whole &= gears_tree_count(snapshot) <= LIVE_KEYS + 1 &&
                                  !gears_tree_visit(snapshot, 0, UINT64_MAX, follows, &first.key);
        gears_tree_destroy(snapshot);
    }
    return NULL;
}

static bool churn_store(gears_scope *scope) {
    gears_gear *gear = NULL;
    program_check(gears_create(scope, GEARS_VALUE(int, NULL), &gear));
    snapshot_reader reader = {.scope = scope, .all_were_whole = true};
    pthread_t thread;
    if (pthread_create(&thread, NULL, read_snapshots, &reader) != 0) {
        return false;
    }
    for (uint64_t key = 0; key < STORE_CHANGES / 2 + LIVE_KEYS; key++) {
        program_check(gears_bind(scope, key, gear));
        program_check(key < LIVE_KEYS ? GEARS_OK : gears_unbind(scope, key - LIVE_KEYS));
    }
    atomic_store(&reader.must_stop, true);
    pthread_join(thread, NULL);
    return reader.all_were_whole;
}

static gears_token *tokens[SUSPENDED_TASKS];
static atomic_size_t suspended;
static atomic_size_t resumed;

GEARS_CODE(wake_up, size_t, index) {
    atomic_fetch_add(&resumed, 1);
    return gears_exit(ctx);
}

GEARS_CODE(suspend, size_t, index) {
    program_check(gears_token_create(ctx, NULL, 0, &tokens[*index]));
    atomic_fetch_add(&suspended, 1);
    return gears_suspend(ctx, &wake_up);
}

static void submit_waiters(gears_scope *scope, gears_code *code) {
    for (size_t index = 0; index < SUSPENDED_TASKS; index++) {
        program_check(gears_submit(scope, &(gears_task){.code = code, .arguments = &index}));
    }
    while (atomic_load(&suspended) < SUSPENDED_TASKS) {
        usleep(1000);
    }
}

static bool suspend_many(gears_scope *scope) {
    submit_waiters(scope, &suspend);
    for (size_t index = 0; index < SUSPENDED_TASKS; index++) {
        program_check(gears_resume(tokens[index], NULL));
    }
    program_check(gears_wait(scope, GEARS_FOREVER));
    return atomic_load(&resumed) == SUSPENDED_TASKS;
}

GEARS_CODE(sleep_for_long, size_t, index) {
    atomic_fetch_add(&suspended, 1);
    return gears_sleep(ctx, INT32_MAX + (int64_t)(*index * 7919 % SUSPENDED_TASKS), &wake_up);
}

static bool sleep_many(gears_scope *scope) {
    submit_waiters(scope, &sleep_for_long);
    program_check(gears_cancel(scope));
    return gears_wait(scope, GEARS_FOREVER) == GEARS_ERROR_CANCELLED && atomic_load(&resumed) == 0;
}

static double peak_bytes(const program_settings *settings, bool (*workload)(gears_scope *),
                         bool *verified) {
    pid_t child = fork();
    if (child == 0) {
        _exit(workload(gears_runtime_scope(program_runtime(settings))) ? 0 : 1);
    }
    int status = 0;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0) {
        program_fail(EXIT_RUN_FAILED, "cannot run a workload in a process of its own");
    }
    *verified &= status == 0;
    return 1024.0 * (double)usage.ru_maxrss;
}

int main(int argc, char **argv) {
    const program_description program = {.name = "gears-bench-memory",
                                         .summary = "Measures the peak memory of three long runs."};
    program_settings settings = program_start(&program, argc, argv);
    const double mebibyte = 1 << 20;
    bool verified = true;
    double store = peak_bytes(&settings, churn_store, &verified) / mebibyte;
    double each = peak_bytes(&settings, suspend_many, &verified) / SUSPENDED_TASKS;
    double asleep = peak_bytes(&settings, sleep_many, &verified) / SUSPENDED_TASKS;
    return program_finish(&settings,
                          json_pack("{sf sf sf sb}", "store_mib", store, "suspended_bytes", each,
                                    "sleeping_bytes", asleep, "verified", verified));
}
