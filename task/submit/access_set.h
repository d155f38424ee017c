/* An *access set* has one leaf access for each leaf that a task uses. It is sorted by the address
 * of each leaf's dependency queue, which is the order of locking. submit/resolve.h fills one in. */
#ifndef GEARS_TASK_SUBMIT_ACCESS_SET_H
#define GEARS_TASK_SUBMIT_ACCESS_SET_H

#include "task/data/partition.h"
#include "task/desc.h"
#include "task/reduce/reduction.h"

enum {
    FEW_ACCESSES = 8
};

/* If an access names a key, the store stays locked until the set is cleared. That lock keeps the
 * gear alive, and is also the lock of every promise. A set of up to FEW_ACCESSES needs no
 * malloc. The leaves that a task reduces into are in the set, to be locked, but get no claim. */
typedef struct {
    gears_scope *scope;
    gears_data **slots; /* one for each access, in the user's order */
    leaf_access *leaves;
    size_t leaf_count;
    size_t leaf_room;
    size_t unclaimed_count; /* of the leaves */
    bool only_waits;        /* its task touches nothing, so it needs no right to what it claims */
    bool holds_store;
    bool reads_partitions; /* see data/partition.h */
    unsigned flags;        /* that the task needs for these accesses */
    const gears_access *accesses;
    size_t temporary_count;
    contribution_run *runs;
    size_t run_count;
    reduction *obstacle; /* see MUST_CLOSE */
    gears_data *few_slots[FEW_ACCESSES];
    leaf_access few_leaves[FEW_ACCESSES];
    temporary temporaries[MAX_TEMPORARIES];
    contribution_run few_runs[MAX_TEMPORARIES];
} access_set;

/* ---- Filling one in. */

static inline void accesses_start(access_set *set, gears_scope *scope) {
    set->scope = scope;
    set->slots = set->few_slots;
    set->leaves = set->few_leaves;
    set->leaf_count = 0;
    set->leaf_room = FEW_ACCESSES;
    set->unclaimed_count = 0;
    set->only_waits = false;
    set->holds_store = false;
    set->reads_partitions = false;
    set->flags = 0;
    set->temporary_count = 0;
    set->runs = set->few_runs;
    set->run_count = 0;
}

int gears_accesses_grow(access_set *set);

static inline int accesses_add_leaf(access_set *set, dep_queue *queue, unsigned mode) {
    int status = set->leaf_count < set->leaf_room ? GEARS_OK : gears_accesses_grow(set);
    if (status == GEARS_OK) {
        set->leaves[set->leaf_count++] = (leaf_access){queue, mode};
    }
    return status;
}

/* Only its task splits the gears of a child domain. */
static inline void accesses_read_partitions(access_set *set) {
    if (!set->reads_partitions && scope_is_outer(set->scope)) {
        partitions_begin_reading(scope_runtime(set->scope));
        set->reads_partitions = true;
    }
}

/* Adds one to `count` sorted leaves, in its place. */
static inline void leaves_insert(leaf_access *leaves, size_t count, leaf_access added) {
    size_t place = count;
    for (; place > 0 && (uintptr_t)leaves[place - 1].queue > (uintptr_t)added.queue; place--) {
        leaves[place] = leaves[place - 1];
    }
    leaves[place] = added;
}

void gears_accesses_sort(access_set *set);

/* Sorts a set that has leaves, and merges the accesses to each. */
int gears_accesses_merge(access_set *set);

/* ---- Using one. */

void gears_accesses_clear(access_set *set);

/* Locks all the dependency queues at once, in order of address. So any two tasks queue in the same
 * order on every gear that they share, and dependencies cannot form a cycle. */
static inline void accesses_lock(const access_set *set) {
    for (size_t index = 0; index < set->leaf_count; index++) {
        spin_take(&set->leaves[index].queue->lock);
    }
}

static inline void accesses_unlock(const access_set *set) {
    for (size_t index = 0; index < set->leaf_count; index++) {
        spin_give(&set->leaves[index].queue->lock);
    }
}

/* Adds what the set tells to a task's description. */
static inline void accesses_describe(const access_set *set, task_desc *desc) {
    desc->claim_count = set->leaf_count - set->unclaimed_count;
    desc->flags |= set->flags;
    if (UNLIKELY(set->flags & TASK_HAS_USES)) {
        desc->uses_size = uses_size(desc->slot_count, set->temporary_count);
    }
}

/* Fills in the uses of a task that has them: see uses.h. */
void gears_accesses_fill_uses(const access_set *set, task_record *task);

#endif
