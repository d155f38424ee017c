/* Resolving a task's list of accesses into an *access set*: one leaf access for each leaf that the
 * task uses. Keys are looked up, a split gear stands for its leaves, and repeats are merged. The
 * set is sorted by the address of each leaf's dependency queue, which is the order of locking. */
#ifndef GEARS_TASK_SUBMIT_RESOLVE_H
#define GEARS_TASK_SUBMIT_RESOLVE_H

#include "task/data/gear.h"
#include "task/task.h"

enum {
    FEW_ACCESSES = 8
};

/* If an access names a key, the store stays locked until the set is cleared. That lock keeps the
 * gear alive, and is also the lock of every promise. A set of up to FEW_ACCESSES needs no
 * malloc. */
typedef struct {
    gears_scope *scope;
    gears_data **slots; /* one for each access, in the user's order */
    leaf_access *leaves;
    size_t leaf_count;
    size_t leaf_room;
    bool holds_store;
    gears_data *few_slots[FEW_ACCESSES];
    leaf_access few_leaves[FEW_ACCESSES];
} access_set;

/* Fills in the set. Call gears_accesses_clear afterwards, whatever this returns. */
int gears_accesses_resolve(access_set *set, gears_scope *scope, const gears_access *accesses,
                           size_t count);

/* As gears_accesses_resolve, for a graph's sorted leaves, which are of the runtime's gears: finds
 * each one's queue in the scope's domain. The set has no slots. */
int gears_accesses_of_leaves(access_set *set, gears_scope *scope, const leaf_access *leaves,
                             size_t count);

void gears_accesses_clear(access_set *set);

#endif
