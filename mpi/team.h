/* A distributed scope as one rank holds it. It is for the thread that opened it; others only cancel
 * `tasks`, and count down `retired_bytes`.
 *
 * Every rank folds each call into a *fingerprint*. The calls come in *epochs*, and at the end of
 * each the ranks compare theirs in a *round*, whose result they look at an epoch later. A rank
 * waits without limit only for a round, or for tasks whose calls have passed one. So whatever the
 * ranks have submitted, none waits for a message that will not come. */
#ifndef GEARS_MPI_TEAM_H
#define GEARS_MPI_TEAM_H

#include "base/error.h"
#include "base/hash.h"
#include "mpi/post.h"
#include "task/data/gear.h"
#include "task/host/distributed.h"

enum {
    VERDICT_TEXT = 1024
};

typedef struct {
    bool is_behind; /* it has more pending tasks than it should, though it has waited a while */
    bool is_active; /* a task or a transfer runs, or a task has ended since it last looked */
} team_pace;

/* What a rank sees in a wait: see wait.c. */
typedef struct {
    bool waits;
    bool has_moved;            /* or may have, since it last looked */
    int64_t unmatched_letters; /* sent, less received */
} team_outlook;

/* What the ranks agree on in one round: the least and the most of each pair, whether each flag is
 * set on any, the sum of their letters, and the error of the least `order`. */
typedef struct {
    uint64_t fingerprints[2];
    uint64_t calls[2];
    team_pace pace;
    team_outlook outlook;
    uint64_t order; /* UINT64_MAX if there is no error */
    int32_t rank;
    int32_t status;
    char text[VERDICT_TEXT];
} verdict;

static inline verdict no_error(void) {
    return (verdict){.order = UINT64_MAX};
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
    gears_scope *couriers; /* they are apart, since they are never cancelled */
    verdict outcome;       /* this rank's, since the last wait */

    /* The first two are the same on every rank. */
    uint64_t epoch_start;           /* the count of calls */
    uint64_t freed_bytes;           /* of the gears that this epoch has forgotten or destroyed */
    _Atomic uint64_t retired_bytes; /* here, of those that tasks still hold; it publishes nothing */
    uint64_t seen_finished;         /* tasks and couriers */
    team_pace pace;

    MPI_Datatype verdict_type;
    MPI_Op merge_verdicts;
    parcel round; /* the reduction of `agreed`, while `is_agreeing` */
    bool is_agreeing;
    verdict agreed;
    verdict breakage; /* its status is GEARS_OK until the scope is broken */

    uint64_t gear_count;
    list_link gears;
    list_link stale; /* those whose copy here is out of date */
    post office;
} team;

/* The handle that a user has is `handle`. It has the shape, and is in no order. */
typedef struct {
    gears_gear handle;
    team *team;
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
} shared_gear;

typedef enum {
    CALL_CREATE = 1,
    CALL_SUBMIT,
    CALL_ACQUIRE,
    CALL_FORGET,
    CALL_DESTROY,
    CALL_WAIT,
    CALL_CLOSE
} call_kind;

static inline void team_note(team *self, uint64_t fact) {
    self->fingerprint = hash_mix(self->fingerprint ^ fact);
}

static inline team *team_of(gears_scope *scope) {
    return CONTAINER_OF(scope, team, outer.scope);
}

static inline uint64_t team_finished(const team *self) {
    return atomic_load(&self->tasks->outer->finished) +
           atomic_load(&self->couriers->outer->finished);
}

/* ---- scope.c */

/* Refuses a call on any other scope, from another thread, or on a scope that is broken. */
int gears_team_check(gears_scope *scope, const char *call);

/* ---- verdict.c: every rank calls these. An error from a comparison breaks the scope. */

void gears_verdicts_open(team *self);
void gears_verdicts_close(team *self);

/* Keeps this thread's error text, unless an earlier error is there. */
void gears_verdict_note(const team *self, verdict *into, int status, uint64_t order);

/* Blocks for the comparison that is under way, if there is one. */
int gears_team_confirm(team *self);

/* Does that, and begins the next. `status` is an error that only this rank knows of, or GEARS_OK.
 */
int gears_team_compare(team *self, int status);

/* Blocks until the ranks have compared all their calls so far. */
int gears_team_agree(team *self, int status);

/* Right after that: blocks for a round that breaks nothing. The second then returns its error. */
void gears_team_share(team *self, const verdict *own);
int gears_team_shared_error(const team *self);

/* ---- wait.c: every rank calls these. */

/* Blocks for about so long at most, and returns whether this rank has what it waits for. */
typedef bool team_attempt(team *self, void *subject, int64_t timeout_ms);

/* Once the ranks have agreed: repeats the attempt until it has succeeded on all, and returns the
 * earliest error that any has noted in `own`. A stall cancels the tasks, and returns its report. */
int gears_team_await(team *self, team_attempt *attempt, void *subject, verdict *own);

/* Agrees, and then blocks until all the ranks' tasks have ended. Returns the earliest failure on
 * any. */
int gears_team_finish(team *self, call_kind kind);

/* For a broken scope: blocks until this rank's tasks have ended. */
void gears_team_drain(team *self);

/* ---- epoch.c */

/* Counts a call that every rank has accepted, whose part on this rank gave `status`. An error
 * breaks the scope. It returns the scope's status, and may block. */
int gears_team_end_call(team *self, int status);

/* ---- shared.c */

int gears_shared_find(team *self, const gears_gear *handle, shared_gear **found);

/* Sees that the gear has memory on this rank. */
int gears_shared_place(shared_gear *gear);

/* These two free memory once the tasks on it have ended. The second frees the handle too. */
int gears_shared_drop_copy(shared_gear *gear);
int gears_shared_destroy(shared_gear *gear);

/* ---- flow.c: every rank calls these, and does its part. */

/* Sees that `rank` has the latest contents. */
int gears_flow_fetch(shared_gear *gear, int rank);

/* A task on `rank` has written the gear: the owner gets the result, and other copies are stale. */
int gears_flow_written(shared_gear *gear, int rank);

void gears_flow_invalidate(shared_gear *gear);

/* ---- submit.c, acquire.c: for the scope's relay. */

int gears_team_submit(gears_scope *scope, const gears_task *task);
int gears_team_acquire(gears_scope *scope, gears_access access, int64_t timeout_ms,
                       gears_gear **gear);
int gears_team_release(gears_scope *scope, gears_gear *gear);
int gears_team_destroy(gears_scope *scope, gears_gear *gear);

/* Ends an acquisition. */
void gears_shared_release(shared_gear *gear);

static inline int team_refuse_timeout(const char *call) {
    return REFUSE(GEARS_ERROR_INVALID,
                  "%s is for all the ranks together, and takes only GEARS_FOREVER", call);
}

#endif
