/* Waits for all the ranks' tasks, and detects a stall.
 *
 * A rank cannot detect a stall by itself, since a message may yet come. So each waits a while and
 * samples its state, and the ranks combine their samples in a round. This is Mattern's four-counter
 * method ("Algorithms for distributed termination detection", 1987). A round ends on no rank before
 * all have sampled, so one moment lies between every rank's last two samples. If each rank was
 * stuck from one sample to the next, and the ranks have received as many messages as they have
 * sent, then nothing was under way at that moment. */
#include "mpi/walk.h"

enum {
    PATIENCE_MS = 250
};

/* A cancellation's error ranks after every failure, and before the skips that it has caused on
 * other ranks. */
#define CANCELLED_ORDER (RANK_SKIPPED - 1)

/* ---- Sampling. */

/* `events` only grows, and must grow if a rank that was stuck has been woken and is stuck again.
 * Within a replay no task of the scope ends, so every kind of message counts. */
typedef struct {
    bool is_stuck;
    uint64_t events;
    int64_t unmatched_messages;
} rank_state;

/* The MPI lock keeps the transport still. Each request that is open and not in flight is in the
 * match table, with its transfer task parked on a token. Any further token is the user's, or
 * belongs to a transfer task whose request is still queued, or has just finished. */
static rank_state sample_state(dist_scope *self) {
    const mpi_transport *transport = &self->transport;
    gears_mpi_lock();
    rank_state seen = {.unmatched_messages = -(int64_t)transport->messages_received};
    seen.is_stuck = !transport->in_flight &&
                    gears_runtime_cannot_progress(self->outer.runtime, transport->open_count);
    seen.events = transport->messages_received + transport->replies_received + dist_finished(self) +
                  atomic_load(&self->outer.runtime->system_scope->finished);
    for (int rank = 0; rank < self->ranks; rank++) {
        seen.unmatched_messages += (int64_t)transport->messages_sent[rank];
    }
    gears_mpi_unlock();
    return seen;
}

/* ---- Waiting. */

/* Returns false at a stall. Either way, `agreed` then has the earliest of the ranks' errors. */
static bool wait_together(dist_scope *self, wait_attempt *attempt, void *subject,
                          round_value *own) {
    const rank_wait *agreed = &self->agreed.waiting;
    rank_state before = {0};
    do {
        bool waits = !attempt(self, subject, PATIENCE_MS);
        rank_state now = sample_state(self);
        bool is_unchanged = before.is_stuck && now.is_stuck && before.events == now.events;
        own->waiting = (rank_wait){waits, !is_unchanged, now.unmatched_messages};
        gears_round_reduce(self, own);
        before = now;
    } while (agreed->waits && (agreed->has_moved || agreed->unmatched_messages != 0));
    return !agreed->waits;
}

/* A transfer task's failure is dropped, since its cause has failed some task too, or will skip one.
 * But a finding of the check, whose order is 0, must not be lost. */
static void collect_outcome(dist_scope *self, gears_scope *scope) {
    uint64_t order = 0;
    int status = gears_wait_ranked(scope, &order);
    if (order & RANK_CANCELLED) {
        order = CANCELLED_ORDER;
    }
    if (status != GEARS_OK && (scope != self->transfers || order == 0)) {
        gears_round_keep_error(self, &self->outcome, status, order);
    }
}

/* No task is pending, so no lock is needed. */
static void collect_position(dist_scope *self) {
    if (self->outcome.order == self->replay_failure.call) {
        self->outcome.position = self->replay_failure.position;
    }
    self->replay_failure.call = UINT64_MAX;
}

static bool try_to_drain(dist_scope *self, void *subject, int64_t timeout_ms) {
    (void)subject;
    if (!gears_scope_await_room(self->transfers->outer, 0, timeout_ms) ||
        !gears_scope_await_room(self->tasks->outer, 0, timeout_ms)) {
        return false;
    }
    collect_outcome(self, self->transfers);
    collect_outcome(self, self->tasks);
    collect_position(self);
    self->load.is_behind = false;
    return true;
}

void gears_dist_drain(dist_scope *self) {
    while (!try_to_drain(self, NULL, PATIENCE_MS)) {
    }
}

/* Messages follow the order of the calls, so only a promise can close a cycle. The report comes
 * from a rank that waits for a promise. Cancelling ends all such waits, so the wait that follows
 * cannot stall. As on any scope, a failure is kept for the next wait, but what the cancellation has
 * caused is not. */
static int cancel_stalled(dist_scope *self) {
    round_value stall = no_error();
    uint64_t order = gears_scope_awaits_promise(self->tasks->outer) ? 0 : 1;
    gears_round_keep_error(self, &stall, gears_scope_refuse_stall(self->tasks->outer), order);
    gears_cancel(self->tasks);
    wait_together(self, try_to_drain, NULL, &stall);
    if (self->outcome.order >= CANCELLED_ORDER) {
        self->outcome = no_error();
    }
    return gears_round_error(self);
}

int gears_dist_await(dist_scope *self, wait_attempt *attempt, void *subject, round_value *own) {
    return wait_together(self, attempt, subject, own) ? gears_round_error(self)
                                                      : cancel_stalled(self);
}

/* What a wait submits. A close also brings borrowed gears home. */
static int submit_last(dist_scope *self, call_kind kind) {
    int status = gears_reductions_close_walk(&self->walk, NULL);
    if (kind == CALL_CLOSE) {
        LIST_EACH (link, &self->gears) {
            dist_gear *root = CONTAINER_OF(link, dist_gear, link);
            status = status == GEARS_OK ? gears_cut_give_back(root) : status;
        }
    }
    LIST_EACH (link, &self->stale) {
        dist_gear *root = CONTAINER_OF(link, dist_gear, stale_link);
        status = status == GEARS_OK ? gears_local_free_copy(root) : status;
    }
    return status;
}

int gears_dist_finish(dist_scope *self, call_kind kind) {
    dist_fingerprint_add(self, kind);
    int status = gears_round_agree(self, submit_last(self, kind));
    if (status != GEARS_OK) {
        return status;
    }
    status = gears_dist_await(self, try_to_drain, NULL, &self->outcome);
    if (status != GEARS_ERROR_STALLED) {
        self->outcome = no_error();
    }
    return status;
}
