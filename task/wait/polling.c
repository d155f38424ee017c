/* For how long an outside thread polls: see polling.h. */
#include "task/wait/polling.h"

#include "task/idle/poll.h"

enum {
    SHORT_POLL_NS = 64000 /* about what it costs to sleep and be woken */
};

static _Thread_local poller own_poller;

/* Polling pays if the last wait was short, and a short kernel too is over sooner than a thread is
 * put to sleep and woken. It goes on for longer if the waiter could stand in for a worker, or if a
 * GPU has work, since that may be idle from the end of the wait until the waiter submits more. */
static bool is_worth_polling(const wait_poll *poll) {
    int64_t waited_ns = poll->now - poll->start_ns;
    bool is_on_gpu = gpu_may_have_work(poll->runtime);
    if ((poll->may_run_tasks || is_on_gpu) && poll->last_wait_ns < LONG_POLL_NS) {
        return waited_ns < LONG_POLL_NS;
    }
    return waited_ns < SHORT_POLL_NS &&
           (poll->last_wait_ns < 2 * (int64_t)SHORT_POLL_NS || is_on_gpu);
}

void gears_poll_begin(wait_poll *poll) {
    backoff_end(&poll->runtime->sched.backoff);
    poll->now = poll->start_ns;
    poller_start(&own_poller, poll->now);
}

bool gears_poll_pause(wait_poll *poll) {
    if (poller_is_crowded(&own_poller, poll->now) || !is_worth_polling(poll)) {
        return false;
    }
    poll->now = poller_pause(&own_poller, poll->now);
    return true;
}
