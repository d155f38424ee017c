/* The types that all the tools share.
 *
 * An *inspector* holds the tools that are on for one runtime: the recording (trace/), the checker
 * (check/), the scheduler (explore/) and the user's hook. A *note* is what the tools keep on one
 * Context or one gear. A *miss* is something that a tool could not record, as for lack of memory:
 * the program goes on, and is told at the end that the results are incomplete. */
#ifndef GEARS_INSPECT_COMMON_INSPECTOR_H
#define GEARS_INSPECT_COMMON_INSPECTOR_H

#include "task/data/gear.h"
#include "task/meta.h"
#include "task/uses.h"
#include "task/worker.h"

typedef struct recording recording;
typedef struct checker checker;
typedef struct scheduler scheduler;
typedef struct tally tally;
typedef struct segment_activity segment_activity;

/* The lone Contexts of a process, which belong to no runtime, share one inspector. */
struct inspector {
    gears_runtime *runtime;
    uint64_t number;      /* in the process, from 1 */
    recording *recording; /* each of these three is NULL if it is off */
    checker *checker;
    scheduler *scheduler;
    gears_hook *hook;
    void *hook_user;
    _Atomic(failure *) first_miss; /* NULL while the results are complete */
    list_link link;                /* in the registered inspectors: see lifecycle.c */
    pthread_t opener;

    /* Relaxed: these counters only give out numbers. */
    alignas(CACHE_LINE) _Atomic uint64_t task_count;
    _Atomic uint64_t system_task_count;
    _Atomic uint64_t gear_count;
};

/* Keeps this thread's error text as the first miss, unless there has been one. */
void gears_inspector_miss(inspector *tools, int status);

static inline bool inspector_has_missed(inspector *tools) {
    return atomic_load(&tools->first_miss) != NULL;
}

typedef struct point_link {
    struct point_link *next;
    path_point point;
} point_link;

/* The path points (see trace/timeline.h) that one later segment depends on. `longest` is exact, but
 * the list keeps only the first few, for drawing. Zero is an empty set. */
typedef struct {
    path_point longest;
    size_t count;
    point_link *first;
} point_set;

void gears_points_clear(point_set *set);

/* Only the thread that owns the Context uses its note, except for `children`. */
struct context_note {
    inspector *tools;
    gears_hook *hook;
    void *hook_user;
    uint64_t number; /* from 1; system tasks count from SYSTEM_TASK_BASE */
    bool is_chain;   /* it runs the user's segments, whose transitions are drawn */
    bool has_begun;
    bool has_released;
    bool has_joined;  /* its last segment ended in a join */
    bool has_yielded; /* its last segment suspended with no token */

    /* For the recording. `creator` is the path point at which the task was submitted. */
    path_point creator;
    path_point point; /* the path point that it has reached */
    uint64_t slice_count;
    uint64_t last_source; /* the slice that its latest arrow came from */
    tally *last_work;     /* of its latest segment or launch */
    spin_lock lock;       /* guards `children` */
    point_set children;   /* those that have ended since its last join; or a fold's contributions */

    bool holds_gears;     /* the checker has counted it as their reader or writer */
    uint64_t fingerprint; /* of its gears_cuda_task when it was submitted, or 0 */
    size_t alignment;     /* the strictest of its segments' frames so far */
    uint64_t priority;    /* under PCT, the priority that it dropped to, or 0 */
};

#define SYSTEM_TASK_BASE (UINT64_C(1) << 39)

/* What the checker knows of a gear. The checker's lock guards it. */
typedef struct {
    list_link link; /* in the checker's list, while the contents must match `hash` */
    uint64_t hash;
    uint64_t intact_at; /* when `hash` last matched, by the checker's clock */
    size_t readers;     /* the tasks that have started with the gear, and still hold it */
    size_t writers;
    /* The latest reader, until `hash` matches with no reader left. */
    const segment_activity *reader;
    uint64_t hash_on_device;
    /* While a task writes only views of it: the hash of the other elements, and that task. */
    uint64_t hash_outside;
    const task_record *view_writer;
} gear_checksum;

struct gear_note {
    gears_gear *gear;
    uint64_t number; /* of a root, from 1 */

    spin_lock lock; /* guards the gear's history, which is the next three */
    bool has_history;
    path_point writer;
    point_set readers; /* since the writer */

    gear_checksum checksum;
};

/* Whether the tools show and check a task. System tasks are left out, except for two kinds: an
 * acquire stands for the user's thread, and a transfer task for a task on another rank. */
static inline bool task_is_users(const task_record *task) {
    return !(task->flags & TASK_ALWAYS) || (task->flags & (TASK_ACQUIRES | TASK_IS_TRANSFER));
}

/* Each returns the note, and makes it if there is none. With no memory it notes a miss and returns
 * NULL. */
context_note *gears_context_note(inspector *tools, gears_context *context, bool is_users);
context_note *gears_task_note(task_record *task);
gear_note *gears_gear_note(gears_gear *gear);

/* NULL if the gear has no note yet. The acquire pairs with the exchange in gears_gear_note. */
static inline gear_note *known_gear_note(const gears_gear *gear) {
    return atomic_load_explicit(&gear->note, memory_order_acquire);
}

/* A gear's name in a drawing or a finding, the same in every run: "grid[0:8, 8:16]". */
typedef struct {
    char text[160];
} gear_title;

gear_title gears_gear_title(const gears_gear *gear);

#endif
