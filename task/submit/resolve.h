/* Resolving a task's list of accesses into an *access set*: one leaf access for each leaf that the
 * task uses. Keys are looked up, a split gear or a view stands for its leaves, and repeats are
 * merged. The set is sorted by the address of each leaf's dependency queue, which is the order of
 * locking. */
#ifndef GEARS_TASK_SUBMIT_RESOLVE_H
#define GEARS_TASK_SUBMIT_RESOLVE_H

#include "task/data/gear.h"
#include "task/reduce/reduction.h"
#include "task/run/replay.h"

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

/* Beside the statuses, from a check of locked leaves: the caller starts again. */
enum {
    RESHAPED = 1, /* a leaf was split or unsplit meanwhile */
    MUST_CLOSE    /* first it gives the set's `obstacle` to gears_reduction_close */
};

/* Fills in the set. Call gears_accesses_clear afterwards, whatever this returns. */
int gears_accesses_resolve(access_set *set, gears_scope *scope, const gears_access *accesses,
                           size_t count, bool only_waits);

/* As gears_accesses_resolve, for a graph's sorted leaves and its runs, which are of the runtime's
 * gears: finds each leaf's queue in the scope's domain, and adds claims for the runs. The set has
 * no slots. */
int gears_accesses_of_graph(access_set *set, gears_scope *scope, const task_dag *dag);

/* The same for the parts at every level below a whole, and the whole. The mode of each that is not
 * a leaf is GEARS_WRITE, and else GEARS_UPDATE. */
int gears_accesses_of_parts(access_set *set, gears_scope *scope, dep_queue *whole);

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

/* Refuses a gear that a graph was recorded on, if it has been split or unsplit since. */
int gears_refuse_reshaped(dep_queue *queue);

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

/* For a task's scope: refuses what the task has declared only through views of other elements. */
int gears_check_within_parent(gears_scope *scope, const gears_gear *leaf,
                              const gears_region *region, unsigned mode);

#endif
