/* A task: a Context that belongs to a scope, and has dependencies through the gears that it claims.
 *
 * The life of a task, by folder:
 *   - submit/ makes it, and enqueues a claim (access.h) on each leaf that it uses;
 *   - deps/ grants the claims as earlier tasks release theirs, and the last grant makes it *ready*;
 *   - sched/ queues it for a thread;
 *   - run/ runs its chain of segments, joins its children, releases its claims and frees it.
 *
 * A *system task* is one that the runtime submits for itself, so that an acquire, an await, a split
 * or a destroy waits for its dependencies like any other access: see system/. */
#ifndef GEARS_TASK_TASK_H
#define GEARS_TASK_TASK_H

#include <gears/task.h>

#include "base/spin.h"
#include "context/context.h"
#include "task/access.h"
#include "task/scope.h"

typedef struct worker worker;
typedef struct child_domain child_domain;

/* What must happen before the task's next segment runs. */
typedef enum {
    PHASE_NEW,     /* check its inputs, and bring them to the host */
    PHASE_JOINED,  /* check its children's outcome, and bring back what they left on the device */
    PHASE_RESUMED, /* collect its token */
    PHASE_RUNNING, /* nothing */
    PHASE_ENDING   /* it runs no more: join, clean up, and release its gears */
} task_phase;

/* A task's *route* says where it is queued when it is ready. */
typedef enum {
    ROUTE_NORMAL,
    ROUTE_HIGH,
    ROUTE_PRECEDING, /* of normal priority, but with a precedence */
    ROUTE_LOW,
    ROUTE_BLOCKING,
    ROUTE_DEVICE, /* to the engine: it runs no segment of the user's, so it needs no worker */
    /* A bit that is added to the task's route for the CPU: the choice between the CPU and a GPU is
     * made when the task is ready. */
    ROUTE_EITHER = 8,
    ROUTE_FASTEST = 16 /* a bit that is added to ROUTE_EITHER: the choice is by measured cost */
} task_route;

/* The routes from ROUTE_HIGH to ROUTE_LOW each have a priority queue. */
enum {
    ORDERED_ROUTES = ROUTE_LOW - ROUTE_HIGH + 1
};

/* A task's `flags`, of which there is room for 32. */
enum {
    /* What kind of task it is. */
    TASK_IS_PIECE = 1 << 0, /* of a loop; or a group of its pieces */
    TASK_IS_NODE = 1 << 1,  /* of a graph (run/replay.h), until it releases its successors */
    /* It has a promise or a weight (wait/throttle.h), or takes outcomes (cancel/join.h), which only
     * the general path handles. */
    TASK_SKIPS_FAST_PATH = 1 << 2,
    TASK_IS_WATCHED = 1 << 3, /* by a tool, which must see its spawns too */

    /* How far it has got. */
    TASK_CARRIES_JOIN = 1 << 4, /* it takes over its parent's join: see worker_join */
    TASK_REFUSED = 1 << 5, /* a child was refused; later children may rely on it, so they are too */
    /* Its next segment runs without its gears being fetched to the host. */
    TASK_SKIPS_FETCH = 1 << 6,
    TASK_COPY_FAILED = 1 << 7, /* a copy failed, so the engine makes no more for its next segment */
    /* It has launched a kernel, so even a gear that it writes with GEARS_ORDER_ONLY has contents
     * now. */
    TASK_HAS_LAUNCHED = 1 << 8,
    TASK_HAS_SETTLED = 1 << 9, /* it has seen to the GPU copies of the gears that end with it */
    TASK_FOUND = 1 << 10, /* by the search for stuck tasks that is under way: see wait/stuck.c */

    /* For system tasks. */
    TASK_ALWAYS = 1 << 11,   /* it fetches and runs even if it is skipped or cancelled */
    TASK_DESTROYS = 1 << 12, /* it destroys the root in its frame; only a failed fetch fails it */
    /* It is an acquisition, which its thread may abandon; so it changes nothing until the gear is
     * handed to that thread. */
    TASK_ACQUIRES = 1 << 13,
    TASK_LEAVES_POISON = 1 << 14, /* poison does not skip it, and it neither sets nor clears any */
    TASK_HOLDS_GRAPH = 1 << 15,   /* it is a replay, with a reference to its graph */
    TASK_IS_TRANSFER = 1 << 16,   /* it sends or receives a gear over MPI; the tools show it */
    TASK_ENDS_PARTITIONS = 1 << 25, /* those in its frame: see data/partition.h */
    TASK_UNSPLITS = 1 << 26,        /* its first claim is a whole, and the others are its leaves */

    /* As it was submitted. */
    TASK_IS_LOOP = 1 << 17,         /* or it is a group of pieces that have temporaries */
    TASK_HAS_PRECEDENCE = 1 << 18,  /* see task_precedence */
    TASK_HAS_PIECE_HOME = 1 << 19,  /* see loop_note_theft */
    TASK_HAS_VIEWS = 1 << 20,       /* one covers a leaf only partly: see uses.h */
    TASK_HAS_TEMPORARIES = 1 << 21, /* see uses.h */
    TASK_COMBINES = 1 << 22,        /* see reduce/combine.h */
    TASK_HAS_MORE_PIECES = 1 << 27, /* see gears_piece_renew */
    TASK_HAS_CALLBACK = 1 << 28,    /* see task_callback */

    /* For commuting updates: see data/exclusion.h. */
    TASK_NEEDS_EXCLUSION = 1 << 23,
    TASK_HAS_EXCLUSION = 1 << 24,

    /* For GEARS_FASTEST. */
    TASK_HAS_TICKET = 1 << 29, /* it counts in the queue of its place until it completes */
    TASK_IS_TIMED = 1 << 30    /* its launch is sent alone, between two events */
};

/* A task with any other flag cannot take the fast path of run/worker.c, and takes the general path
 * of run/run.c. */
enum {
    TASK_FAST_PATH_FLAGS = TASK_IS_PIECE | TASK_IS_NODE | TASK_CARRIES_JOIN | TASK_IS_LOOP |
                           TASK_HAS_PRECEDENCE | TASK_HAS_PIECE_HOME | TASK_HAS_VIEWS
};

/* One block of memory holds the task, its frame, its uses (uses.h), its slots, its claims and its
 * waits for promises, in that order. One thread owns a task at a time. Other threads touch only
 * `unmet_claims` or `join_count`, and the scope's failure; but wait/stuck.c also uses the flags and
 * the link of a task that is stuck. */
struct task_record {
    gears_context context;
    gears_scope scope; /* of its children; its own failure is kept here too */
    gears_scope *parent;
    union {
        worker *runner;    /* while it runs; NULL on a thread that runs no user code */
        task_record *link; /* while it is in a list */
        /* While it waits for claims: the block of a task that its submitter will make soon after,
         * or NULL. It is only prefetched. */
        const char *prefetch_hint;
    };
    union {
        /* Its *sequence number*: its place in its scope, which ranks its failure. */
        uint64_t sequence;
        uint64_t fingerprint; /* in a graph's prototype, which never runs: for inspect/ */
    };
    gears_code *code; /* the segment that it was submitted with */
    /* Its children's dependency queues and the gears that it made, or NULL: see data/domain.h. */
    child_domain *domain;
    /* Only one of these counts is in use at a time, and it is back at 0 before the next is used. */
    union {
        _Atomic int32_t unmet_claims; /* until it is ready: its claims that are not granted yet */
        /* Once it is ready: each child that completes subtracts 1, and a join adds `spawned`.
         * Whichever of them brings the count to 0 continues the task. So a spawn need not touch
         * this atomic. */
        _Atomic int32_t join_count;
        _Atomic int32_t pending_copies; /* while the engine has the task: its copies in flight */
    };
    int32_t spawned; /* children since the last join */
    uint32_t claim_count;
    uint32_t flags;
    alignas(FRAME_ALIGNMENT) char frame[];
};

_Static_assert(sizeof(task_record) == (size_t)2 * CACHE_LINE,
               "a larger header would slow every task");

/* Most tasks are of this size. A pool is faster where the size is a constant. */
enum {
    SMALL_TASK = sizeof(task_record) + SMALL_FRAME
};

/* Shows AddressSanitizer where the frame ends, in a block of that size with nothing after it. */
static inline void task_guard_frame(task_record *task, size_t frame_size) {
    ASAN_POISON_MEMORY_REGION(task->frame + frame_size,
                              SMALL_FRAME - lesser(frame_size, SMALL_FRAME));
}

/* The frame of a segment that returns STEP_HAND_OFF starts with a pointer to such a function. The
 * function is called after the segment has returned, and then owns the task. */
typedef void task_hand_off(task_record *task);

static inline task_record *task_of_context(gears_context *context) {
    return CONTAINER_OF(context, task_record, context);
}

static inline task_record *task_of_scope(gears_scope *scope) {
    return CONTAINER_OF(scope, task_record, scope);
}

static inline gears_runtime *task_runtime(const task_record *task) {
    return scope_runtime(&task->scope);
}

/* Whether it belongs to an outer scope. Unlike scope_is_outer, this does not touch a parent. */
static inline bool task_is_outer(const task_record *task) {
    return task->parent == &task->scope.outer->scope;
}

static inline claim *task_claims(const task_record *task) {
    return (claim *)(void *)(task->context.slots + task->context.slot_count);
}

/* The header has no room for it, so it lies just before the slots. A graph's nodes and a loop's
 * pieces borrow their slots, and so get the precedence too. */
static inline uint64_t *task_precedence(const task_record *task) {
    return (uint64_t *)(void *)task->context.slots - 1;
}

static inline uint64_t task_precedence_or_zero(const task_record *task) {
    return task->flags & TASK_HAS_PRECEDENCE ? *task_precedence(task) : 0;
}

typedef struct {
    gears_outcome_callback *call;
    void *user;
} outcome_callback;

/* It follows the frame, so it can be found only outside a sub-chain. */
static inline outcome_callback *task_callback(task_record *task) {
    GEARS_ASSERT((task->flags & TASK_HAS_CALLBACK) && task->context.frame == task->frame);
    return (void *)(task->frame + round_up(task->context.frame_size, alignof(outcome_callback)));
}

/* For the owner of a task that may have children running: wait/stuck.c reads the flags of their
 * ancestors. Relaxed: it looks only at flags that do not change meanwhile. */
static inline void task_add_flag(task_record *task, uint32_t flag) {
    __atomic_store_n(&task->flags, task->flags | flag, __ATOMIC_RELAXED);
}

/* See place/planner.h. */
static inline void task_give_ticket(task_record *task, bool is_timed) {
    task->flags |= TASK_HAS_TICKET | (is_timed ? TASK_IS_TIMED : 0);
}

static inline void task_drop_ticket(task_record *task) {
    task->flags &= ~(uint32_t)(TASK_HAS_TICKET | TASK_IS_TIMED);
}

/* Tasks in first-in first-out order, through their links. Zero is an empty list. */
typedef struct {
    task_record *first;
    task_record *last;
} task_list;

static inline void task_list_append(task_list *list, task_record *task) {
    task->link = NULL;
    *(list->first ? &list->last->link : &list->first) = task;
    list->last = task;
}

static inline task_record *task_list_take(task_list *list) {
    task_record *task = list->first;
    if (task) {
        list->first = task->link;
    }
    return task;
}

/* A stack of tasks, through their links. To push NULL does nothing, and returns false. */
static inline bool task_push(task_record **stack, task_record *task) {
    if (task) {
        task->link = *stack;
        *stack = task;
    }
    return task != NULL;
}

static inline task_record *task_pop(task_record **stack) {
    task_record *task = *stack;
    *stack = task->link;
    return task;
}

/* Subtracts 1 from `unmet_claims` or `join_count`, and returns whether that brought it to 0. Each
 * caller's release publishes its work to the acquire of the last caller. */
static inline bool count_down_shared(_Atomic int32_t *count) {
    return atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) == 1;
}

/* The same for a count that is often 1. Nobody else touches it then, so a plain store will do. But
 * to look first costs a second cache miss if other cores are counting too. */
static inline bool count_down(_Atomic int32_t *count) {
    if (atomic_load_explicit(count, memory_order_acquire) == 1) {
        atomic_store_explicit(count, 0, memory_order_relaxed);
        return true;
    }
    return count_down_shared(count);
}

/* For a running task whose `spawned` is at its limit: takes the children that have completed off
 * both counts. The acquire takes in their work, as the one in a join does. */
static inline void task_forget_completed(task_record *task) {
    task->spawned += atomic_exchange_explicit(&task->join_count, 0, memory_order_acq_rel);
}

/* Meets one of a task's dependencies, and pushes the task on `ready` if that was its last. */
static inline void task_unblock(task_record *task, task_record **ready) {
    if (count_down(&task->unmet_claims)) {
        task_push(ready, task);
    }
}

#endif
