/* Choosing the next segment of a serial run, and saying what was chosen.
 *
 * A step that runs none of the user's code can only make more tasks ready, so it is taken at once
 * and is no choice. */
#ifndef GEARS_INSPECT_EXPLORE_SCHEDULE_H
#define GEARS_INSPECT_EXPLORE_SCHEDULE_H

#include <gears/inspect.h>

#include "inspect/common/inspector.h"

enum {
    MOST_BRANCHES = 100000, /* at which a detour can be made, and the ways on from each */
    RECENT_STEPS = 24
};

/* A *fork* is a step at which several tasks are ready. In the plain order a task runs on until it
 * must wait, and then the one that has been ready longest follows. At the fork with this number,
 * from 0, a detour passes over `skips` tasks of that order. */
typedef struct {
    uint32_t branch;
    uint32_t skips;
} detour;

/* All that decides a schedule. Its token is "SEED", "pct-SEED-DEPTH-LENGTH", or "order" with
 * "-FORK.SKIPS" for each detour. */
typedef struct {
    gears_strategy strategy;
    uint64_t seed;
    size_t depth;    /* of PCT, or the number of detours */
    uint64_t length; /* the steps that PCT plans for; any after those are random */
    detour detours[GEARS_EXPLORE_MAX_DEPTH];
} schedule_spec;

typedef struct {
    char text[GEARS_SCHEDULE_SIZE];
} schedule_name;

typedef struct {
    uint64_t task;
    uint64_t count; /* times in a row */
    char segment[48];
} logged_step;

/* What came of a plan. */
typedef struct {
    uint64_t steps;
    uint64_t branches;
    size_t detours;   /* that could be made */
    uint32_t *widths; /* NULL, or how many tasks were ready at each of the first MOST_FORKS forks */
    uint64_t entry_count;
    logged_step recent[RECENT_STEPS]; /* a ring of the latest entries */
    bool is_inexact;                  /* the worker has run unasked */
} schedule_log;

static inline bool misses_a_detour(const schedule_spec *spec, const schedule_log *log) {
    return spec->strategy == GEARS_EXPLORE_EXHAUSTIVE && log->detours < spec->depth;
}

typedef struct {
    task_record *task;
    uint64_t number;
    uint64_t priority;
} ready_task;

/* It is for the worker, but for the log. */
struct scheduler {
    gears_runtime *runtime;
    schedule_spec spec;
    uint64_t random;
    ready_task *ready; /* a heap, for as long as the strategy goes by priority */
    size_t count;
    size_t capacity;
    uint64_t arrivals;     /* of ready tasks, under an exhaustive search */
    task_list immediate;   /* their next step is no choice */
    task_record *overflow; /* a stack of those that found no room */
    uint64_t current;      /* the task that was chosen last, */
    unsigned streak;       /* and how many times in a row */

    spin_lock lock; /* of the log, and of what follows */
    schedule_log *log;
    schedule_log own_log;
    bool is_explored; /* so the log is gears_explore's, which does the reporting */
    bool has_reported;
};

/* ---- schedule.c */

int gears_scheduler_open(inspector *tools, const char *name);

/* NULL is fine. */
void gears_scheduler_free(scheduler *self);

/* ---- account.c */

int gears_schedule_parse(const char *name, schedule_spec *spec);
schedule_name gears_schedule_name(const schedule_spec *spec);

/* The cause, the latest steps, and how to run them again. */
typedef struct {
    char text[4096];
} schedule_report;

void gears_schedule_describe(schedule_report *report, const schedule_spec *spec,
                             const schedule_log *log, const char *cause);

void gears_schedule_print(const schedule_report *report);

/* Prints the account of the first wait that shows a fault. It keeps this thread's error text. */
void gears_scheduler_waited(scheduler *self, int status);

/* Once the worker has stopped: says so if the schedule was not the one that its token names. */
void gears_scheduler_ended(const scheduler *self);

/* Prints it with no lock and no allocation, for a process that is ending. */
void gears_scheduler_report_fatal(const scheduler *self, const char *cause);

#endif
