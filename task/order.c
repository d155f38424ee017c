#include "task/order.h"

#include "task/task.h"

/* The acquire pairs with the stores in order_append. */
static claim *follow(_Atomic(claim *) *link) {
    return atomic_load_explicit(link, memory_order_acquire);
}

/* Once the count has reached 0 the gear is being passed on, and it is too late to join. Relaxed:
 * the lock orders us after whoever let the readers in when nobody was left waiting. */
bool gears_order_join_readers(order_node *node) {
    size_t readers = atomic_load_explicit(&node->readers, memory_order_relaxed);
    while (readers > 0 &&
           !atomic_compare_exchange_weak_explicit(&node->readers, &readers, readers + 1,
                                                  memory_order_relaxed, memory_order_relaxed)) {
    }
    return readers > 0;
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

static SLOW_PATH claim_batch dequeue_at_end(order_node *node) {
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

static void release(claim *held, task_record **ready) {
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
        task_unblock(current->task, ready);
        current = next;
    }
}

task_record *gears_order_release(claim *held, size_t count, task_record *ready) {
    for (claim *end = held + count; held < end; held++) {
        release(held, &ready);
    }
    return ready;
}
