/* The report of what waits for what.
 *
 * Workers run on while it is written, so it visits only tasks that cannot move. With the lobby and
 * the store locked, those are the tasks that wait for a promise or a token, and the acquisitions;
 * then the parents of those, and whatever is queued on a gear that one of them holds. */
#include "task/lobby.h"

#include "context/token.h"
#include "task/acquire.h"
#include "task/gear.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MOST_LINES = 20,
    MOST_TASKS = 3 * MOST_LINES
};

typedef struct {
    char *text;
    size_t size;
    size_t lines;
    task_record *stuck[MOST_TASKS];
    size_t stuck_count;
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

static void note_stuck(report *out, task_record *task) {
    for (size_t index = 0; index < out->stuck_count; index++) {
        if (out->stuck[index] == task) {
            return;
        }
    }
    if (out->stuck_count < MOST_TASKS) {
        out->stuck[out->stuck_count++] = task;
    }
}

/* A child that the runtime made for its parent goes by the parent's name. */
static const char *name_of_waiter(task_record *task) {
    bool stands_in = (task->flags & TASK_ALWAYS) && !scope_is_outer(task->parent);
    return code_name(stands_in ? task_of_scope(task->parent)->code : task->code);
}

/* `holder` is NULL for a promise. */
static void list_waiters(report *out, order_node *node, const task_record *holder) {
    gear_label label = gears_gear_label(node->gear);
    claim *waiter = atomic_load(&node->head);
    for (; waiter && !is_full(out); waiter = atomic_load(&waiter->next)) {
        const char *name = name_of_waiter(waiter->task);
        if (holder) {
            add_line(out, "'%s' waits for %s, held by '%s'", name, label.text,
                     code_name(holder->code));
        } else {
            add_line(out, "'%s' waits for %s", name, label.text);
        }
        note_stuck(out, waiter->task);
    }
}

static void list_causes(report *out, gears_runtime *runtime) {
    LIST_EACH (link, &runtime->awaited_promises) {
        if (is_full(out)) {
            return;
        }
        list_waiters(out, &CONTAINER_OF(link, gear_root, link)->gear.node, NULL);
    }
    LIST_EACH (link, &runtime->acquisitions) {
        task_record *task = task_of_acquisition(CONTAINER_OF(link, acquisition, link));
        add_line(out, "a thread has acquired %s and not released it",
                 gears_gear_label(gear_of_data(task->context.slots[0])).text);
        note_stuck(out, task);
    }
    LIST_EACH (link, &runtime->parked_tokens) {
        if (is_full(out)) {
            return;
        }
        gears_context *context = CONTAINER_OF(link, gears_token, link)->context;
        add_line(out, "'%s' waits for its token", code_name(gears_current_code(context)));
        note_stuck(out, task_of_context(context));
    }
}

static void list_effects(report *out, task_record *task) {
    claim *claims = task_claims(task);
    for (size_t index = 0; index < task->claim_count && !is_full(out); index++) {
        if (!(claims[index].mode & GEARS_PROMISE) && atomic_load(&claims[index].granted) &&
            atomic_load(&claims[index].node->head)) {
            list_waiters(out, claims[index].node, task);
        }
    }
    if (!scope_is_outer(task->parent)) {
        note_stuck(out, task_of_scope(task->parent));
    }
}

void gears_report_write(gears_runtime *runtime, char *text, size_t size) {
    report out = {.text = text, .size = size};
    text[0] = '\0';
    pthread_mutex_lock(&runtime->store_lock);
    list_causes(&out, runtime);
    for (size_t index = 0; index < out.stuck_count; index++) {
        list_effects(&out, out.stuck[index]);
    }
    pthread_mutex_unlock(&runtime->store_lock);
    if (out.lines == 0) {
        add_line(&out, "no task waits for a promise, a token or an acquired gear");
    }
}

int gears_report(gears_runtime *runtime, char *text, size_t size) {
    int status = gears_runtime_check(runtime);
    if (status == GEARS_OK && size > 0) {
        lobby_enter(runtime);
        gears_report_write(runtime, text, size);
        lobby_leave(runtime);
    }
    return status;
}
