/* Access modes, and the claims that carry them.
 *
 * A task declares an *access* to each gear that it uses, in a *mode* such as read, write or update.
 * A *leaf* is a gear that has not been split; an access to a split gear counts as one to each of
 * its leaves. A *claim* is one task's access to one leaf, and is what dependencies are made of: see
 * deps/queue.h.
 *
 * This is the one place that interprets the bits of a mode. Everything else asks these functions,
 * so a new mode starts here. */
#ifndef GEARS_TASK_ACCESS_H
#define GEARS_TASK_ACCESS_H

#include <gears/gear.h>

#include "base/assert.h"

#include <stdatomic.h>

/* ---- Modes. */

/* Whether the access needs the earlier contents. */
static inline bool mode_reads(uint64_t mode) {
    return (mode & GEARS_READ) != 0;
}

static inline bool mode_writes(uint64_t mode) {
    return (mode & GEARS_WRITE) != 0;
}

/* Whether the access makes dependencies, but moves no data for the task's CPU segments. */
static inline bool mode_only_orders(uint64_t mode) {
    return (mode & GEARS_ORDER_ONLY) != 0;
}

static inline bool mode_is_for_promise(uint64_t mode) {
    return (mode & GEARS_PROMISE) != 0;
}

static inline bool mode_needs_promise(uint64_t mode) {
    return mode_is_for_promise(mode) && !mode_writes(mode);
}

static inline bool mode_keeps_promise(uint64_t mode) {
    return mode_is_for_promise(mode) && mode_writes(mode);
}

static inline bool mode_writes_gear(uint64_t mode) {
    return !mode_is_for_promise(mode) && mode_writes(mode);
}

/* Whether the task's segments on the CPU write the gear's contents. */
static inline bool mode_writes_on_host(uint64_t mode) {
    return mode_writes_gear(mode) && !mode_only_orders(mode);
}

/* Whether several tasks may hold a gear in this mode at once. */
static inline bool mode_is_shared(uint64_t mode) {
    return !mode_writes(mode);
}

/* Whether accesses in these two modes may run at once, with no dependency between them. */
static inline bool modes_share(uint64_t first, uint64_t second) {
    return mode_is_shared(first) && mode_is_shared(second);
}

/* Whether a user's mode is valid for a gear that is not a promise. */
static inline bool mode_is_valid_for_gear(uint64_t mode) {
    return (mode & GEARS_UPDATE) != 0 && mode < GEARS_PROMISE;
}

/* Whether a user's mode is valid for either a gear or a promise. */
static inline bool mode_is_valid(uint64_t mode) {
    return mode_is_valid_for_gear(mode & ~(uint64_t)GEARS_PROMISE);
}

/* The mode as it counts for dependencies: without GEARS_ORDER_ONLY. */
static inline unsigned mode_for_order(unsigned mode) {
    return mode & ~(unsigned)GEARS_ORDER_ONLY;
}

/* The combined mode of a task that declares a leaf twice. */
static inline unsigned modes_merge(unsigned first, unsigned second) {
    return mode_for_order(first | second) | (first & second & GEARS_ORDER_ONLY);
}

/* The combined mode of two accesses, one after the other: it reads if the earlier does, and writes
 * if either does. */
static inline unsigned modes_in_sequence(unsigned earlier, unsigned later) {
    return (earlier & GEARS_UPDATE) | (later & GEARS_WRITE);
}

static inline unsigned mode_with_read(unsigned mode) {
    return mode | GEARS_READ;
}

static inline unsigned mode_with_promise(unsigned mode) {
    return mode | GEARS_PROMISE;
}

/* One number for the access of a gear with that number, where the mode is valid for a gear. */
static inline uint64_t mode_with_number(uint64_t mode, uint64_t number) {
    return number * GEARS_PROMISE + mode;
}

/* ---- Claims. */

typedef struct task_record task_record;
typedef struct dep_queue dep_queue;

/* An access to one leaf, before there is a task to claim it. */
typedef struct {
    dep_queue *queue;
    unsigned mode;
} leaf_access;

/* One task's access to one leaf. The claim waits in the leaf's dependency queue until it is
 * *granted*, and a task is *ready* once all its claims are. Claims are stored in their task's
 * block, so a finished task leaves nothing behind. */
typedef struct claim {
    _Atomic(struct claim *) next;
    task_record *task;
    dep_queue *queue;
    uint8_t mode;
    atomic_bool granted;
    bool is_first_write; /* used by acquisitions only: the leaf had no contents before this claim */
} claim;

static inline void claim_init(claim *made, task_record *task, dep_queue *queue, unsigned mode) {
    atomic_init(&made->next, NULL);
    made->task = task;
    made->queue = queue;
    made->mode = (uint8_t)mode;
    atomic_init(&made->granted, false);
}

#endif
