/* Backpressure: at the end of each epoch (see scope.h), bounds how far a rank's calls run ahead of
 * its tasks, but never so that the bound keeps those tasks from ending.
 *
 * A rank cannot tell by itself why its tasks are pending. They may wait, through other ranks, for a
 * long task, or for a promise that only a later call will keep. So the rank waits a while, and then
 * tells the others that it is behind. From then on all wait together, for as long as any is
 * active. */
#include "mpi/scope.h"

enum {
    CALLS_PER_RANK = 1024,
    /* A gear that is freed keeps its memory until its tasks have ended, so bytes end an epoch too.
     */
    EPOCH_BYTES = 128 << 20,
    FEWEST_PENDING_REPLAYS = 4,
    PATIENCE_MS = 100
};

/* Waits until tasks hold few enough bytes of freed gears, and returns whether that came in time. It
 * waits for one task after another, since any may be the last to hold such a gear. */
static bool await_freeing(dist_scope *self) {
    outer_scope *tasks = self->tasks->outer;
    bool has_moved = true;
    while (has_moved &&
           atomic_load(&self->retired_bytes) > greater(self->freed_bytes, EPOCH_BYTES)) {
        uint64_t pending = atomic_load(&tasks->submitted) - atomic_load(&tasks->finished);
        has_moved = pending > 0 && gears_scope_await_room(tasks, pending - 1, PATIENCE_MS);
    }
    return has_moved;
}

static bool has_rendezvous_in_flight(dist_scope *self) {
    gears_mpi_lock();
    bool moves_any = self->transport.rendezvous_count > 0;
    gears_mpi_unlock();
    return moves_any;
}

/* A replay is one pending task, and stands for this rank's share of many. */
static uint64_t allowed_pending(const dist_scope *self) {
    uint64_t allowed = self->outer.runtime->max_pending / 2;
    uint64_t share = self->largest_replay / (uint64_t)self->ranks;
    return share > 1 ? greater(allowed / share, lesser(allowed, FEWEST_PENDING_REPLAYS)) : allowed;
}

static void wait_a_while(dist_scope *self) {
    gears_runtime *runtime = self->outer.runtime;
    uint64_t allowed = allowed_pending(self);
    self->load.is_behind =
        !gears_scope_await_room(self->tasks->outer, allowed, PATIENCE_MS) ||
        !gears_scope_await_room(self->transfers->outer, runtime->max_pending / 2, PATIENCE_MS) ||
        !await_freeing(self);
    uint64_t finished = dist_finished(self);
    self->load.is_active = finished != self->seen_finished ||
                           !gears_runtime_is_quiescent(runtime) || has_rendezvous_in_flight(self);
    self->seen_finished = finished;
}

static int wait_together(dist_scope *self) {
    int status = GEARS_OK;
    do {
        wait_a_while(self);
        status = gears_round_agree(self, GEARS_OK);
    } while (status == GEARS_OK && self->agreed.load.is_behind && self->agreed.load.is_active);
    return status;
}

static int end_epoch(dist_scope *self) {
    int status = gears_round_confirm(self);
    if (status == GEARS_OK && self->agreed.load.is_behind) {
        status = wait_together(self);
    } else if (status == GEARS_OK) {
        wait_a_while(self);
        status = gears_round_compare(self, GEARS_OK);
    }
    self->epoch_calls = 0;
    self->largest_replay = 0;
    self->freed_bytes = 0;
    return status;
}

void gears_epoch_weigh(dist_scope *self, uint64_t tasks) {
    self->epoch_calls += tasks;
    self->largest_replay = greater(self->largest_replay, tasks);
}

int gears_dist_end_call(dist_scope *self, int status) {
    self->calls++;
    if (status != GEARS_OK) {
        return gears_round_agree(self, status);
    }
    bool is_due = ++self->epoch_calls >= (uint64_t)self->ranks * CALLS_PER_RANK ||
                  self->freed_bytes >= EPOCH_BYTES;
    return is_due ? end_epoch(self) : GEARS_OK;
}
