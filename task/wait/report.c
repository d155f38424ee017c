/* Writing the report of what waits for what: a line for each stuck task that wait/stuck.c finds, up
 * to MOST_LINES, and a line for the tasks that wait for a blocking thread. */
#include "task/wait/report.h"

#include "base/error.h"
#include "task/data/gear.h"
#include "task/runtime.h"
#include "task/sched/blocking.h"
#include "task/timer/timer.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MOST_LINES = 20
};

typedef struct {
    char *text;
    size_t size;
    size_t lines;
    /* The failure, and the cause outside the subject, that were shown last. Neither is repeated. */
    failure *last_cause;
    const task_record *last_outside_cause;
} report;

static bool is_full(const report *out) {
    return out->lines > MOST_LINES;
}

__attribute__((format(printf, 2, 3))) static void add_line(report *out, const char *format, ...) {
    if (is_full(out)) {
        return;
    }
    char line[512] = "and more";
    if (out->lines < MOST_LINES) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(line, sizeof line, format, arguments);
        va_end(arguments);
    }
    size_t used = strlen(out->text);
    snprintf(out->text + used, out->size - used, "%s  %s", out->lines > 0 ? "\n" : "", line);
    out->lines++;
}

/* Shows the failure of the nearest scope around a stuck task that has one, since that is often why
 * the task's promise was not kept. */
static void add_nearest_failure(report *out, task_record *task) {
    gears_scope *scope = task->parent;
    spin_take(&task_runtime(task)->failure_lock);
    while (!scope->cause && !scope_is_outer(scope)) {
        scope = task_of_scope(scope)->parent;
    }
    failure *cause = gears_failure_retain(scope->cause);
    spin_give(&task_runtime(task)->failure_lock);
    if (cause && cause != out->last_cause) {
        add_line(out, "(in its scope, %s)", cause->message);
    }
    gears_failure_release(out->last_cause);
    out->last_cause = cause;
}

static void describe_suspended(report *out, task_record *task) {
    const char *name = code_name(gears_current_code(&task->context));
    gears_token *token = context_token(&task->context);
    if (token->source == SOURCE_DESCRIPTOR) {
        add_line(out, "'%s' waits for descriptor %d", name, descriptor_wait_of(token)->descriptor);
    } else if (token->source == SOURCE_SLEEP) {
        add_line(out, "'%s' waits for the end of a sleep", name);
    } else if (token->source == SOURCE_AWAIT) {
        add_line(out, "'%s' waits for an await that has a timeout", name);
    } else {
        add_line(out, "'%s' waits for its token", name);
    }
}

static void describe(report *out, stuck_task stuck) {
    task_record *task = stuck.task;
    if (stuck.holder) {
        add_line(out, "'%s' waits for %s, held by '%s'", code_name(task->code),
                 gears_gear_label(stuck.gear).text, code_name(stuck.holder->code));
    } else if (stuck.gear) {
        add_line(out, "'%s' waits for %s", code_name(task->code),
                 gears_gear_label(stuck.gear).text);
    } else if (task->flags & TASK_ACQUIRES) {
        add_line(out, "a thread has acquired %s and not released it",
                 gears_gear_label(gear_of_data(task->context.slots[0])).text);
    } else {
        describe_suspended(out, task);
    }
    if (task->scope.outer != task_runtime(task)->system_scope) {
        add_nearest_failure(out, task);
    }
}

static bool add_stuck(stuck_task stuck, const stuck_task *cause, void *user) {
    report *out = user;
    if (cause && cause->task != out->last_outside_cause) {
        out->last_outside_cause = cause->task;
        describe(out, *cause);
    }
    describe(out, stuck);
    return !is_full(out);
}

static void add_blocking_queue(report *out, size_t count, const char *whose,
                               const blocking_backlog *backlog) {
    const char *tasks = count == 1 ? "task" : "tasks";
    const char *wait = count == 1 ? "waits" : "wait";
    if (backlog->refusal[0] != '\0') {
        add_line(out, "%zu %s%s %s for a blocking thread; all are busy, and: %s", count, tasks,
                 whose, wait, backlog->refusal);
    } else {
        add_line(out, "%zu %s%s %s for one of the %d blocking threads, which are all busy", count,
                 tasks, whose, wait, MAX_BLOCKING_THREADS);
    }
}

static void write_report(gears_runtime *runtime, stuck_subject subject, size_t budget,
                         report *out) {
    out->text[0] = '\0';
    blocking_backlog backlog = gears_blocking_backlog(&runtime->blocking, subject.outer);
    size_t own_queued = subject.outer ? backlog.of_scope : backlog.queued;
    if (own_queued > 0) {
        add_blocking_queue(out, own_queued, "", &backlog);
    }
    stuck_search search = {subject, budget, LEAST_STUCK_BUDGET, add_stuck, out};
    bool is_complete = gears_visit_stuck(runtime, &search);
    gears_failure_release(out->last_cause);
    if (out->lines > 0) {
        return;
    }
    if (is_complete) {
        add_line(out, "no task waits for a promise, a token or an acquired gear");
    } else {
        add_line(out, "no task waits for a promise or a token; one may wait behind one of the many "
                      "acquired gears and waiting tasks elsewhere, which a longer wait tells");
    }
    if (backlog.queued > 0) {
        add_blocking_queue(out, backlog.queued, " of other scopes", &backlog);
    }
}

/* A wait with no timeout times out only when inspect/ explores schedules, and sets
 * `patience_ms`. */
int gears_report_wait(gears_runtime *runtime, stuck_subject subject, int status,
                      int64_t timeout_ms) {
    bool has_timed_out = status == GEARS_ERROR_TIMEOUT && timeout_ms >= 0;
    char text[ERROR_TEXT_SIZE];
    write_report(runtime, subject, has_timed_out ? stuck_budget_for(timeout_ms) : SIZE_MAX,
                 &(report){.text = text, .size = sizeof text});
    if (has_timed_out) {
        return REFUSE(status, "the wait timed out:\n%s", text);
    }
    const char *words = status == GEARS_ERROR_TIMEOUT ? "has outlasted the exploration's patience"
                                                      : "can never end";
    return REFUSE(GEARS_ERROR_STALLED, "the wait %s:\n%s", words, text);
}

int gears_report(gears_runtime *runtime, char *text, size_t size) {
    int status = text || size == 0 ? gears_runtime_check(runtime) : refuse_null("the text");
    if (status == GEARS_OK && size > 0) {
        wait_lock(runtime);
        write_report(runtime, (stuck_subject){0}, SIZE_MAX, &(report){.text = text, .size = size});
        wait_unlock(runtime);
    }
    return status;
}
