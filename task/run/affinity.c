/* Keeping the leaves' homes, and sending tasks there. See affinity.h.
 *
 * A leaf's home needs no lock: it is read and written only for a task that has been granted the
 * leaf to write. */
#include "task/run/affinity.h"

#include "base/clock.h"
#include "task/data/gear.h"
#include "task/sched/inbox.h"

enum {
    BYTES_MOVED_PER_NS = 8, /* from one core's cache to another's */
    LEAST_PATIENCE_NS = 4000,
    MOST_PATIENCE_NS = 50000,
    LARGE_LEAF = 16 << 10 /* moving so much costs more than sending a task does */
};

static int64_t patience_for(size_t bytes) {
    return (int64_t)lesser(LEAST_PATIENCE_NS + bytes / BYTES_MOVED_PER_NS, MOST_PATIENCE_NS);
}

/* Whether the task itself works on what it writes, on a worker. */
static bool has_affinity(const task_record *task) {
    return task->claim_count <= MOST_CLAIMS_AT_HOME && task->context.route == ROUTE_NORMAL &&
           !(task->flags & (TASK_IS_LOOP | TASK_ALWAYS));
}

void gears_affinity_note_writes(worker *self, const task_record *task) {
    if (!has_affinity(task)) {
        return;
    }
    size_t bytes_at_home = 0;
    bool is_at_home = false;
    const claim *end = task_claims(task) + task->claim_count;
    for (const claim *held = task_claims(task); held < end; held++) {
        if (!mode_writes_on_host(held->mode)) {
            continue;
        }
        gears_gear *leaf = held->queue->gear;
        if (leaf->home == self) {
            bytes_at_home += leaf->home_bytes;
            is_at_home = true;
        } else {
            leaf->home = self;
            leaf->home_bytes = gear_bytes(leaf);
        }
    }
    self->patience_ns = is_at_home ? patience_for(bytes_at_home) : 0;
}

/* The largest leaf that the task writes and that has a home, or NULL. */
static const gears_gear *deciding_leaf(const task_record *task) {
    const gears_gear *largest = NULL;
    const claim *end = task_claims(task) + task->claim_count;
    for (const claim *held = task_claims(task); held < end; held++) {
        const gears_gear *leaf = mode_writes_on_host(held->mode) ? held->queue->gear : NULL;
        if (leaf && leaf->home && (!largest || leaf->home_bytes > largest->home_bytes)) {
            largest = leaf;
        }
    }
    return largest;
}

static void send(worker *home, task_record *task, int64_t patience_ns) {
    task->link = NULL;
    gears_inbox_send(home, (task_list){task, task}, gears_clock_ns() + patience_ns);
}

/* For a small leaf, going home only gets the task to an idle worker sooner than a thief would come
 * for it. That is not worth an outside thread's time, nor is it wanted during a backoff. */
static bool is_worth_sending(worker *self, const gears_gear *leaf) {
    return leaf->home_bytes >= LARGE_LEAF ||
           (self && !backoff_is_on(&self->runtime->sched.backoff));
}

/* An outside thread's loop goes to the first worker. That is the one which a waiter may borrow, and
 * it spares the others a race for the task. */
static bool send_loop(worker *self, task_record *task) {
    worker *first = task_runtime(task)->workers;
    bool is_sent = !self && task->context.route == ROUTE_NORMAL && inbox_wants_share(&first->inbox);
    if (is_sent) {
        send(first, task, SHARE_PATIENCE_NS);
    }
    return is_sent;
}

bool gears_affinity_send_home(worker *self, task_record *task) {
    if (task_runtime(task)->worker_count == 1) {
        return false;
    }
    if (!has_affinity(task)) {
        return (task->flags & TASK_IS_LOOP) && send_loop(self, task);
    }
    const gears_gear *leaf = deciding_leaf(task);
    bool is_sent = leaf && leaf->home != self && is_worth_sending(self, leaf);
    if (is_sent) {
        send(leaf->home, task, patience_for(leaf->home_bytes));
    }
    return is_sent;
}

task_record *gears_affinity_send_all_home(worker *self, task_record *ready) {
    task_list kept = {0};
    while (ready) {
        task_record *task = task_pop(&ready);
        if (!gears_affinity_send_home(self, task)) {
            task_list_append(&kept, task);
        }
    }
    return kept.first;
}
