/* Taking and giving back the leaves of commuting updates: see exclusion.h.
 *
 * The queue's lock guards `is_taken` and the ring of parked claims, and passes each task's writes
 * on to the next. So the claims' links are relaxed. */
#include "task/data/exclusion.h"

enum {
    MOST_PARKINGS = 64
};

static claim *claims_end(const task_record *task) {
    return task_claims(task) + task->claim_count;
}

/* A granted claim has no other use for its link. */
static void park(claim *parked) {
    claim *last = parked->queue->last_parked;
    claim *first = last ? atomic_load_explicit(&last->next, memory_order_relaxed) : parked;
    atomic_store_explicit(&parked->next, first, memory_order_relaxed);
    if (last) {
        atomic_store_explicit(&last->next, parked, memory_order_relaxed);
    }
    parked->queue->last_parked = parked;
}

static task_record *unpark_oldest(dep_queue *queue) {
    claim *last = queue->last_parked;
    if (!last) {
        return NULL;
    }
    claim *first = atomic_load_explicit(&last->next, memory_order_relaxed);
    atomic_store_explicit(&last->next, atomic_load_explicit(&first->next, memory_order_relaxed),
                          memory_order_relaxed);
    queue->last_parked = first == last ? NULL : last;
    return first->task;
}

static void close_runs(const task_record *task) {
    for (claim *own = task_claims(task); own < claims_end(task); own++) {
        if (mode_commutes(own->mode)) {
            spin_take(&own->queue->lock);
            dep_close_to_arrivals(own->queue);
            spin_give(&own->queue->lock);
        }
    }
}

/* Locks the leaves, in the order of the claims, up to the first that is taken. Returns the claim on
 * that leaf, or else the end of the claims. */
static claim *lock_until_taken(const task_record *task) {
    claim *own = task_claims(task);
    for (; own < claims_end(task); own++) {
        if (mode_commutes(own->mode)) {
            spin_take(&own->queue->lock);
            if (own->queue->is_taken) {
                break;
            }
        }
    }
    return own;
}

/* Until the task starts, its `turns` count its tries. */
bool gears_exclusion_take(task_record *task) {
    GEARS_ASSERT(task->flags & TASK_NEEDS_EXCLUSION);
    if (++task->context.turns == MOST_PARKINGS) {
        close_runs(task);
    }
    claim *blocked = lock_until_taken(task);
    bool takes = blocked == claims_end(task);
    for (claim *own = task_claims(task); own < blocked; own++) {
        if (mode_commutes(own->mode)) {
            own->queue->is_taken = takes;
            spin_give(&own->queue->lock);
        }
    }
    if (takes) {
        task->flags ^= TASK_NEEDS_EXCLUSION | TASK_HAS_EXCLUSION;
    } else {
        park(blocked);
        spin_give(&blocked->queue->lock);
    }
    return takes;
}

static void free_leaf(dep_queue *queue, bool is_graphs) {
    spin_take(&queue->lock);
    GEARS_ASSERT(queue->is_taken);
    if (is_graphs && queue->late_poison) {
        gears_gear_set_poison(queue->gear, queue->late_poison);
        queue->late_poison = NULL;
    }
    queue->is_taken = false;
    spin_give(&queue->lock);
}

/* Tries for the parked tasks until the leaf is taken again; its new holder will go on with the
 * rest. The oldest has a try even if the leaf is taken already, so that its tries count up. */
static task_record *pass_leaf_on(dep_queue *queue, task_record *ready) {
    for (bool is_first = true;; is_first = false) {
        spin_take(&queue->lock);
        task_record *parked = is_first || !queue->is_taken ? unpark_oldest(queue) : NULL;
        spin_give(&queue->lock);
        if (!parked) {
            return ready;
        }
        if (gears_exclusion_take(parked)) {
            task_push(&ready, parked);
            return ready;
        }
    }
}

/* All the leaves are freed first, for a parked task that needs several of them. */
task_record *gears_exclusion_give(task_record *task, task_record *ready) {
    task->flags &= ~(uint32_t)TASK_HAS_EXCLUSION;
    for (claim *own = task_claims(task); own < claims_end(task); own++) {
        if (mode_commutes(own->mode)) {
            free_leaf(own->queue, (task->flags & TASK_IS_NODE) != 0);
        }
    }
    for (claim *own = task_claims(task); own < claims_end(task); own++) {
        if (mode_commutes(own->mode)) {
            ready = pass_leaf_on(own->queue, ready);
        }
    }
    return ready;
}

void gears_exclusion_poison(dep_queue *queue, failure *cause) {
    spin_take(&queue->lock);
    if (queue->is_taken) {
        gears_failure_release(queue->late_poison);
        queue->late_poison = cause;
    } else {
        gears_gear_set_poison(queue->gear, cause);
    }
    spin_give(&queue->lock);
}
