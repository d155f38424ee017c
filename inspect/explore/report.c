/* A schedule as text: its name, and the report that is printed when a run under it fails. */
#include "inspect/explore/schedule.h"

#include "base/error.h"
#include "inspect/common/output.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

/* ---- Names. schedule.h gives their syntax. */

_Static_assert(sizeof "order" + GEARS_EXPLORE_MAX_DEPTH * sizeof "-99999.99999" <=
                   GEARS_SCHEDULE_SIZE,
               "a name fits");

static bool skip(const char **text, const char *word) {
    bool is_there = strncasecmp(*text, word, strlen(word)) == 0;
    *text += is_there ? strlen(word) : 0;
    return is_there;
}

static bool read_field(const char **text, const char *before, uint64_t most, uint64_t *number) {
    return skip(text, before) && gears_text_number(text, most, number);
}

static bool read_pct(const char **text, schedule_spec *spec) {
    uint64_t depth = 0;
    bool is_read = read_field(text, "-", UINT64_MAX, &spec->seed) &&
                   read_field(text, "-", GEARS_EXPLORE_MAX_DEPTH, &depth) &&
                   read_field(text, "-", UINT64_MAX, &spec->length);
    spec->strategy = GEARS_EXPLORE_PCT;
    spec->depth = depth;
    return is_read && depth > 0;
}

static bool read_detours(const char **text, schedule_spec *spec) {
    spec->strategy = GEARS_EXPLORE_EXHAUSTIVE;
    for (; **text == '-' && spec->depth < GEARS_EXPLORE_MAX_DEPTH; spec->depth++) {
        uint64_t branch = 0;
        uint64_t skips = 0;
        if (!read_field(text, "-", MOST_BRANCHES - 1, &branch) ||
            !read_field(text, ".", MOST_BRANCHES - 1, &skips) ||
            (spec->depth > 0 && branch <= spec->detours[spec->depth - 1].branch)) {
            return false;
        }
        spec->detours[spec->depth] = (detour){(uint32_t)branch, (uint32_t)skips};
    }
    return true;
}

/* A name that was pasted may have white space around it. */
int gears_schedule_parse(const char *name, schedule_spec *spec) {
    static const char space[] = " \t\r\n";
    *spec = (schedule_spec){.strategy = GEARS_EXPLORE_RANDOM};
    const char *text = name + strspn(name, space);
    bool is_read = false;
    if (skip(&text, "pct")) {
        is_read = read_pct(&text, spec);
    } else if (skip(&text, "order")) {
        is_read = read_detours(&text, spec);
    } else {
        is_read = gears_text_number(&text, UINT64_MAX, &spec->seed);
    }
    if (!is_read || text[strspn(text, space)] != '\0') {
        return REFUSE(GEARS_ERROR_INVALID,
                      "the schedule '%.80s' is neither a whole number nor a token such as "
                      "pct-7-3-40 or order-2.1",
                      name);
    }
    return GEARS_OK;
}

schedule_name gears_schedule_name(const schedule_spec *spec) {
    schedule_name name = {"order"};
    if (spec->strategy == GEARS_EXPLORE_RANDOM) {
        snprintf(name.text, sizeof name.text, "%" PRIu64, spec->seed);
    } else if (spec->strategy == GEARS_EXPLORE_PCT) {
        snprintf(name.text, sizeof name.text, "pct-%" PRIu64 "-%zu-%" PRIu64, spec->seed,
                 spec->depth, spec->length);
    }
    for (size_t index = 0; spec->strategy == GEARS_EXPLORE_EXHAUSTIVE && index < spec->depth;
         index++) {
        size_t used = strlen(name.text);
        snprintf(name.text + used, sizeof name.text - used, "-%" PRIu32 ".%" PRIu32,
                 spec->detours[index].branch, spec->detours[index].skips);
    }
    return name;
}

/* ---- Reports. */

__attribute__((format(printf, 2, 3))) static void add(schedule_report *report, const char *format,
                                                      ...) {
    size_t used = strlen(report->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(report->text + used, sizeof report->text - used, format, arguments);
    va_end(arguments);
}

/* Adds the recent steps, with a new line whenever the task changes. */
static void add_steps(schedule_report *report, const schedule_log *log) {
    uint64_t first = log->entry_count - lesser(log->entry_count, RECENT_STEPS);
    uint64_t task = 0;
    add(report, "\nafter %" PRIu64 " segment%s%s", log->steps, log->steps == 1 ? "" : "s",
        first > 0 ? ", of which the last were:" : ":");
    for (uint64_t index = first; index < log->entry_count; index++) {
        const logged_step *entry = &log->recent[index % RECENT_STEPS];
        if (entry->task == 0) {
            add(report, "\n  %s", entry->segment);
        } else if (entry->task != task) {
            add(report, "\n  task %" PRIu64 ": %s", entry->task, entry->segment);
        } else {
            add(report, ", %s", entry->segment);
        }
        if (entry->count > 1) {
            add(report, " %" PRIu64 " times", entry->count);
        }
        task = entry->task;
    }
}

void gears_schedule_describe(schedule_report *report, const schedule_spec *spec,
                             const schedule_log *log, const char *cause) {
    schedule_name name = gears_schedule_name(spec);
    *report->text = '\0';
    add(report, "under the schedule %s, %.1000s", name.text, cause);
    add_steps(report, log);
    add(report, "\nGEARS_SCHEDULE_SEED=%s replays it%s", name.text,
        log->is_inexact ? ", but perhaps not exactly: tasks ran while no thread waited for them"
                        : "");
}

/* It avoids stdio's streams, whose lock a dying thread may hold. */
void gears_schedule_print(const schedule_report *report) {
    char text[sizeof report->text + sizeof "gears: \n"];
    int length = snprintf(text, sizeof text, "gears: %s\n", report->text);
    ssize_t written = write(STDERR_FILENO, text, (size_t)length);
    (void)written; /* there is nowhere else to say so */
}

void gears_scheduler_waited(scheduler *self, int status) {
    if (status == GEARS_OK || status == GEARS_ERROR_TIMEOUT || status == GEARS_ERROR_CANCELLED) {
        return;
    }
    schedule_report report;
    spin_take(&self->lock);
    bool reports = !self->is_explored && !self->has_reported;
    if (reports) {
        self->has_reported = true;
        gears_schedule_describe(&report, &self->spec, self->log, gears_last_error());
    }
    spin_give(&self->lock);
    if (reports) {
        gears_schedule_print(&report);
    }
}

/* A schedule that does not fit is no error: users try a fault's schedule on the mended program
 * too. */
void gears_scheduler_ended(const scheduler *self) {
    if (self->is_explored || !misses_a_detour(&self->spec, self->log)) {
        return;
    }
    schedule_report report = {""};
    add(&report, "the schedule %s does not fit this program, which made only %zu of its detours",
        gears_schedule_name(&self->spec).text, self->log->detours);
    gears_schedule_print(&report);
}

void gears_scheduler_report_fatal(const scheduler *self, const char *cause) {
    schedule_report report;
    gears_schedule_describe(&report, &self->spec, self->log, cause);
    gears_schedule_print(&report);
}
