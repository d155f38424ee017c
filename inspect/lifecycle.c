/* An inspector's life: it switches the tools on from the options and the environment, and writes
 * their results when the runtime is destroyed or the process ends. */
#include "inspect/common/inspector.h"

#include "allocator/memory.h"
#include "base/error.h"
#include "base/options.h"
#include "inspect/check/check.h"
#include "inspect/common/output.h"
#include "inspect/explore/schedule.h"
#include "inspect/trace/recording.h"
#include "task/worker.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static int report_miss(inspector *tools) {
    const failure *first_miss = atomic_load(&tools->first_miss);
    return first_miss ? REFUSE(first_miss->status, "the tools missed part of the run: %s",
                               first_miss->message)
                      : GEARS_OK;
}

/* Writes the files and the summary, perhaps while tasks still run. It prints any error too: few
 * programs look at what gears_runtime_destroy returns, and the user asked the tools to report. */
static int write_results(inspector *tools) {
    int status = tools->recording ? gears_recording_write(tools->recording) : GEARS_OK;
    status = status == GEARS_OK ? report_miss(tools) : status;
    if (status != GEARS_OK && (tools->recording || tools->checker)) {
        fprintf(stderr, "gears: %s\n", gears_last_error());
    }
    return status;
}

/* ---- A process that ends with a runtime alive. Open inspectors are *registered* in a list, so
 * that an exit still writes their results, and a fatal signal still prints the schedule. */

enum {
    FATAL_SIGNALS = 5
};

static const struct {
    int number;
    const char *words;
} fatal_signals[FATAL_SIGNALS] = {{SIGABRT, "the program aborted"},
                                  {SIGSEGV, "a segmentation fault"},
                                  {SIGBUS, "a bus error"},
                                  {SIGFPE, "an arithmetic fault"},
                                  {SIGILL, "an illegal instruction"}};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the variables below */
static list_link registered = {&registered, &registered};
static size_t scheduler_count;
static struct sigaction earlier_actions[FATAL_SIGNALS];
static bool has_fork_handlers;

/* Returns an inspector that has a scheduler, this thread's if possible. It reads the list with no
 * lock, since the process is dying. */
static const inspector *inspector_of_this_thread(void) {
    const inspector *found = NULL;
    LIST_EACH (link, &registered) {
        const inspector *tools = CONTAINER_OF(link, inspector, link);
        bool is_ours = gears_this_worker ? gears_this_worker->runtime == tools->runtime
                                         : pthread_equal(tools->opener, pthread_self());
        found = tools->scheduler && (is_ours || !found) ? tools : found;
    }
    return found;
}

/* Prints the schedule, and passes the signal to the earlier handler. A faulting instruction runs
 * again when we return; a signal that was sent must be raised again. */
static void on_fatal_signal(int number, siginfo_t *details, void *context) {
    (void)context;
    size_t index = 0;
    while (index + 1 < FATAL_SIGNALS && fatal_signals[index].number != number) {
        index++;
    }
    const inspector *tools = inspector_of_this_thread();
    if (tools) {
        gears_scheduler_report_fatal(tools->scheduler, fatal_signals[index].words);
    }
    sigaction(number, &earlier_actions[index], NULL);
    if (details->si_code <= 0) {
        raise(number);
    }
}

static void catch_signals(void) {
    struct sigaction action = {.sa_sigaction = on_fatal_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t index = 0; index < FATAL_SIGNALS; index++) {
        sigaction(fatal_signals[index].number, &action, &earlier_actions[index]);
    }
}

/* A handler that the program has set meanwhile stays. */
static void restore_signals(void) {
    for (size_t index = 0; index < FATAL_SIGNALS; index++) {
        struct sigaction current;
        sigaction(fatal_signals[index].number, NULL, &current);
        if (current.sa_sigaction == on_fatal_signal) {
            sigaction(fatal_signals[index].number, &earlier_actions[index], NULL);
        }
    }
}

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void give_lock(void) {
    pthread_mutex_unlock(&lock);
}

/* After a fork, the results of the inherited inspectors are the parent's to write. */
static void reset_in_child(void) {
    list_init(&registered);
    scheduler_count = 0;
    restore_signals();
    give_lock();
}

static void register_inspector(inspector *tools) {
    take_lock();
    if (!has_fork_handlers) {
        has_fork_handlers = pthread_atfork(take_lock, give_lock, reset_in_child) == 0;
    }
    list_append(&registered, &tools->link);
    if (tools->scheduler && scheduler_count++ == 0) {
        catch_signals();
    }
    give_lock();
}

static void remove_registered(inspector *tools) {
    GEARS_ASSERT(!tools->scheduler || scheduler_count > 0);
    list_remove(&tools->link);
    if (tools->scheduler && --scheduler_count == 0) {
        restore_signals();
    }
}

/* Returns whether the inspector was still registered, in which case its results are unwritten. */
static bool unregister_inspector(inspector *tools) {
    take_lock();
    bool was_registered = !list_is_empty(&tools->link);
    if (was_registered) {
        remove_registered(tools);
    }
    give_lock();
    return was_registered;
}

/* A destructor runs after the program's own exit handlers, which may destroy runtimes. */
__attribute__((destructor)) static void report_at_exit(void) {
    take_lock();
    LIST_EACH (link, &registered) {
        inspector *tools = CONTAINER_OF(link, inspector, link);
        remove_registered(tools);
        if (tools->scheduler && tools->scheduler->is_explored) {
            gears_scheduler_report_fatal(tools->scheduler, "the program exited");
        }
        write_results(tools);
    }
    give_lock();
}

/* ---- Opening and closing. */

static _Atomic uint64_t inspector_count;

static int read_trace_events(size_t *events) {
    const char *text = gears_environment_text("GEARS_TRACE_EVENTS");
    const char *end = text;
    uint64_t number = 0;
    if (text && (!gears_text_number(&end, SIZE_MAX, &number) || *end)) {
        return REFUSE(GEARS_ERROR_INVALID, "GEARS_TRACE_EVENTS is '%.40s', not a whole number",
                      text);
    }
    *events = number;
    return GEARS_OK;
}

static output_config file_config(const char *path, const char *variable, bool reads_environment) {
    if (path && *path) {
        return (output_config){.path = path};
    }
    return (output_config){reads_environment ? gears_environment_text(variable) : NULL, variable};
}

static int read_recording_config(const gears_runtime_options *options, bool reads_environment,
                                 recording_config *config) {
    *config = (recording_config){
        .trace = file_config(options->trace, "GEARS_TRACE", reads_environment),
        .dot = file_config(options->dot, "GEARS_DOT", reads_environment),
        .trace_events = options->trace_events,
        .summarises = (options->flags & GEARS_RUNTIME_STATS) ||
                      (reads_environment && gears_environment_flag("GEARS_STATS"))};
    bool needs_length = config->trace.path && config->trace_events == 0 && reads_environment;
    return needs_length ? read_trace_events(&config->trace_events) : GEARS_OK;
}

static bool is_wanted(const recording_config *config) {
    return config->trace.path || config->dot.path || config->summarises;
}

static void init_inspector(inspector *tools, gears_runtime *runtime) {
    tools->runtime = runtime;
    tools->number = atomic_fetch_add(&inspector_count, 1) + 1;
    tools->opener = pthread_self();
    list_init(&tools->link);
}

/* The recording opens its files last, so that no other refusal leaves an empty file. */
static int open_tools(inspector *tools, const recording_config *config, const char *schedule,
                      bool checks) {
    int status = schedule ? gears_scheduler_open(tools, schedule) : GEARS_OK;
    if (status == GEARS_OK && checks) {
        status = gears_checker_open(tools);
    }
    if (status == GEARS_OK && is_wanted(config)) {
        status = gears_recording_open(tools, config);
    }
    if (status == GEARS_OK) {
        register_inspector(tools);
    }
    return status;
}

int gears_inspector_open(gears_runtime *runtime, const gears_runtime_options *options,
                         bool reads_environment) {
    const char *schedule = options->schedule && *options->schedule ? options->schedule : NULL;
    if (!schedule && reads_environment) {
        schedule = gears_environment_text("GEARS_SCHEDULE_SEED");
    }
    bool checks = (options->flags & GEARS_RUNTIME_CHECK) || gears_environment_flag("GEARS_CHECK");
    recording_config config;
    int status = read_recording_config(options, reads_environment, &config);
    if (status != GEARS_OK || !(is_wanted(&config) || schedule || checks || options->hook)) {
        return status;
    }
    inspector *tools = gears_memory_zeroed(1, sizeof *tools);
    if (!tools) {
        return no_memory_for("the tools");
    }
    init_inspector(tools, runtime);
    tools->hook = options->hook;
    tools->hook_user = options->hook_user;
    runtime->inspector = tools;
    /* The summary holds launches, since the critical path can continue from a kernel only once the
     * kernel has been timed. */
    runtime->meta = (meta_needs){.is_serial = schedule != NULL,
                                 .times_device = config.trace.path || config.summarises,
                                 .holds_launches = config.summarises || checks};
    return open_tools(tools, &config, schedule, checks);
}

int gears_inspector_close(inspector *tools, bool has_run) {
    bool is_unwritten = unregister_inspector(tools);
    int status = has_run && is_unwritten ? write_results(tools) : GEARS_OK;
    if (has_run && tools->scheduler) {
        gears_scheduler_ended(tools->scheduler);
    }
    if (has_run && tools->checker && status == GEARS_OK) {
        status = gears_checker_take_finding(tools->checker);
    }
    gears_recording_free(tools->recording);
    gears_checker_free(tools->checker);
    gears_scheduler_free(tools->scheduler);
    gears_failure_release(atomic_load(&tools->first_miss));
    free(tools);
    return status;
}

/* ---- Lone Contexts. Their inspector lasts as long as the process. */

static inspector lone_tools;
static failure *lone_refusal;
static pthread_once_t lone_once = PTHREAD_ONCE_INIT;

/* After a fork, the recording's locks may be held by threads that exist only in the parent. */
static void stop_recording_in_child(void) {
    lone_tools.recording = NULL;
}

static void open_lone_tools(void) {
    init_inspector(&lone_tools, NULL);
    recording_config config;
    int status = read_recording_config(&(gears_runtime_options){0}, true, &config);
    if (status == GEARS_OK && is_wanted(&config)) {
        pthread_atfork(NULL, NULL, stop_recording_in_child);
        status = open_tools(&lone_tools, &config, NULL, false);
    }
    lone_refusal = status == GEARS_OK ? NULL : gears_failure_make(status);
}

int gears_meta_watch_alone(gears_context *context, const gears_context_options *options) {
    pthread_once(&lone_once, open_lone_tools);
    if (lone_refusal) {
        return gears_failure_report(lone_refusal, 0);
    }
    if (!lone_tools.recording && !options->hook) {
        return GEARS_OK;
    }
    context_note *note = gears_context_note(&lone_tools, context, true);
    if (!note) {
        return GEARS_ERROR_MEMORY;
    }
    note->hook = options->hook;
    note->hook_user = options->hook_user;
    return GEARS_OK;
}
