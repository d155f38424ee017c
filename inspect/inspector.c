/* Switching the tools on, from options and the environment, and off. */
#include "inspect/common/inspector.h"

#include "allocator/memory.h"
#include "base/error.h"
#include "base/options.h"
#include "inspect/check/check.h"
#include "inspect/common/text.h"
#include "inspect/ending.h"
#include "inspect/explore/schedule.h"
#include "inspect/trace/recording.h"

#include <stdio.h>
#include <stdlib.h>

static _Atomic uint64_t inspector_count;

void gears_inspector_miss(inspector *tools, int status) {
    if (inspector_is_troubled(tools)) {
        return;
    }
    failure *none = NULL;
    failure *cause = gears_failure_make(status);
    if (!atomic_compare_exchange_strong(&tools->trouble, &none, cause)) {
        gears_failure_release(cause);
    }
}

void gears_meta_missed(gears_runtime *runtime, int status) {
    gears_inspector_miss(runtime->inspector, status);
}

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
        gears_ending_watch(tools);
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

static int report_trouble(inspector *tools) {
    const failure *trouble = atomic_load(&tools->trouble);
    return trouble
               ? REFUSE(trouble->status, "the tools missed part of the run: %s", trouble->message)
               : GEARS_OK;
}

/* Few programs look at what gears_runtime_destroy returns, and the tools were asked to report. */
int gears_inspector_write(inspector *tools) {
    int status = tools->recording ? gears_recording_write(tools->recording) : GEARS_OK;
    status = status == GEARS_OK ? report_trouble(tools) : status;
    if (status != GEARS_OK && (tools->recording || tools->checker)) {
        fprintf(stderr, "gears: %s\n", gears_last_error());
    }
    return status;
}

int gears_inspector_close(inspector *tools, bool has_run) {
    bool is_unwritten = gears_ending_forget(tools);
    int status = has_run && is_unwritten ? gears_inspector_write(tools) : GEARS_OK;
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
