/* Keeping the leaves' homes, and sending tasks there. See affinity.h.
 *
 * A leaf's home needs no lock: it is read and written only for a task that has been granted the
 * leaf to write. */
#include "task/run/affinity.h"

#include "task/data/gear.h"
#include "task/sched/inbox.h"

enum {
    BYTES_MOVED_PER_NS = 8, /* from one core's cache to another's */
    LEAST_PATIENCE_NS = 4000,
    MOST_PATIENCE_NS = 250000,
    LARGE_LEAF = 16 << 10, /* moving so much costs more than sending a task does */
    QUICK_TASK_NS = 2000,
    SHORT_TASK_NS = 16000
};

void gears_affinity_note_task_time(worker *self, int64_t task_ns) {
    if (!self->has_peers || task_ns < QUICK_TASK_NS) {
        self->least_home_bytes = NO_HOMES;
    } else {
        self->least_home_bytes = task_ns < SHORT_TASK_NS ? LARGE_LEAF : 0;
    }
}

static int64_t patience_for(size_t bytes) {
    return (int64_t)lesser(LEAST_PATIENCE_NS + bytes / BYTES_MOVED_PER_NS, MOST_PATIENCE_NS);
}

/* Whether the task itself works on what it writes, on a worker. */
static bool has_affinity(const task_record *task) {
    return task->claim_count <= MOST_CLAIMS_AT_HOME && task->context.route == ROUTE_NORMAL &&
           !(task->flags & (TASK_IS_LOOP | TASK_ALWAYS));
}

/* The claim's leaf, if the task writes it and it has at least so many bytes; or else NULL. In an
 * outer scope the queue is the leaf's own, which saves a miss on a line that other cores write. */
static gears_gear *written_leaf(const task_record *task, const claim *held, size_t least_bytes) {
    if (!mode_writes_on_host(held->mode)) {
        return NULL;
    }
    gears_gear *leaf = task->parent == &task->scope.outer->scope
                           ? CONTAINER_OF(held->queue, gears_gear, queue)
                           : held->queue->gear;
    GEARS_ASSERT(leaf == held->queue->gear);
    return gear_bytes(leaf) >= least_bytes ? leaf : NULL;
}

void gears_affinity_note_writes(worker *self, const task_record *task) {
    if (!has_affinity(task)) {
        return;
    }
    size_t bytes_rewritten = 0;
    bool has_rewritten = false;
    const claim *end = task_claims(task) + task->claim_count;
    for (const claim *held = task_claims(task); held < end; held++) {
        gears_gear *leaf = written_leaf(task, held, self->least_home_bytes);
        if (leaf && leaf->home) {
            has_rewritten = true;
            bytes_rewritten += gear_bytes(leaf);
        }
        if (leaf && leaf->home != self) {
            leaf->home = self;
        }
    }
    self->patience_ns = has_rewritten && !self->is_relieving ? patience_for(bytes_rewritten) : 0;
    self->is_relieving = false;
}

/* The largest leaf that the task writes and that has a home, or NULL. */
static const gears_gear *deciding_leaf(const task_record *task, size_t least_bytes) {
    const gears_gear *largest = NULL;
    const claim *end = task_claims(task) + task->claim_count;
    for (const claim *held = task_claims(task); held < end; held++) {
        const gears_gear *leaf = written_leaf(task, held, least_bytes);
        if (leaf && leaf->home) {
            largest = leaf;
            least_bytes = gear_bytes(leaf) + 1;
        }
    }
    return largest;
}

/* An outside thread's loop goes to the first worker. That is the one which a waiter may borrow, and
 * it spares the others a race for the task. */
static bool send_loop(worker *self, task_record *task) {
    worker *first = task_runtime(task)->workers;
    bool is_sent = !self && task->context.route == ROUTE_NORMAL && inbox_wants_share(&first->inbox);
    if (is_sent) {
        inbox_send_one(first, task, SHARE_GRACE_NS);
    }
    return is_sent;
}

/* An outside thread does not know how long the tasks take. */
bool gears_affinity_send_home(worker *self, task_record *task) {
    if (self ? !affinity_is_on(self) : task_runtime(task)->worker_count == 1) {
        return false;
    }
    if (!has_affinity(task)) {
        return (task->flags & TASK_IS_LOOP) && send_loop(self, task);
    }
    const gears_gear *leaf = deciding_leaf(task, self ? self->least_home_bytes : LARGE_LEAF);
    bool is_sent = leaf && leaf->home != self;
    if (is_sent) {
        inbox_send_one(leaf->home, task, patience_for(gear_bytes(leaf)));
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
