/* The pairing heap: see timers.h. */
#include "queue/timers.h"

#include "base/assert.h"
#include "base/hash.h"

#include <stddef.h>

static void adopt(timer_entry *parent, timer_entry *child) {
    child->previous = parent;
    child->next = parent->first_child;
    if (child->next) {
        child->next->previous = child;
    }
    parent->first_child = child;
}

/* Joins two heaps, either of which may be NULL. Of equal times, `first` stays on top. */
static timer_entry *meld(timer_entry *first, timer_entry *second) {
    if (!first || !second) {
        return first ? first : second;
    }
    GEARS_ASSERT(!first->previous && !first->next && !second->previous && !second->next);
    timer_entry *parent = second->due_ns < first->due_ns ? second : first;
    adopt(parent, parent == first ? second : first);
    return parent;
}

/* Takes the first heap off a list, or returns NULL. */
static timer_entry *pop(timer_entry **list) {
    timer_entry *first = *list;
    if (first) {
        *list = first->next;
        first->next = NULL;
        first->previous = NULL;
    }
    return first;
}

/* Melds siblings in pairs from the left, and then the pairs from the right. */
static timer_entry *meld_siblings(timer_entry *siblings) {
    timer_entry *pairs = NULL;
    while (siblings) {
        timer_entry *newer = pop(&siblings);
        timer_entry *pair = meld(pop(&siblings), newer);
        pair->next = pairs;
        pairs = pair;
    }
    timer_entry *all = NULL;
    while (pairs) {
        all = meld(all, pop(&pairs));
    }
    return all;
}

static timer_entry **recent_for(timer_queue *queue, const timer_entry *timer) {
    return &queue->recent[hash_fibonacci((uint64_t)timer->due_ns) >> (64 - RECENT_TIMER_BITS)];
}

void gears_timers_add(timer_queue *queue, timer_entry *timer) {
    GEARS_ASSERT(timer != queue->earliest && !timer->previous && !timer->first_child);
    timer_entry **recent = recent_for(queue, timer);
    if (*recent && (*recent)->due_ns == timer->due_ns) {
        adopt(*recent, timer);
    } else {
        queue->earliest = meld(queue->earliest, timer);
    }
    *recent = timer;
}

static void cut_from_parent(timer_entry *timer) {
    timer_entry *previous = timer->previous;
    *(previous->first_child == timer ? &previous->first_child : &previous->next) = timer->next;
    if (timer->next) {
        timer->next->previous = previous;
    }
    timer->previous = NULL;
    timer->next = NULL;
}

void gears_timers_remove(timer_queue *queue, timer_entry *timer) {
    if (timer == queue->earliest) {
        queue->earliest = NULL;
    } else if (timer->previous) {
        cut_from_parent(timer);
    } else {
        return;
    }
    queue->earliest = meld(queue->earliest, meld_siblings(timer->first_child));
    timer->first_child = NULL;
    timer_entry **recent = recent_for(queue, timer);
    *recent = *recent == timer ? NULL : *recent;
}
