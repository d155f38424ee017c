/* The graphs of a run, gathered in bounded memory.
 *
 * Three pictures grow side by side: a box for each task; the same *folded*, with one box for all
 * the tasks that start at a segment; and the transitions between segments. The first is given up
 * when it is too large to read. */
#ifndef GEARS_INSPECT_TRACE_PICTURE_H
#define GEARS_INSPECT_TRACE_PICTURE_H

#include "inspect/trace/trace.h"

enum {
    MOST_USES = 4,
    MOST_BOXES = 48, /* that are drawn; the busiest */
    MOST_LINES = 128
};

typedef struct {
    unsigned mode; /* 0 if the place is empty */
    gear_title gear;
} box_use;

typedef enum {
    BOX_ON_CPU,
    BOX_ON_GPU,
    BOX_TERMINAL /* where chains start and end */
} box_kind;

/* Its name follows it. */
typedef struct {
    size_t number; /* in the order of their coming, from 1 */
    box_kind kind;
    uint64_t task;     /* if it stands for one */
    uint64_t count;    /* of tasks or of runs */
    uint64_t failures; /* tasks that did not succeed */
    box_use uses[MOST_USES];
    bool has_more_uses;
    bool is_drawn;
} box;

typedef struct {
    size_t number;
    const box *from;
    const box *to;
    cause_kind kind;
    uint64_t count;
} line;

typedef struct {
    block_table boxes;
    block_table lines;
    bool has_overflowed;
} picture;

struct pictures {
    inspector *tools;
    pthread_mutex_t lock; /* of the rest */
    picture tasks;
    picture folded;
    picture transitions;
    uint64_t task_count;
};

int gears_pictures_open(inspector *tools, pictures **made);

/* NULL is fine. */
void gears_pictures_free(pictures *all);

/* `own` is a mark of the task. `task` is NULL for a lone Context. */
void gears_pictures_add_task(pictures *all, run_mark own, const task_record *task);
void gears_pictures_add_failure(pictures *all, run_mark own);
void gears_pictures_add_cause(pictures *all, run_mark from, run_mark to, cause_kind kind);

/* A NULL `from` is the start of a chain. */
void gears_pictures_add_transition(pictures *all, const tally *from, const tally *to);
void gears_pictures_end_chain(pictures *all, const tally *last, bool has_failed);

/* In dot.c. */
int gears_dot_write(recording *record, FILE *file);

#endif
