/* Resolving a task's list of accesses into an access set (submit/access_set.h). Keys are looked up,
 * a split gear or a view stands for its leaves, and repeats are merged. */
#ifndef GEARS_TASK_SUBMIT_RESOLVE_H
#define GEARS_TASK_SUBMIT_RESOLVE_H

#include "task/run/replay.h"
#include "task/submit/access_set.h"

/* Beside the statuses, from a check of locked leaves: the caller starts again. */
enum {
    RESHAPED = 1, /* a leaf was split or unsplit meanwhile */
    MUST_CLOSE    /* first it gives the set's `obstacle` to gears_reduction_close */
};

/* Fills in the set. Call gears_accesses_clear afterwards, whatever this returns. */
int gears_accesses_resolve(access_set *set, gears_scope *scope, const gears_access *accesses,
                           size_t count, bool only_waits);

/* The same for the parts at every level below a whole, and the whole. The mode of each that is not
 * a leaf is GEARS_WRITE, and else GEARS_UPDATE. */
int gears_accesses_of_parts(access_set *set, gears_scope *scope, dep_queue *whole);

/* For a task's scope: refuses what the task has declared only through views of other elements. */
int gears_check_within_parent(gears_scope *scope, const gears_gear *leaf,
                              const gears_region *region, unsigned mode);

static inline const gears_operator *access_operator(const gears_access *reduces) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an access has no other room for it. */
    return (const gears_operator *)(uintptr_t)reduces->key;
}

/* The parent's accumulator for a gear, or NULL. */
static inline const temporary *accumulator_of_parent(gears_scope *scope, const gears_gear *gear) {
    if (!scope_is_outer(scope) && (task_of_scope(scope)->flags & TASK_HAS_TEMPORARIES)) {
        TEMPORARY_EACH (own, task_of_scope(scope)) {
            if (own->target == gear) {
                return own;
            }
        }
    }
    return NULL;
}

/* Adds the leaves of a run. A parent that reduces into the gear lends its accumulator instead. */
int gears_accesses_add_run(access_set *set, contribution_run *run, unsigned mode);

/* ---- resolve_graph.c */

/* As gears_accesses_resolve, for a graph's sorted leaves and its runs, which are of the runtime's
 * gears: finds each leaf's queue in the scope's domain, and adds claims for the runs. The set has
 * no slots. */
int gears_accesses_of_graph(access_set *set, gears_scope *scope, const task_dag *dag);

/* Refuses a gear that a graph was recorded on, if it has been split or unsplit since. */
int gears_refuse_reshaped(dep_queue *queue);

/* The same for each leaf of a graph and of its runs. */
int gears_refuse_reshaped_leaves(gears_scope *scope, const task_dag *dag);

#endif
