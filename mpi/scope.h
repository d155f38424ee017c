/* A distributed scope as one rank holds it. It is for the thread that opened it; others only cancel
 * `tasks`, and count down `retired_bytes`.
 *
 * Every rank folds each call into a *fingerprint*. The calls come in *epochs*, and at the end of
 * each the ranks compare theirs in a *round*, whose result they look at an epoch later. A rank
 * waits without limit only for a round, or for tasks whose calls have passed one. So whatever the
 * ranks have submitted, none waits for a message that will not come. */
#ifndef GEARS_MPI_SCOPE_H
#define GEARS_MPI_SCOPE_H

#include "base/error.h"
#include "base/hash.h"
#include "mpi/transport.h"
#include "task/data/gear.h"
#include "task/host/distributed.h"

enum {
    ROUND_TEXT_SIZE = 1024
};

typedef struct {
    bool is_behind; /* it has more pending tasks than it should, though it has waited a while */
    bool is_active; /* a task or a transfer runs, or a task has ended since it last looked */
} rank_load;

/* What a rank sees in a wait: see wait.c. */
typedef struct {
    bool waits;
    bool has_moved;             /* or may have, since it last looked */
    int64_t unmatched_messages; /* sent, less received */
} rank_wait;

/* What the ranks agree on in one round: the least and the most of each pair, whether each flag is
 * set on any, the sum of their letters, and the error of the least `order`. */
typedef struct {
    uint64_t fingerprints[2];
    uint64_t calls[2];
    rank_load load;
    rank_wait waiting;
    uint64_t order; /* UINT64_MAX if there is no error */
    int32_t rank;
    int32_t status;
    char text[ROUND_TEXT_SIZE];
} round_value;

static inline round_value no_error(void) {
    return (round_value){.order = UINT64_MAX};
}

typedef struct {
    outer_scope outer;
    gear_root *root; /* of every handle, for the messages of a scope that refuses one */
    pthread_t thread;
    int rank;
    int ranks;
    gears_mpi_info counts;

    uint64_t fingerprint;
    uint64_t calls;
    gears_scope *tasks;
    gears_scope *transfers; /* they are apart, since they are never cancelled */
    round_value outcome;    /* this rank's, since the last wait */

    /* The first two are the same on every rank. */
    uint64_t epoch_start;           /* the count of calls */
    uint64_t freed_bytes;           /* of the gears that this epoch has forgotten or destroyed */
    _Atomic uint64_t retired_bytes; /* here, of those that tasks still hold; it publishes nothing */
    uint64_t seen_finished;         /* tasks and couriers */
    rank_load load;

    MPI_Datatype round_type;
    MPI_Op round_op;
    transport_request round; /* the reduction of `agreed`, while `is_agreeing` */
    bool is_round_open;
    round_value agreed;
    round_value broken; /* its status is GEARS_OK until the scope is broken */

    uint64_t gear_count;
    list_link gears;
    list_link stale; /* those whose copy here is out of date */
    mpi_transport transport;
} dist_scope;

/* The handle that a user has is `handle`. It has the shape, and is in no order. */
typedef struct {
    gears_gear handle;
    dist_scope *scope;
    list_link link;
    list_link stale_link;
    uint64_t number;
    uint64_t last_write; /* the number of that call */
    gears_gear *local;   /* the owner's gear, or a copy; NULL until this rank needs one */
    uint8_t *holders;    /* on the owner: a bit for each rank that has a valid copy; NULL if none */
    int owner;
    bool is_valid; /* elsewhere: the copy has the latest contents */
    unsigned acquired_mode;
    char name[];
} dist_gear;

typedef enum {
    CALL_CREATE = 1,
    CALL_SUBMIT,
    CALL_ACQUIRE,
    CALL_FORGET,
    CALL_DESTROY,
    CALL_WAIT,
    CALL_CLOSE
} call_kind;

static inline void dist_fingerprint_add(dist_scope *self, uint64_t fact) {
    self->fingerprint = hash_mix(self->fingerprint ^ fact);
}

static inline dist_scope *dist_of(gears_scope *scope) {
    return CONTAINER_OF(scope, dist_scope, outer.scope);
}

static inline uint64_t dist_finished(const dist_scope *self) {
    return atomic_load(&self->tasks->outer->finished) +
           atomic_load(&self->transfers->outer->finished);
}

/* ---- scope.c */

/* Refuses a call on any other scope, from another thread, or on a scope that is broken. */
int gears_dist_check(gears_scope *scope, const char *call);

/* ---- verdict.c: every rank calls these. An error from a comparison breaks the scope. */

void gears_round_open(dist_scope *self);
void gears_round_close(dist_scope *self);

/* Keeps this thread's error text, unless an earlier error is there. */
void gears_round_keep_error(const dist_scope *self, round_value *into, int status, uint64_t order);

/* Blocks for the comparison that is under way, if there is one. */
int gears_round_confirm(dist_scope *self);

/* Does that, and begins the next. `status` is an error that only this rank knows of, or GEARS_OK.
 */
int gears_round_compare(dist_scope *self, int status);

/* Blocks until the ranks have compared all their calls so far. */
int gears_round_agree(dist_scope *self, int status);

/* Right after that: blocks for a round that breaks nothing. The second then returns its error. */
void gears_round_reduce(dist_scope *self, const round_value *own);
int gears_round_error(const dist_scope *self);

/* ---- wait.c: every rank calls these. */

/* Blocks for about so long at most, and returns whether this rank has what it waits for. */
typedef bool wait_attempt(dist_scope *self, void *subject, int64_t timeout_ms);

/* Once the ranks have agreed: repeats the attempt until it has succeeded on all, and returns the
 * earliest error that any has noted in `own`. A stall cancels the tasks, and returns its report. */
int gears_dist_await(dist_scope *self, wait_attempt *attempt, void *subject, round_value *own);

/* Agrees, and then blocks until all the ranks' tasks have ended. Returns the earliest failure on
 * any. */
int gears_dist_finish(dist_scope *self, call_kind kind);

/* For a broken scope: blocks until this rank's tasks have ended. */
void gears_dist_drain(dist_scope *self);

/* ---- epoch.c */

/* Counts a call that every rank has accepted, whose part on this rank gave `status`. An error
 * breaks the scope. It returns the scope's status, and may block. */
int gears_dist_end_call(dist_scope *self, int status);

/* ---- shared.c */

int gears_dist_gear_find(dist_scope *self, const gears_gear *handle, dist_gear **found);

/* Sees that the gear has memory on this rank. */
int gears_dist_gear_allocate(dist_gear *gear);

/* These two free memory once the tasks on it have ended. The second frees the handle too. */
int gears_copy_drop(dist_gear *gear);
int gears_dist_gear_destroy(dist_gear *gear);

/* ---- flow.c: every rank calls these, and does its part. */

/* Sees that `rank` has the latest contents. */
int gears_copy_fetch(dist_gear *gear, int rank);

/* A task on `rank` has written the gear: the owner gets the result, and other copies are stale. */
int gears_copy_write_back(dist_gear *gear, int rank);

void gears_copy_invalidate(dist_gear *gear);

/* ---- submit.c, acquire.c: for the scope's relay. */

int gears_dist_submit(gears_scope *scope, const gears_task *task);
int gears_dist_acquire(gears_scope *scope, gears_access access, int64_t timeout_ms,
                       gears_gear **gear);
int gears_dist_release(gears_scope *scope, gears_gear *gear);
int gears_dist_destroy(gears_scope *scope, gears_gear *gear);

/* Ends an acquisition. */
void gears_dist_gear_release(dist_gear *gear);

static inline int dist_refuse_timeout(const char *call) {
    return REFUSE(GEARS_ERROR_INVALID,
                  "%s is for all the ranks together, and takes only GEARS_FOREVER", call);
}

#endif
