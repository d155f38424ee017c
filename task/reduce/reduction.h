/* Reductions among tasks.
 *
 * A *reduction* is the contributions in a row to one gear, from one scope and with one operator. A
 * contribution has no claim on the gear, only a leaf of the reduction's tree (tree.h). So it waits
 * for nothing there, and the dependency queues know nothing of it.
 *
 * While more may come, the reduction is *open*: each leaf of the gear points to it, and it is in
 * its scope's list. Any other access to such a leaf first *closes* it, as a join or a wait does.
 * That submits its *fold*: an ordinary task of the scope, which updates the gear with the tree's
 * result, and so also waits for that. Which contributions make a reduction thus follows from the
 * order of submission alone. The reduction is the fold's frame, so closing cannot fail.
 *
 * The locks of its leaves guard an open reduction. A thread that would close it first *claims* it,
 * under one of those locks or the list's; it cannot end before that thread has closed it. */
#ifndef GEARS_TASK_REDUCE_REDUCTION_H
#define GEARS_TASK_REDUCE_REDUCTION_H

#include "task/reduce/combine.h"
#include "task/reduce/tree.h"

struct reduction {
    combine_frame combine;
    gears_scope *scope;
    gears_gear *target;
    growing_tree tree;
    list_link link;
    atomic_bool is_claimed;
    bool is_continued; /* by the submission that has its leaves locked */
    /* Once it is closed: the task that holds the gear for it, which is the fold, or else a replay
     * that has the fold as a node. The store publishes that task to wait/stuck.c. */
    _Atomic(task_record *) holder;
};

static inline task_record *reduction_fold(reduction *own) {
    return CONTAINER_OF((char *)own, task_record, frame);
}

static inline reduction *reduction_of_fold(task_record *fold) {
    return (reduction *)(void *)fold->frame;
}

/* Whether such a contribution continues `open`, which may be NULL. */
static inline bool reduction_is_alike(const reduction *open, const gears_scope *scope,
                                      const gears_gear *target, const gears_operator *op) {
    return open && open->scope == scope && open->target == target && open->combine.op == op;
}

/* Relaxed: the claim publishes nothing. */
static inline bool reduction_try_claim(reduction *own) {
    return !atomic_exchange_explicit(&own->is_claimed, true, memory_order_relaxed);
}

static inline void reduction_unclaim(reduction *own) {
    atomic_store_explicit(&own->is_claimed, false, memory_order_relaxed);
}

/* A *run* is the contributions in a row that one submission makes to one gear: a task's one, or
 * those of a graph's nodes. It joins the gear's open reduction, or makes one. */
typedef struct {
    gears_gear *target; /* in a set, the parent's accumulator if the parent reduces into it too */
    const gears_operator *op;
    size_t count;
    bool is_first;   /* nothing of the submission uses the gear before it */
    bool stays_open; /* nor after it */
    /* In a graph: the target's leaves as they were recorded, to each of which it has a reference.
     * A leaf's mode reads unless an earlier node uses it. */
    leaf_access *leaves;
    size_t leaf_count;
    dep_queue *first_leaf;
    reduction *joined; /* see submit/contribute.h */
} contribution_run;

/* What is known of a reduction before it is made. `leaves` are the sorted claims of an update. */
typedef struct {
    gears_scope *scope;
    gears_gear *target;
    const gears_operator *op;
    const leaf_access *leaves;
    size_t leaf_count;
} reduction_desc;

/* Makes a reduction that no other thread knows of yet. */
int gears_reduction_make(pool_cache *cache, const reduction_desc *wanted, reduction **made);

/* Frees such a reduction, if it has no contribution. */
void gears_reduction_discard(pool_cache *cache, reduction *unused);

/* With its leaves locked: opens a new reduction. */
void gears_reduction_open(reduction *own);

/* With its leaves locked, for a reduction that is new or claimed: makes its fold a node of
 * `replay`. The caller seals the tree. */
void gears_reduction_give_to_replay(reduction *own, task_record *replay);

/* With no scope or leaf locked: closes a reduction that the caller has claimed. NULL stands for one
 * that another thread has claimed, and lets that thread run. */
void gears_reduction_close(reduction *own);

/* Closes all that are open in a scope. Returns whether there were any. */
bool gears_reductions_close_all(gears_scope *scope);

/* The acquire pairs with the release in reduction.c. */
static inline bool outer_has_reductions(outer_scope *outer) {
    return atomic_load_explicit(&outer->reduction_count, memory_order_acquire) > 0;
}

#endif
