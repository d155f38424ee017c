/* Turning a task's list of accesses into one wish for each leaf, in locking order. */
#ifndef GEARS_TASK_SUBMIT_RESOLVE_H
#define GEARS_TASK_SUBMIT_RESOLVE_H

#include "task/data/gear.h"
#include "task/task.h"

enum {
    FEW_ACCESSES = 8
};

/* If an access names a key, the store stays locked for as long as the plan lives. That keeps the
 * gear alive, and is the lock of every promise. */
typedef struct {
    gears_scope *scope;
    gears_data **slots;
    leaf_access *leaves;
    size_t leaf_count;
    size_t leaf_room;
    bool holds_store;
    gears_data *few_slots[FEW_ACCESSES];
    leaf_access few_leaves[FEW_ACCESSES];
} access_set;

/* Call gears_accesses_clear afterwards, whatever this returns. */
int gears_accesses_resolve(access_set *set, gears_scope *scope, const gears_access *accesses,
                           size_t count);

/* The same for leaves of the runtime's gears, which are sorted. It has no slots. */
int gears_accesses_of_leaves(access_set *set, gears_scope *scope, const leaf_access *leaves,
                             size_t count);

void gears_accesses_clear(access_set *set);

#endif
