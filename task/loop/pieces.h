/* The tasks that run a loop's range.
 *
 * A loop's *pieces* are tasks that run the user's segment, each on part of the range and with a
 * copy of the frame. With a grain, they are the leaves of a tree that halves the range again and
 * again. Without one, the range is cut evenly, and the tree has one level.
 *
 * No task is made for each halving. A *group* is a task that spawns a run of the tree's nodes at
 * one depth: a piece for a leaf, and another group for any other node. A share (shares.h) is a
 * group, or else a piece.
 *
 * A loop that reduces always halves, and its accumulators combine along that same tree
 * (reduce/temporary.h). So the result does not depend on where the shares and groups begin. But
 * its pieces cannot be fewer when it is short. A share is then one task, which is *renewed* as
 * each of its pieces in turn. */
#ifndef GEARS_TASK_LOOP_PIECES_H
#define GEARS_TASK_LOOP_PIECES_H

#include "task/sched/deal.h"

/* The segment of a group. It must be in the runtime's table before a share is made. */
extern gears_code gears_group_code;

static inline size_t range_length(gears_range range) {
    return range.end - range.begin;
}

/* How many nodes a full tree has at the first depth where all are pieces, or there are `enough`. */
uint32_t gears_nodes_by_halving(gears_range range, size_t enough);

static inline uint32_t first_node_of_share(const loop_plan *plan, size_t index) {
    return (uint32_t)(index * plan->node_count / plan->share_count);
}

/* Makes the task for a share, which the caller counts as a child of the loop. Returns NULL, with
 * the error set, if there is no memory. */
task_record *gears_share_make(worker *self, const loop_share *share);

/* For a piece or a group that has not started: whether it is a group, and a share. */
bool gears_is_group_share(const task_record *task);

/* For a task with TASK_HAS_MORE_PIECES that has succeeded, and whose Context has ended: makes it
 * its next piece, and ready. Returns false if there is none. */
bool gears_piece_renew(task_record *piece);

#endif
