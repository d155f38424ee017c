/* Handing a loop's pieces to the workers, and waiting for them.
 *
 * A *share* is the pieces that are meant for one worker. The shares are dealt (sched/deal.h), so a
 * loop reaches all the workers at once, and each gets the same range as in the last loop of that
 * length. If another loop's deal is in the way, they are spawned as any children are. */
#ifndef GEARS_TASK_LOOP_SHARES_H
#define GEARS_TASK_LOOP_SHARES_H

#include "task/sched/deal.h"

enum {
    LONG_SHARE_NS = 40000 /* see worker_end_share */
};

/* For a loop that is running, and must join next. Returns false, with nothing done, if there is
 * only one share or another deal is in the way. */
bool gears_shares_deal(task_record *loop, const loop_plan *plan, int64_t now);

/* Queues the shares as children of the running loop. After an error, some may be queued. */
int gears_shares_spawn(task_record *loop, const loop_plan *plan);

/* Takes the share that was dealt to `owner`, and returns its task; or NULL. With no memory for the
 * task the loop fails, and is itself returned if it has waited only for this share. */
task_record *gears_share_take(worker *self, worker *owner);

/* The same, with the test inline, for a worker that polls. */
static inline task_record *worker_take_share(worker *self, worker *owner) {
    return deal_has_share_for(owner) ? gears_share_take(self, owner) : NULL;
}

/* For a worker that is about to join a loop. Returns a share that it should run first: its own, or
 * one whose worker is late. Otherwise it waits briefly for the others, and returns NULL. */
task_record *gears_shares_await(worker *self, task_record *loop);

/* For a worker that has run out of tasks. After a long share it steals at once, since the other
 * workers may be far behind, and a theft then saves more than moving a piece's data costs. */
static inline void worker_end_share(worker *self, int64_t now) {
    if (self->share_began_ns && now - self->share_began_ns >= LONG_SHARE_NS) {
        self->patience_ns = 0;
    }
    self->share_began_ns = 0;
}

#endif
