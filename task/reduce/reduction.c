/* Opening and closing reductions: see reduction.h. */
#include "task/reduce/reduction.h"

#include "base/error.h"
#include "task/data/domain.h"
#include "task/meta.h"
#include "task/sched/ready.h"

#include <sched.h>

int gears_reduction_make(pool_cache *cache, const reduction_desc *wanted, reduction **made) {
    task_desc desc;
    int status = gears_combine_describe(scope_runtime(wanted->scope), sizeof **made, &desc);
    if (status != GEARS_OK) {
        return status;
    }
    desc.claim_count = wanted->leaf_count;
    task_record *fold = task_take(cache, wanted->scope, &desc);
    if (!fold) {
        return no_memory_for("a reduction");
    }
    gears_combine_init(fold, wanted->op, wanted->target);
    fold->prefetch_hint = NULL;
    for (size_t index = 0; index < wanted->leaf_count; index++) {
        const leaf_access *use = &wanted->leaves[index];
        claim_init(&task_claims(fold)[index], fold, use->queue, use->mode);
        fold->flags |= mode_has_view(use->mode) ? TASK_HAS_VIEWS : 0;
    }
    *made = reduction_of_fold(fold);
    (*made)->scope = wanted->scope;
    (*made)->target = wanted->target;
    list_init(&(*made)->link);
    return GEARS_OK;
}

void gears_reduction_discard(pool_cache *cache, reduction *unused) {
    GEARS_ASSERT(unused->tree.count == 0);
    gears_tree_seal(&unused->tree, NULL);
    pool_give(cache, reduction_fold(unused), reduction_fold(unused)->context.size_class);
}

/* ---- The marks on the leaves, and the scope's list. Only a task itself touches its own list. */

static void mark_leaves(task_record *fold, reduction *mark) {
    for (size_t index = 0; index < fold->claim_count; index++) {
        task_claims(fold)[index].queue->open_reduction = mark;
    }
}

static void add_to_list(reduction *own) {
    if (!scope_is_outer(own->scope)) {
        list_append(&task_of_scope(own->scope)->domain->reductions, &own->link);
        return;
    }
    outer_scope *outer = own->scope->outer;
    spin_take(&outer->reductions_lock);
    list_append(&outer->reductions, &own->link);
    atomic_fetch_add_explicit(&outer->reduction_count, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&outer->runtime->gears.open_reductions, 1, memory_order_relaxed);
    spin_give(&outer->reductions_lock);
}

/* Its holder is counted in the scope by now. The release publishes that to a waiter who then finds
 * no open reduction. */
static void remove_from_list(reduction *own) {
    if (!scope_is_outer(own->scope)) {
        list_remove(&own->link);
        return;
    }
    outer_scope *outer = own->scope->outer;
    spin_take(&outer->reductions_lock);
    list_remove(&own->link);
    atomic_fetch_sub_explicit(&outer->runtime->gears.open_reductions, 1, memory_order_relaxed);
    atomic_fetch_sub_explicit(&outer->reduction_count, 1, memory_order_release);
    spin_give(&outer->reductions_lock);
}

static void show_to_tools(task_record *fold) {
    if (task_is_inspected(fold)) {
        gears_meta_made(fold);
    }
}

void gears_reduction_open(reduction *own) {
    show_to_tools(reduction_fold(own));
    mark_leaves(reduction_fold(own), own);
    add_to_list(own);
}

/* The fold waits for its tree, and for its node to be ready. Relaxed: the caller publishes the
 * count to both. */
void gears_reduction_give_to_replay(reduction *own, task_record *replay) {
    task_record *fold = reduction_fold(own);
    if (own->tree.count == 0) {
        show_to_tools(fold);
    } else {
        mark_leaves(fold, NULL);
        remove_from_list(own);
    }
    for (size_t index = 0; index < fold->claim_count; index++) {
        atomic_store_explicit(&task_claims(fold)[index].granted, true, memory_order_relaxed);
    }
    fold->parent = &replay->scope;
    fold->flags |= TASK_IS_NODE;
    atomic_store_explicit(&fold->unmet_claims, 2, memory_order_relaxed);
    atomic_store_explicit(&own->holder, replay, memory_order_release);
}

/* ---- Closing. */

/* Enqueues the fold of a reduction, once it is counted in its scope, and seals the tree. */
static void enqueue_fold(reduction *own) {
    task_record *fold = reduction_fold(own);
    claim *end = task_claims(fold) + fold->claim_count;
    int32_t unmet = 1; /* for the tree */
    for (claim *added = task_claims(fold); added < end; added++) {
        spin_take(&added->queue->lock);
    }
    mark_leaves(fold, NULL);
    for (claim *added = task_claims(fold); added < end; added++) {
        unmet += !dep_enqueue(added);
    }
    /* Relaxed: nobody counts it down before the queues are unlocked, or the tree is sealed. */
    atomic_store_explicit(&fold->unmet_claims, unmet, memory_order_relaxed);
    for (claim *added = task_claims(fold); added < end; added++) {
        spin_give(&added->queue->lock);
    }
    atomic_store_explicit(&own->holder, fold, memory_order_release);
    remove_from_list(own);
}

static void seal(reduction *own, worker *self) {
    task_record *ready = gears_tree_seal(&own->tree, NULL);
    while (ready) {
        schedule(self, task_pop(&ready));
    }
}

/* An outside thread keeps the scope locked until it has queued what is ready, as in any submission.
 * The runtime's own threads need not, and a worker may be long in sealing. */
static void close_in_outer(reduction *own) {
    outer_scope *outer = own->scope->outer;
    worker *self = gears_this_worker;
    self = self && self->runtime == outer->runtime ? self : NULL;
    scope_lock_to_submit(outer);
    reduction_fold(own)->sequence = count_submitted_by_worker(outer, 1);
    if (self) {
        spin_give(&outer->lock);
    }
    enqueue_fold(own);
    seal(own, self);
    if (!self) {
        spin_give(&outer->lock);
    }
}

static void close_in_task(reduction *own) {
    task_record *parent = task_of_scope(own->scope);
    if (parent->spawned == INT32_MAX) {
        task_forget_completed(parent);
    }
    reduction_fold(own)->sequence = (uint64_t)parent->spawned++;
    parent->context.has_children = true;
    enqueue_fold(own);
    seal(own, parent->runner);
}

void gears_reduction_close(reduction *own) {
    if (!own) {
        sched_yield();
    } else if (scope_is_outer(own->scope)) {
        close_in_outer(own);
    } else {
        close_in_task(own);
    }
}

/* Returns false if the list is empty. */
static bool close_first_in_outer(outer_scope *outer) {
    spin_take(&outer->reductions_lock);
    bool has_any = !list_is_empty(&outer->reductions);
    reduction *first = has_any ? CONTAINER_OF(outer->reductions.next, reduction, link) : NULL;
    first = first && reduction_try_claim(first) ? first : NULL;
    spin_give(&outer->reductions_lock);
    if (has_any) {
        gears_reduction_close(first);
    }
    return has_any;
}

bool gears_reductions_close_all(gears_scope *scope) {
    if (scope_is_outer(scope)) {
        bool had_any = false;
        while (outer_has_reductions(scope->outer) && close_first_in_outer(scope->outer)) {
            had_any = true;
        }
        return had_any;
    }
    list_link *open = &task_of_scope(scope)->domain->reductions;
    bool had_any = !list_is_empty(open);
    while (!list_is_empty(open)) {
        close_in_task(CONTAINER_OF(open->next, reduction, link));
    }
    return had_any;
}
