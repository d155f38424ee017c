/* The account of a schedule that failed. */
#include "inspect/explore/schedule.h"

#include "base/error.h"
#include "inspect/common/output.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

/* ---- A schedule's plan as text, and back. */

_Static_assert(sizeof "order" + GEARS_EXPLORE_MAX_DEPTH * sizeof "-99999.99999" <=
                   GEARS_SCHEDULE_SIZE,
               "a token fits");

static bool skip(const char **text, const char *word) {
    bool is_there = strncasecmp(*text, word, strlen(word)) == 0;
    *text += is_there ? strlen(word) : 0;
    return is_there;
}

static bool read_field(const char **text, const char *before, uint64_t most, uint64_t *number) {
    return skip(text, before) && gears_text_number(text, most, number);
}

static bool read_pct(const char **text, schedule_plan *plan) {
    uint64_t depth = 0;
    bool is_read = read_field(text, "-", UINT64_MAX, &plan->seed) &&
                   read_field(text, "-", GEARS_EXPLORE_MAX_DEPTH, &depth) &&
                   read_field(text, "-", UINT64_MAX, &plan->length);
    plan->strategy = GEARS_EXPLORE_PCT;
    plan->depth = depth;
    return is_read && depth > 0;
}

static bool read_detours(const char **text, schedule_plan *plan) {
    plan->strategy = GEARS_EXPLORE_EXHAUSTIVE;
    for (; **text == '-' && plan->depth < GEARS_EXPLORE_MAX_DEPTH; plan->depth++) {
        uint64_t fork = 0;
        uint64_t skips = 0;
        if (!read_field(text, "-", MOST_FORKS - 1, &fork) ||
            !read_field(text, ".", MOST_FORKS - 1, &skips) ||
            (plan->depth > 0 && fork <= plan->detours[plan->depth - 1].fork)) {
            return false;
        }
        plan->detours[plan->depth] = (detour){(uint32_t)fork, (uint32_t)skips};
    }
    return true;
}

/* A token that was pasted may have brought space with it. */
int gears_plan_parse(const char *token, schedule_plan *plan) {
    static const char space[] = " \t\r\n";
    *plan = (schedule_plan){.strategy = GEARS_EXPLORE_RANDOM};
    const char *text = token + strspn(token, space);
    bool is_read = false;
    if (skip(&text, "pct")) {
        is_read = read_pct(&text, plan);
    } else if (skip(&text, "order")) {
        is_read = read_detours(&text, plan);
    } else {
        is_read = gears_text_number(&text, UINT64_MAX, &plan->seed);
    }
    if (!is_read || text[strspn(text, space)] != '\0') {
        return REFUSE(GEARS_ERROR_INVALID,
                      "the schedule '%.80s' is neither a whole number nor a token such as "
                      "pct-7-3-40 or order-2.1",
                      token);
    }
    return GEARS_OK;
}

schedule_token gears_plan_token(const schedule_plan *plan) {
    schedule_token token = {"order"};
    if (plan->strategy == GEARS_EXPLORE_RANDOM) {
        snprintf(token.text, sizeof token.text, "%" PRIu64, plan->seed);
    } else if (plan->strategy == GEARS_EXPLORE_PCT) {
        snprintf(token.text, sizeof token.text, "pct-%" PRIu64 "-%zu-%" PRIu64, plan->seed,
                 plan->depth, plan->length);
    }
    for (size_t index = 0; plan->strategy == GEARS_EXPLORE_EXHAUSTIVE && index < plan->depth;
         index++) {
        size_t used = strlen(token.text);
        snprintf(token.text + used, sizeof token.text - used, "-%" PRIu32 ".%" PRIu32,
                 plan->detours[index].fork, plan->detours[index].skips);
    }
    return token;
}

/* ---- The account. */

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
