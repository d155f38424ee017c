/* Turning a task's list of accesses into one wish for each leaf, in locking order. */
#ifndef GEARS_TASK_SUBMIT_RESOLVE_H
#define GEARS_TASK_SUBMIT_RESOLVE_H

#include "task/data/gear.h"
#include "task/task.h"

enum {
    FEW_ACCESSES = 8
};

typedef struct {
    order_node *node;
    unsigned mode;
} leaf_wish;

/* If an access names a key, the store stays locked for as long as the plan lives. That keeps the
 * gear alive, and is the lock of every promise. */
typedef struct {
    gears_scope *scope;
    gears_data **slots;
    leaf_wish *wishes;
    size_t wish_count;
    size_t wish_room;
    bool holds_store;
    gears_data *few_slots[FEW_ACCESSES];
    leaf_wish few_wishes[FEW_ACCESSES];
} access_plan;

/* Call gears_plan_clear afterwards, whatever this returns. */
int gears_plan_make(access_plan *plan, gears_scope *scope, const gears_access *accesses,
                    size_t count);

/* The same for leaves of the runtime's gears, which are sorted. It has no slots. */
int gears_plan_of_leaves(access_plan *plan, gears_scope *scope, const leaf_wish *leaves,
                         size_t count);

void gears_plan_clear(access_plan *plan);

#endif
