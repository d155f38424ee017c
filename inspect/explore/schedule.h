/* Schedules: choosing the next segment of a serial run (task/run/serial.c), and logging the
 * choices.
 *
 * A *schedule* is one order of a program's segments. A *step* runs one segment, or is a *timeout*,
 * which lets the earliest timer expire although tasks are ready. A step that runs
 * none of the user's code can only make more tasks ready, so it is taken at once and is no
 * choice. */
#ifndef GEARS_INSPECT_EXPLORE_SCHEDULE_H
#define GEARS_INSPECT_EXPLORE_SCHEDULE_H

#include <gears/inspect.h>

#include "inspect/common/inspector.h"

enum {
    MOST_BRANCHES = 100000, /* at which a detour can be made; it bounds a detour's skips too */
    RECENT_STEPS = 24
};

/* A *branch* is a step at which several tasks are ready. In the *plain order* a task runs on until
 * it must wait, and then the task that has been ready longest follows. A *detour* passes over
 * `skips` tasks of that order, at the branch with this number, from 0. */
typedef struct {
    uint32_t branch;
    uint32_t skips;
} detour;

/* All that decides a schedule. As text it is the schedule's *name*, which users know as its token:
 * "SEED", "pct-SEED-DEPTH-LENGTH", or "order" with "-BRANCH.SKIPS" for each detour. */
typedef struct {
    gears_strategy strategy;
    uint64_t seed;
    size_t depth;    /* PCT's depth, or the number of detours */
    uint64_t length; /* the steps that PCT chooses; any later ones are random */
    detour detours[GEARS_EXPLORE_MAX_DEPTH];
} schedule_spec;

typedef struct {
    char text[GEARS_SCHEDULE_SIZE];
} schedule_name;

typedef struct {
    uint64_t task;  /* 0 for a timeout */
    uint64_t count; /* times in a row */
    char segment[48];
} logged_step;

/* What happened under a schedule. */
typedef struct {
    uint64_t steps;
    uint64_t branches;
    size_t detours;   /* those that have been made */
    uint32_t *widths; /* NULL, or the ready tasks at each of the first MOST_BRANCHES */
    uint64_t entry_count;
    logged_step recent[RECENT_STEPS]; /* a ring of the latest entries */
    bool is_inexact;                  /* tasks have run while no thread waited for them */
} schedule_log;

static inline bool misses_a_detour(const schedule_spec *spec, const schedule_log *log) {
    return spec->strategy == GEARS_EXPLORE_EXHAUSTIVE && log->detours < spec->depth;
}

typedef struct {
    task_record *task;
    uint64_t number;
    uint64_t priority;
} ready_task;

/* Only the serial run's worker uses it, except for `lock` and what that guards. */
struct scheduler {
    gears_runtime *runtime;
    schedule_spec spec;
    uint64_t random;
    ready_task *ready; /* a heap, for as long as the strategy goes by priority */
    size_t count;
    size_t capacity;
    uint64_t arrivals;     /* counts tasks that become ready, under an exhaustive search */
    task_list immediate;   /* ready tasks whose next step is no choice */
    task_record *overflow; /* a stack of the tasks that `ready` had no room for */
    uint64_t timeouts;     /* counts the steps that skip to a timer */
    uint64_t current;      /* the number of the task that was chosen last */
    unsigned streak;       /* how many times in a row it was chosen */

    spin_lock lock; /* guards the log, and the members that follow */
    schedule_log *log;
    schedule_log own_log;
    bool is_explored; /* the log belongs to gears_explore, which does the reporting */
    bool has_reported;
};

/* ---- schedule.c */

int gears_scheduler_open(inspector *tools, const char *name);

/* Accepts NULL. */
void gears_scheduler_free(scheduler *self);

/* ---- report.c */

int gears_schedule_parse(const char *name, schedule_spec *spec);
schedule_name gears_schedule_name(const schedule_spec *spec);

/* The cause of a failure, the latest steps, and how to run the schedule again. */
typedef struct {
    char text[4096];
} schedule_report;

void gears_schedule_describe(schedule_report *report, const schedule_spec *spec,
                             const schedule_log *log, const char *cause);

void gears_schedule_print(const schedule_report *report);

/* Prints a report at the first wait that shows a fault. It keeps this thread's error text. */
void gears_scheduler_waited(scheduler *self, int status);

/* Once the worker has stopped: prints a line if some detour of the schedule could not be made. */
void gears_scheduler_ended(const scheduler *self);

/* Prints a report with no lock and no allocation, for a process that is ending. */
void gears_scheduler_report_fatal(const scheduler *self, const char *cause);

#endif
