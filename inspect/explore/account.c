/* The account of a schedule that failed. */
#include "inspect/explore/schedule.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

__attribute__((format(printf, 2, 3))) static void add(schedule_account *account, const char *format,
                                                      ...) {
    size_t used = strlen(account->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(account->text + used, sizeof account->text - used, format, arguments);
    va_end(arguments);
}

/* A line for each time that a task took over. */
static void add_steps(schedule_account *account, const schedule_log *log) {
    uint64_t first = log->entry_count - lesser(log->entry_count, RECENT_STEPS);
    uint64_t task = 0;
    add(account, "\nafter %" PRIu64 " segment%s%s", log->steps, log->steps == 1 ? "" : "s",
        first > 0 ? ", of which the last were:" : ":");
    for (uint64_t index = first; index < log->entry_count; index++) {
        const logged_step *entry = &log->recent[index % RECENT_STEPS];
        if (entry->task != task) {
            add(account, "\n  task %" PRIu64 ": %s", entry->task, entry->segment);
        } else {
            add(account, ", %s", entry->segment);
        }
        if (entry->count > 1) {
            add(account, " %" PRIu64 " times", entry->count);
        }
        task = entry->task;
    }
}

void gears_schedule_account(schedule_account *account, const schedule_plan *plan,
                            const schedule_log *log, const char *cause) {
    schedule_token token = gears_plan_token(plan);
    *account->text = '\0';
    add(account, "under the schedule %s, %.1000s", token.text, cause);
    add_steps(account, log);
    add(account, "\nGEARS_SCHEDULE_SEED=%s replays it%s", token.text,
        log->is_inexact ? ", but perhaps not exactly: tasks ran while no thread waited for them"
                        : "");
}

/* With no stream, whose lock a dying thread may hold. */
void gears_schedule_print(const schedule_account *account) {
    char text[sizeof account->text + sizeof "gears: \n"];
    int length = snprintf(text, sizeof text, "gears: %s\n", account->text);
    ssize_t written = write(STDERR_FILENO, text, (size_t)length);
    (void)written; /* there is nowhere else to say so */
}

void gears_scheduler_waited(scheduler *chooser, int status) {
    if (status == GEARS_OK || status == GEARS_ERROR_TIMEOUT || status == GEARS_ERROR_CANCELLED) {
        return;
    }
    schedule_account account;
    spin_take(&chooser->lock);
    bool reports = !chooser->is_explored && !chooser->has_reported;
    if (reports) {
        chooser->has_reported = true;
        gears_schedule_account(&account, &chooser->plan, chooser->log, gears_last_error());
    }
    spin_give(&chooser->lock);
    if (reports) {
        gears_schedule_print(&account);
    }
}

/* It is no error: the token of a fault is tried on the mended program too. */
void gears_scheduler_ended(const scheduler *chooser) {
    if (chooser->is_explored || !misses_a_detour(&chooser->plan, chooser->log)) {
        return;
    }
    schedule_account account = {""};
    add(&account, "the schedule %s does not fit this program, which made only %zu of its detours",
        gears_plan_token(&chooser->plan).text, chooser->log->detours);
    gears_schedule_print(&account);
}

void gears_scheduler_last_words(const scheduler *chooser, const char *cause) {
    schedule_account account;
    gears_schedule_account(&account, &chooser->plan, chooser->log, cause);
    gears_schedule_print(&account);
}
