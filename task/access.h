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

/* The first two are the bits that set those modes apart. The rest are for claims alone. */
enum {
    MODE_COMMUTES = GEARS_COMMUTE & ~GEARS_UPDATE,
    MODE_SCRATCH = GEARS_SCRATCH & ~GEARS_WRITE,
    /* Some access of the task is to a view that covers only part of the leaf. */
    MODE_HAS_VIEW = 128,
    MODE_ONLY_VIEWS = 256, /* every access is */
    MODE_PARTLY = MODE_HAS_VIEW | MODE_ONLY_VIEWS
};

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

/* Whether the task's segments on the CPU write the gear's contents, and no other task that has been
 * granted the gear may. */
static inline bool mode_writes_on_host(uint64_t mode) {
    return mode_writes_gear(mode) && !(mode & (GEARS_ORDER_ONLY | MODE_COMMUTES));
}

/* Whether it overwrites all of the leaf, or updates it, and so may clear its poison. */
static inline bool mode_writes_all(uint64_t mode) {
    return mode_writes_gear(mode) && !(mode & MODE_ONLY_VIEWS);
}

static inline bool mode_has_view(uint64_t mode) {
    return (mode & MODE_HAS_VIEW) != 0;
}

static inline bool mode_commutes(uint64_t mode) {
    return (mode & MODE_COMMUTES) != 0;
}

/* A contribution to a reduction has no claim: see reduce/reduction.h. */
static inline bool mode_reduces(uint64_t mode) {
    return (mode & GEARS_REDUCE) != 0;
}

static inline bool mode_changes(uint64_t mode) {
    return mode_writes(mode) || mode_reduces(mode);
}

static inline bool mode_needs_contents(uint64_t mode) {
    return mode_reads(mode) || mode_reduces(mode);
}

static inline bool mode_is_scratch(uint64_t mode) {
    return (mode & MODE_SCRATCH) != 0;
}

/* Claims are granted together if they are of one *class*, unless that is CLASS_ALONE. */
enum {
    CLASS_ALONE = GEARS_WRITE
};

static inline uint8_t mode_class(uint64_t mode) {
    return mode & (GEARS_WRITE | MODE_COMMUTES);
}

/* Whether several tasks may be granted a gear in this mode at once. */
static inline bool mode_is_shared(uint64_t mode) {
    return mode_class(mode) != CLASS_ALONE;
}

/* Whether accesses in these two modes have no dependency between them. */
static inline bool modes_share(uint64_t first, uint64_t second) {
    return mode_is_shared(first) && mode_class(first) == mode_class(second);
}

/* Whether a user's mode is a read, a write or an update of a gear that is not a promise. */
static inline bool mode_is_plain(uint64_t mode) {
    return (mode & GEARS_UPDATE) != 0 && mode < GEARS_PROMISE;
}

/* Whether a user's mode is plain, or that of a promise. */
static inline bool mode_is_plain_or_promise(uint64_t mode) {
    return mode_is_plain(mode & ~(uint64_t)GEARS_PROMISE);
}

static inline bool mode_is_valid(uint64_t mode) {
    return mode_is_plain_or_promise(mode) || mode == GEARS_REDUCE || mode == GEARS_SCRATCH ||
           (mode & ~(uint64_t)GEARS_ORDER_ONLY) == GEARS_COMMUTE;
}

/* A commuting update becomes a plain one. Any other mode stays, valid or not. */
static inline uint64_t mode_in_order(uint64_t mode) {
    return mode_reads(mode) && mode_writes(mode) ? mode & ~(uint64_t)MODE_COMMUTES : mode;
}

/* The mode as it counts for dependencies. */
static inline unsigned mode_for_order(unsigned mode) {
    return mode & ~(unsigned)(GEARS_ORDER_ONLY | MODE_PARTLY);
}

/* The combined mode of a task that declares a leaf twice. Some bits hold only if both have them. */
static inline unsigned modes_merge(unsigned first, unsigned second) {
    const unsigned of_both = GEARS_ORDER_ONLY | MODE_COMMUTES | MODE_ONLY_VIEWS;
    return ((first | second) & ~of_both) | (first & second & of_both);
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

/* One number for the access of a gear with that number, where the mode is a user's. */
static inline uint64_t mode_with_number(uint64_t mode, uint64_t number) {
    return number * MODE_HAS_VIEW + mode;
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
    uint16_t mode;
    atomic_bool granted;
    bool is_first_write; /* used by acquisitions only: the leaf had no contents before this claim */
} claim;

static inline void claim_init(claim *made, task_record *task, dep_queue *queue, unsigned mode) {
    atomic_init(&made->next, NULL);
    made->task = task;
    made->queue = queue;
    made->mode = (uint16_t)mode;
    atomic_init(&made->granted, false);
}

#endif
