/* Switching the tools on, from options and the environment, and off. */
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

static int report_trouble(inspector *tools) {
    const failure *trouble = atomic_load(&tools->trouble);
    return trouble
               ? REFUSE(trouble->status, "the tools missed part of the run: %s", trouble->message)
               : GEARS_OK;
}

/* In inspector.c: writes the files and the summary. Tasks may still be running. Few programs look
 * at what gears_runtime_destroy returns, and the tools were asked to report. */
static int inspector_write(inspector *tools) {
    int status = tools->recording ? gears_recording_write(tools->recording) : GEARS_OK;
    status = status == GEARS_OK ? report_trouble(tools) : status;
    if (status != GEARS_OK && (tools->recording || tools->checker)) {
        fprintf(stderr, "gears: %s\n", gears_last_error());
    }
    return status;
}

/* ---- What the tools still report when the process ends with a runtime alive: the results at an
 * exit, and the schedule at an abort or a segmentation fault. */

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

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of all that follows */
static list_link watched = {&watched, &watched};
static size_t scheduler_count;
static struct sigaction earlier_actions[FATAL_SIGNALS];
static bool knows_of_forks;

/* It reads the list with no lock, since the process is dying. */
static const inspector *inspector_of_this_thread(void) {
    const inspector *found = NULL;
    LIST_EACH (link, &watched) {
        const inspector *tools = CONTAINER_OF(link, inspector, link);
        bool is_ours = gears_this_worker ? gears_this_worker->runtime == tools->runtime
                                         : pthread_equal(tools->opener, pthread_self());
        found = tools->scheduler && (is_ours || !found) ? tools : found;
    }
    return found;
}

/* The earlier handler follows: a faulting instruction is run again when we return. */
static void on_fatal_signal(int number, siginfo_t *details, void *context) {
    (void)context;
    size_t index = 0;
    while (index + 1 < FATAL_SIGNALS && fatal_signals[index].number != number) {
        index++;
    }
    const inspector *tools = inspector_of_this_thread();
    if (tools) {
        gears_scheduler_last_words(tools->scheduler, fatal_signals[index].words);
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

/* The parent writes what was inherited. */
static void start_afresh_in_child(void) {
    list_init(&watched);
    scheduler_count = 0;
    restore_signals();
    give_lock();
}

static void ending_watch(inspector *tools) {
    take_lock();
    if (!knows_of_forks) {
        knows_of_forks = pthread_atfork(take_lock, give_lock, start_afresh_in_child) == 0;
    }
    list_append(&watched, &tools->link);
    if (tools->scheduler && scheduler_count++ == 0) {
        catch_signals();
    }
    give_lock();
}

static void remove_watched(inspector *tools) {
    list_remove(&tools->link);
    if (tools->scheduler && --scheduler_count == 0) {
        restore_signals();
    }
}

/* Returns whether it was watched, and so has not been written. */
static bool ending_forget(inspector *tools) {
    take_lock();
    bool was_watched = !list_is_empty(&tools->link);
    if (was_watched) {
        remove_watched(tools);
    }
    give_lock();
    return was_watched;
}

/* It comes after the program's own exit handlers, which may destroy runtimes. */
__attribute__((destructor)) static void report_at_exit(void) {
    take_lock();
    LIST_EACH (link, &watched) {
        inspector *tools = CONTAINER_OF(link, inspector, link);
        remove_watched(tools);
        if (tools->scheduler && tools->scheduler->is_explored) {
            gears_scheduler_last_words(tools->scheduler, "the program exited");
        }
        inspector_write(tools);
    }
    give_lock();
}

/* ---- Opening and closing. */

static _Atomic uint64_t inspector_count;

static int read_trace_events(size_t *events) {
    const char *text = gears_environment_text("GEARS_TRACE_EVENTS");
    const char *rest = text;
    uint64_t number = 0;
    if (text && (!gears_text_number(&rest, SIZE_MAX, &number) || *rest)) {
        return REFUSE(GEARS_ERROR_INVALID, "GEARS_TRACE_EVENTS is '%.40s', not a whole number",
                      text);
    }
    *events = number;
    return GEARS_OK;
}

static output_request request_file(const char *path, const char *variable, bool reads_environment) {
    if (path && *path) {
        return (output_request){.path = path};
    }
    return (output_request){reads_environment ? gears_environment_text(variable) : NULL, variable};
}

static int request_recording(const gears_runtime_options *options, bool reads_environment,
                             recording_request *request) {
    *request = (recording_request){
        .trace = request_file(options->trace, "GEARS_TRACE", reads_environment),
        .dot = request_file(options->dot, "GEARS_DOT", reads_environment),
        .trace_events = options->trace_events,
        .summarises = (options->flags & GEARS_RUNTIME_STATS) ||
                      (reads_environment && gears_environment_flag("GEARS_STATS"))};
    bool needs_length = request->trace.path && request->trace_events == 0 && reads_environment;
    return needs_length ? read_trace_events(&request->trace_events) : GEARS_OK;
}

static bool is_wanted(const recording_request *request) {
    return request->trace.path || request->dot.path || request->summarises;
}

static void start(inspector *tools, gears_runtime *runtime) {
    tools->runtime = runtime;
    tools->number = atomic_fetch_add(&inspector_count, 1) + 1;
    tools->opener = pthread_self();
    list_init(&tools->link);
}

/* The files come last, so that no other refusal leaves an empty one. */
static int equip(inspector *tools, const recording_request *request, const char *schedule,
                 bool checks) {
    int status = schedule ? gears_scheduler_open(tools, schedule) : GEARS_OK;
    if (status == GEARS_OK && checks) {
        status = gears_checker_open(tools);
    }
    if (status == GEARS_OK && is_wanted(request)) {
        status = gears_recording_open(tools, request);
    }
    if (status == GEARS_OK) {
        ending_watch(tools);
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
    recording_request request;
    int status = request_recording(options, reads_environment, &request);
    if (status != GEARS_OK || !(is_wanted(&request) || schedule || checks || options->hook)) {
        return status;
    }
    inspector *tools = gears_memory_zeroed(1, sizeof *tools);
    if (!tools) {
        return no_memory_for("the tools");
    }
    start(tools, runtime);
    tools->hook = options->hook;
    tools->hook_user = options->hook_user;
    runtime->inspector = tools;
    /* A path can go on from a kernel only once that has been timed. */
    runtime->meta = (meta_needs){.is_serial = schedule != NULL,
                                 .times_device = request.trace.path || request.summarises,
                                 .holds_launches = request.summarises || checks};
    return equip(tools, &request, schedule, checks);
}

int gears_inspector_close(inspector *tools, bool has_run) {
    bool is_unwritten = ending_forget(tools);
    int status = has_run && is_unwritten ? inspector_write(tools) : GEARS_OK;
    if (has_run && tools->scheduler) {
        gears_scheduler_ended(tools->scheduler);
    }
    if (has_run && tools->checker && status == GEARS_OK) {
        status = gears_checker_verdict(tools->checker);
    }
    gears_recording_free(tools->recording);
    gears_checker_free(tools->checker);
    gears_scheduler_free(tools->scheduler);
    gears_failure_release(atomic_load(&tools->trouble));
    free(tools);
    return status;
}

/* ---- Lone Contexts. Their inspector lasts as long as the process. */

static inspector lone_tools;
static failure *lone_refusal;
static pthread_once_t lone_once = PTHREAD_ONCE_INIT;

/* Its locks may be held by threads that stayed behind. */
static void stop_recording_in_child(void) {
    lone_tools.recording = NULL;
}

static void open_lone_tools(void) {
    start(&lone_tools, NULL);
    recording_request request;
    int status = request_recording(&(gears_runtime_options){0}, true, &request);
    if (status == GEARS_OK && is_wanted(&request)) {
        pthread_atfork(NULL, NULL, stop_recording_in_child);
        status = equip(&lone_tools, &request, NULL, false);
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
