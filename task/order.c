#include "task/order.h"

#include "task/task.h"

static bool only_reads(const claim *access) {
    return (access->mode & GEARS_WRITE) == 0;
}

/* The acquire pairs with the stores in gears_order_append. */
static claim *follow(_Atomic(claim *) *link) {
    return atomic_load_explicit(link, memory_order_acquire);
}

/* Once the count has reached 0 the gear is being passed on, and it is too late to join. Relaxed:
 * the lock orders us after whoever let the readers in when nobody was left waiting. */
static bool join_readers(order_node *node) {
    size_t readers = atomic_load_explicit(&node->readers, memory_order_relaxed);
    while (readers > 0 &&
           !atomic_compare_exchange_weak_explicit(&node->readers, &readers, readers + 1,
                                                  memory_order_relaxed, memory_order_relaxed)) {
    }
    return readers > 0;
}

void gears_order_append(claim *added) {
    order_node *node = added->node;
    atomic_store_explicit(node->tail ? &node->tail->next : &node->head, added,
                          memory_order_release);
    node->tail = added;
}

bool gears_order_enrol(claim *added) {
    order_node *node = added->node;
    if (!node->busy) {
        node->busy = true;
        atomic_store_explicit(&node->readers, only_reads(added), memory_order_relaxed);
        return true;
    }
    if (!node->tail && only_reads(added) && join_readers(node)) {
        return true;
    }
    gears_order_append(added);
    return false;
}

/* The claims that are granted together: one writer, or a run of readers. */
typedef struct {
    claim *first;
    claim *rest;
    size_t count;
} claim_batch;

static claim_batch next_batch(order_node *node) {
    claim_batch batch = {.first = follow(&node->head)};
    batch.rest = batch.first;
    while (batch.rest &&
           (batch.count == 0 || (only_reads(batch.first) && only_reads(batch.rest)))) {
        batch.rest = follow(&batch.rest->next);
        batch.count++;
    }
    return batch;
}

/* Relaxed: the next thread to pass the gear on is ordered after us by the grant. */
static void dequeue(order_node *node, claim_batch batch) {
    atomic_store_explicit(&node->head, batch.rest, memory_order_release);
    if (batch.first && only_reads(batch.first)) {
        atomic_store_explicit(&node->readers, batch.count, memory_order_relaxed);
    }
}

static claim_batch dequeue_at_end(order_node *node) {
    spin_take(&node->lock);
    claim_batch batch = next_batch(node);
    dequeue(node, batch);
    node->busy = batch.count > 0;
    if (!batch.rest) {
        node->tail = NULL;
    }
    spin_give(&node->lock);
    return batch;
}

void gears_order_unblock(task_record *task, task_record **ready) {
    /* Each release publishes what a predecessor wrote to the acquire of the last. If we are the
     * last, nobody else touches the count, and a plain store will do. */
    if (atomic_load_explicit(&task->awaited, memory_order_acquire) == 1) {
        atomic_store_explicit(&task->awaited, 0, memory_order_relaxed);
    } else if (atomic_fetch_sub_explicit(&task->awaited, 1, memory_order_acq_rel) != 1) {
        return;
    }
    task->link = *ready;
    *ready = task;
}

void gears_order_release(claim *held, task_record **ready) {
    order_node *node = held->node;
    /* The releases put every reader's reads before the last one's acquire, and so before the next
     * writer. */
    if (only_reads(held) &&
        atomic_fetch_sub_explicit(&node->readers, 1, memory_order_acq_rel) != 1) {
        return;
    }
    claim_batch batch = next_batch(node);
    if (batch.rest) {
        dequeue(node, batch);
    } else {
        batch = dequeue_at_end(node);
    }
    claim *current = batch.first;
    for (size_t index = 0; index < batch.count; index++) {
        claim *next = follow(&current->next); /* first: once unblocked, the task may be freed */
        /* Tells a walk of stuck.c, which loads it, that `head` has moved past this claim. */
        atomic_store_explicit(&current->granted, true, memory_order_release);
        gears_order_unblock(current->task, ready);
        current = next;
    }
}
