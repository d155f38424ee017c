/* The memory of *temporaries*: a task's accumulators and scratch (uses.h).
 *
 * A temporary is a root that no user has a handle for, so a GPU uses it as it does any other gear.
 * It is made when its task starts, from the worker's cache of blocks. When the task releases its
 * claims, each accumulator goes to its place in a tree (tree.h), and the rest are dropped.
 *
 * A loop's own task *divides* its place among its pieces, and takes their result. It has no
 * scratch, and an accumulator only to collect the values that its block gathers. */
#ifndef GEARS_TASK_REDUCE_TEMPORARY_H
#define GEARS_TASK_REDUCE_TEMPORARY_H

#include "task/data/gear.h"
#include "task/uses.h"

static inline char *temporary_memory(gear_root *root) {
    return (char *)(root + 1);
}

/* For a task that is about to run its first segment: makes its temporaries, and fills their slots.
 */
int gears_temporaries_begin(task_record *task);

/* For a task that is done with them, whether or not they were made. Returns the stack `ready`, with
 * the tasks that this makes ready on top. A second call does nothing. */
task_record *gears_temporaries_end(task_record *task, task_record *ready);

/* Frees a temporary, once no GPU uses it. NULL is fine. */
void gears_temporary_drop(gear_root *root);

/* ---- Loops. A node that is a group (loop/pieces.h) divides its place again. */

/* The most elements of any of the task's accumulators, or 0 if it has none. */
size_t gears_accumulator_length(const task_record *task);

/* Gives each accumulator a place for each of `node_count` nodes, unless it has those. */
int gears_temporaries_divide(task_record *task, size_t node_count);

static inline int temporaries_divide(task_record *task, size_t node_count) {
    return UNLIKELY(task->flags & TASK_HAS_TEMPORARIES) ? gears_temporaries_divide(task, node_count)
                                                        : GEARS_OK;
}

/* For a child with a copy of the uses of a task that has divided them. */
void gears_temporaries_give_node(task_record *child, size_t node, size_t node_count);

/* For a piece that has succeeded, and goes on as the one so many nodes later. It keeps what memory
 * it can, and gears_temporaries_begin makes the rest. */
void gears_temporaries_move_on(task_record *piece, size_t nodes);

/* Starts to load what the task's pieces have contributed. */
void gears_temporaries_prefetch_pieces(const task_record *task);

/* For a node that is empty, and so gets no task. */
void gears_temporaries_skip_node(const task_record *task, size_t node);

/* The poison that a child's failed contribution has left on one of the task's accumulators, or
 * NULL. */
failure *gears_accumulators_poison(const task_record *task);

#endif
