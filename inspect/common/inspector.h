/* The tools that are on for one runtime, and the notes that they keep on Contexts and gears. */
#ifndef GEARS_INSPECT_COMMON_INSPECTOR_H
#define GEARS_INSPECT_COMMON_INSPECTOR_H

#include "task/data/gear.h"
#include "task/meta.h"
#include "task/worker.h"

typedef struct recording recording;
typedef struct checker checker;
typedef struct scheduler scheduler;
typedef struct tally tally;
typedef struct segment_activity segment_activity;

/* The lone Contexts of a process share one that has no runtime. */
struct inspector {
    gears_runtime *runtime;
    uint64_t number;      /* in the process, from 1 */
    recording *recording; /* each of these three is NULL if it is off */
    checker *checker;
    scheduler *scheduler;
    gears_hook *hook;
    void *hook_user;
    _Atomic(failure *) first_miss; /* the first reason why the results are not whole */
    list_link link;                /* in those that are open: see ending.c */
    pthread_t opener;

    /* Relaxed: they only give out numbers. */
    alignas(CACHE_LINE) _Atomic uint64_t task_count;
    _Atomic uint64_t system_task_count;
    _Atomic uint64_t gear_count;
};

/* Keeps this thread's error text as the trouble, unless there is one. */
void gears_inspector_miss(inspector *tools, int status);

static inline bool inspector_has_missed(inspector *tools) {
    return atomic_load(&tools->first_miss) != NULL;
}

typedef struct point_link {
    struct point_link *next;
    run_mark point;
} point_link;

/* The points that one later segment follows. The longest path to any is exact; of the points
 * themselves only so many are kept, for drawing. Zero is an empty set. */
typedef struct {
    run_mark longest;
    size_t count;
    point_link *first;
} point_set;

void gears_points_clear(point_set *set);

/* It is for the thread that owns the Context, but for `children`. */
struct context_note {
    inspector *tools;
    gears_hook *hook;
    void *hook_user;
    uint64_t number; /* from 1; the runtime's own tasks count from OWN_TASKS */
    bool is_chain;   /* of the user's segments, and so among the transitions */
    bool has_begun;
    bool has_released;
    bool has_joined;  /* its last segment ended in a join, */
    bool has_yielded; /* or in a suspension with no token */

    /* For the recording. */
    run_mark creator;
    run_mark point; /* as far as it has got */
    uint64_t slice_count;
    uint64_t last_source; /* the slice that its latest arrow came from */
    tally *last_work;     /* its latest segment or launch */
    spin_lock lock;       /* of `children` */
    point_set children;   /* that have ended since its last join */

    bool holds_gears;     /* the checker has seen it take them */
    uint64_t fingerprint; /* of its gears_cuda_task when it was submitted, or 0 */
    uint64_t priority;    /* for PCT; 0 until that has dropped */
};

#define SYSTEM_TASK_BASE (UINT64_C(1) << 39)

/* What the checker knows of a gear. Its lock guards this. */
typedef struct {
    list_link link; /* in the checker's seals, while the contents must stay as `hash` has them */
    uint64_t hash;
    uint64_t intact_at; /* by the checker's clock */
    size_t readers;     /* the tasks that have started with it, and not given it up */
    size_t writers;
    const segment_activity *reader; /* the latest such, since it was seen intact with none */
    uint64_t hash_on_device;
} gear_checksum;

struct gear_note {
    gears_gear *gear;
    uint64_t number; /* of a root, from 1 */

    spin_lock lock; /* of the next three */
    bool has_history;
    run_mark writer;
    point_set readers; /* since the writer */

    gear_checksum checksum;
};

/* The runtime's own tasks are not shown, and no hook or check is for them. An acquire stands for
 * the user's thread, and a courier for a task on another rank. */
static inline bool task_is_users(const task_record *task) {
    return !(task->flags & TASK_ALWAYS) || (task->flags & (TASK_ACQUIRES | TASK_IS_TRANSFER));
}

/* These make the note if there is none. With no memory they note the trouble, and return NULL. */
context_note *gears_context_note(inspector *tools, gears_context *context, bool is_users);
context_note *gears_task_note(task_record *task);
gear_note *gears_gear_note(gears_gear *gear);

/* The acquire pairs with the exchange that sets it. */
static inline gear_note *known_gear_note(const gears_gear *gear) {
    return atomic_load_explicit(&gear->note, memory_order_acquire);
}

/* A gear's name in a picture or a finding, the same in every run: "grid[0:8, 8:16]". */
typedef struct {
    char text[160];
} gear_title;

gear_title gears_gear_title(const gears_gear *gear);

#endif
