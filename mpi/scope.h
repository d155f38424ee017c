/* A distributed scope as one rank holds it: a proxy scope (task/proxy.h) on which every rank makes
 * the same calls. Only the thread that opened it uses it; other threads only cancel `tasks`, and
 * count down `retired_bytes`.
 *
 * Every rank hashes each call into a *fingerprint*. A *round* is one all-reduce over the ranks. The
 * calls come in *epochs*, and at the end of each the ranks compare their fingerprints in a round,
 * whose result they read an epoch later. A rank waits without limit only for a round, or for tasks
 * whose calls a round has compared. So whatever the ranks have submitted, none waits for a message
 * that will not come.
 *
 * If the fingerprints differ, or one rank alone fails a call, the scope is *broken*, and can only
 * be closed. */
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

/* What a rank tells the others for backpressure: see epoch.c. */
typedef struct {
    bool is_behind; /* it has too many pending tasks, though it has waited a while */
    bool is_active; /* a task or a transfer runs, or one has ended since the last sample */
} rank_load;

/* What a rank tells the others during a wait: see wait.c. */
typedef struct {
    bool waits;
    bool has_moved;             /* or may have, since its last sample */
    int64_t unmatched_messages; /* sent, less received */
} rank_wait;

/* One rank's input to a round, and the round's result: the least and the greatest of each pair,
 * whether each flag is set on any rank, the sum of the unmatched messages, and the error of the
 * least `order`. It also serves to keep an error by itself. */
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
    gear_root *root; /* of every handle, so that another scope can word its refusal of one */
    pthread_t thread;
    int rank;
    int ranks;
    gears_mpi_info counts;

    uint64_t fingerprint;
    uint64_t calls;
    gears_scope *tasks;
    gears_scope *transfers; /* apart from `tasks`, since transfer tasks are never cancelled */
    round_value outcome;    /* this rank's earliest failure since the last wait */

    /* For epoch.c. The first two are the same on every rank. */
    uint64_t epoch_start;           /* `calls` when the epoch began */
    uint64_t freed_bytes;           /* of the gears that this epoch has forgotten or destroyed */
    _Atomic uint64_t retired_bytes; /* freed here, but still held by tasks; it publishes nothing */
    uint64_t seen_finished;         /* dist_finished at the last sample */
    rank_load load;

    MPI_Datatype round_type;
    MPI_Op round_op;
    transport_request round; /* the reduction of `agreed`, while `is_round_open` */
    bool is_round_open;
    round_value agreed;
    round_value broken; /* the cause; its status is GEARS_OK until the scope is broken */

    uint64_t gear_count;
    list_link gears;
    list_link stale; /* the gears whose copy on this rank is out of date */
    mpi_transport transport;
} dist_scope;

/* A gear of a distributed scope, as every rank knows it. The user has a pointer to `handle`, which
 * gives the shape but is never claimed: tasks claim `local`. */
typedef struct {
    gears_gear handle;
    dist_scope *scope;
    list_link link;
    list_link stale_link;
    uint64_t number;
    uint64_t last_write; /* the number of the call that last wrote it */
    gears_gear *local;   /* the owner's gear, or a copy; NULL until this rank needs it */
    uint8_t *holders;    /* on the owner: a bit for each rank with a valid copy, or NULL */
    int owner;
    bool is_valid; /* on other ranks: the copy has the latest contents */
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

/* Refuses a call on any other kind of scope, from another thread, or on a scope that is broken. */
int gears_dist_check(gears_scope *scope, const char *call);

/* ---- round.c. Every rank calls these. An error from a comparison breaks the scope. */

void gears_round_open(dist_scope *self);
void gears_round_close(dist_scope *self);

/* Keeps this thread's error text in `into`, unless an error of no greater `order` is there. */
void gears_round_keep_error(const dist_scope *self, round_value *into, int status, uint64_t order);

/* Blocks for the comparison that is under way, if there is one, and returns its error. */
int gears_round_confirm(dist_scope *self);

/* Confirms the last comparison, and begins the next. `status` is an error that only this rank knows
 * of, or GEARS_OK. */
int gears_round_compare(dist_scope *self, int status);

/* Blocks until the ranks have compared all their calls so far. */
int gears_round_agree(dist_scope *self, int status);

/* Right after gears_round_agree: blocks for a round that never breaks the scope. gears_round_error
 * then returns the round's error. */
void gears_round_reduce(dist_scope *self, const round_value *own);
int gears_round_error(const dist_scope *self);

/* ---- wait.c. Every rank calls these. */

/* Blocks for about `timeout_ms` at most, and returns whether this rank has what it waits for. */
typedef bool wait_attempt(dist_scope *self, void *subject, int64_t timeout_ms);

/* After gears_round_agree: repeats the attempt until it has succeeded on all ranks, and returns the
 * earliest error that any has kept in `own`. At a stall it cancels the tasks, and returns the
 * stall's report. */
int gears_dist_await(dist_scope *self, wait_attempt *attempt, void *subject, round_value *own);

/* Compares the calls, and then blocks until all the ranks' tasks have ended. Returns the earliest
 * failure on any rank. */
int gears_dist_finish(dist_scope *self, call_kind kind);

/* For a broken scope: blocks until this rank's tasks have ended. */
void gears_dist_drain(dist_scope *self);

/* ---- epoch.c */

/* Counts a call that every rank has accepted, and whose part on this rank gave `status`. An error
 * breaks the scope. Returns the scope's status, and may block at the end of an epoch. */
int gears_dist_end_call(dist_scope *self, int status);

/* ---- gear.c */

int gears_dist_gear_find(dist_scope *self, const gears_gear *handle, dist_gear **found);

/* Gives the gear memory on this rank, unless it has some. */
int gears_dist_gear_allocate(dist_gear *gear);

/* Both free the gear's memory once the tasks on it have ended. The first spares the owner's, and
 * the second frees the handle too. */
int gears_copy_drop(dist_gear *gear);
int gears_dist_gear_destroy(dist_gear *gear);

/* ---- transfer.c. Every rank calls these, and does its own part. */

/* Sends the latest contents to `rank`, unless it has them. */
int gears_copy_fetch(dist_gear *gear, int rank);

/* A task on `rank` has written the gear: the owner gets the result, and other copies are stale. */
int gears_copy_write_back(dist_gear *gear, int rank);

void gears_copy_invalidate(dist_gear *gear);

/* ---- submit.c, acquire.c and gear.c: the calls of the proxy scope. */

int gears_dist_submit(gears_scope *scope, const gears_task *task);
int gears_dist_acquire(gears_scope *scope, gears_access access, int64_t timeout_ms,
                       gears_gear **gear);
int gears_dist_release(gears_scope *scope, gears_gear *gear);
int gears_dist_destroy(gears_scope *scope, gears_gear *gear);

/* Releases the gear, if it is acquired. */
void gears_dist_gear_release(dist_gear *gear);

static inline int dist_refuse_timeout(const char *call) {
    return REFUSE(GEARS_ERROR_INVALID,
                  "%s is for all the ranks together, and takes only GEARS_FOREVER", call);
}

#endif
