/* A distributed scope as one rank holds it: a proxy scope (task/proxy.h) on which every rank makes
 * the same calls. Only the thread that opened it uses it, but for the members that say
 * otherwise; and any thread may cancel `tasks`.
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
#include "mpi/transport/transport.h"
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

/* What the owner of a root tells the others before its first cut: see cut.c. */
typedef struct {
    bool has_contents;
    bool is_borrowed;
} gear_origin;

/* One rank's input to a round, and the round's result: the least and the greatest of each pair,
 * whether each flag is set on any rank, the sum of the unmatched messages, and the error of the
 * least `order` and `position`. It also serves to keep an error by itself. */
typedef struct {
    uint64_t fingerprints[2];
    uint64_t calls[2];
    rank_load load;
    rank_wait waiting;
    gear_origin origin;
    uint64_t order;    /* UINT64_MAX if there is no error */
    uint64_t position; /* of the task that failed, within a replay; otherwise 0 */
    int32_t rank;
    int32_t status;
    char text[ROUND_TEXT_SIZE];
} round_value;

static inline round_value no_error(void) {
    return (round_value){.order = UINT64_MAX};
}

typedef struct dist_scope dist_scope;
typedef struct dist_recording dist_recording;

/* See walk.h. */
typedef struct {
    dist_scope *scope;
    dist_recording *recording; /* NULL for the scope's own walk */
    list_link reductions;      /* that are open, earliest first */
} dist_walk;

static inline void walk_init(dist_walk *walk, dist_scope *scope, dist_recording *recording) {
    walk->scope = scope;
    walk->recording = recording;
    list_init(&walk->reductions);
}

/* As in gears_mpi_info. */
typedef struct {
    uint64_t tasks;
    uint64_t sends;
    uint64_t receives;
    uint64_t bytes_sent;
} dist_counts;

static inline void counts_add(dist_counts *sum, const dist_counts *more) {
    sum->tasks += more->tasks;
    sum->sends += more->sends;
    sum->receives += more->receives;
    sum->bytes_sent += more->bytes_sent;
}

struct dist_scope {
    outer_scope outer; /* first, since a handle's domain is taken for it */
    /* One until it is closed, and one for each of its graphs. A closed scope counts as broken. */
    atomic_size_t references;
    gear_root *root; /* of every handle, so that another scope can word its refusal of one */
    pthread_t thread;
    int rank;
    int ranks;
    dist_counts counts;
    uint64_t bytes_held;

    /* Workers write these two, under their locks. */
    struct {
        spin_lock lock;
        dist_counts counts;
    } looped; /* in the rounds of loops */
    struct {
        spin_lock lock;
        uint64_t call; /* UINT64_MAX if there is none */
        uint64_t position;
    } replay_failure; /* the earliest since the last wait */

    uint64_t fingerprint;
    uint64_t calls;
    gears_scope *tasks;
    gears_scope *transfers; /* apart from `tasks`, since transfer tasks are never cancelled */
    round_value outcome;    /* this rank's earliest failure since the last wait */

    /* For epoch.c. The first three are the same on every rank. */
    uint64_t epoch_calls;           /* with the tasks that it has replayed */
    uint64_t largest_replay;        /* of this epoch, in tasks */
    uint64_t freed_bytes;           /* of the gears that this epoch has forgotten or destroyed */
    _Atomic uint64_t retired_bytes; /* freed, but still held by tasks, which count it down */
    uint64_t seen_finished;         /* dist_finished at the last sample */
    rank_load load;

    MPI_Datatype round_type;
    MPI_Op round_op;
    transport_request round; /* the reduction of `agreed`, while `is_round_open` */
    bool is_round_open;
    round_value agreed;
    round_value broken; /* the cause; its status is GEARS_OK until the scope is broken */

    /* These are the same on every rank. */
    dist_walk walk;
    uint64_t gear_count;
    uint64_t recording_count;
    uint64_t transfer_count;
    uint64_t ended_count; /* grows when a gear ends, or is cut */
    uint64_t version;     /* grows with any change that a replay must look at; it is never 0 */

    uint64_t last_mark; /* that was given to gears: see submit.c */
    list_link gears;    /* the roots */
    list_link stale;    /* those of other ranks, not cut, of which this rank's copy is not valid */
    mpi_transport transport;
};

typedef enum {
    CALL_CREATE = 1,
    CALL_SUBMIT,
    CALL_ACQUIRE,
    CALL_FORGET,
    CALL_DESTROY,
    CALL_WAIT,
    CALL_CLOSE,
    CALL_CUT,
    CALL_VIEW,
    CALL_RECORD,
    CALL_END_RECORDING,
    CALL_REPLAY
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

/* Drops a reference. */
void gears_dist_scope_drop(dist_scope *self);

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

/* Before the end of a call that replays so many tasks. */
void gears_epoch_weigh(dist_scope *self, uint64_t tasks);

/* ---- The calls of the proxy scope. */

int gears_dist_submit(gears_scope *scope, const gears_task *task);
int gears_dist_acquire(gears_scope *scope, gears_access access, int64_t timeout_ms,
                       gears_gear **gear);
int gears_dist_release(gears_scope *scope, gears_gear *gear);
int gears_dist_destroy(gears_scope *scope, gears_gear *gear);
int gears_dist_view(gears_scope *scope, gears_gear *array, const gears_region *region,
                    gears_gear **view);
int gears_dist_record(gears_scope *scope, gears_graph *graph, const gears_task *task);
int gears_dist_end_recording(gears_scope *scope, gears_graph *graph);
int gears_dist_replay(gears_scope *scope, gears_graph *graph);
int gears_dist_replay_while(gears_scope *scope, gears_graph *graph, gears_gear *goes_on,
                            uint64_t most);

/* In acquire.c: releases every gear that is acquired. */
void gears_dist_release_all(dist_scope *self);

static inline int dist_refuse_timeout(const char *call) {
    return REFUSE(GEARS_ERROR_INVALID,
                  "%s is for all the ranks together, and takes only GEARS_FOREVER", call);
}

#endif
