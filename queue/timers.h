/* A queue of timers, earliest first. It has no lock.
 *
 * It is a pairing heap (Fredman, Sedgewick, Sleator and Tarjan, 1986) whose nodes lie inside the
 * caller's objects, so nothing here can fail. Adding takes constant time, and removing logarithmic
 * time on average. But timers that are due at the same time form a path, from which each is removed
 * in constant time. */
#ifndef GEARS_QUEUE_TIMERS_H
#define GEARS_QUEUE_TIMERS_H

#include <stdbool.h>
#include <stdint.h>

/* The caller sets the first two members, and leaves the others zero. Invariant: no timer is due
 * before its parent. */
typedef struct timer_entry {
    int64_t due_ns;
    void (*expire)(struct timer_entry *timer);
    struct timer_entry *first_child;
    struct timer_entry *next;     /* sibling */
    struct timer_entry *previous; /* sibling; or the parent, for a first child */
} timer_entry;

enum {
    RECENT_TIMER_BITS = 10
};

/* Zero is an empty queue. */
typedef struct {
    timer_entry *earliest;
    timer_entry *recent[1 << RECENT_TIMER_BITS]; /* the newest for each hash of a time, or NULL */
} timer_queue;

void gears_timers_add(timer_queue *queue, timer_entry *timer);

/* It does nothing for a timer that is not in the queue. */
void gears_timers_remove(timer_queue *queue, timer_entry *timer);

#endif
