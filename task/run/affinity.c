/* Keeping the leaves' homes, and sending tasks there. See affinity.h.
 *
 * A leaf's home needs no lock: it is read only for a task that has been granted the leaf, and
 * written only for one that has been granted it to write. */
#include "task/run/affinity.h"

#include "task/data/partition.h"
#include "task/sched/inbox.h"

enum {
    BYTES_MOVED_PER_NS = 8, /* from one core's cache to another's */
    LEAST_PATIENCE_NS = 4000,
    MOST_PATIENCE_NS = 250000,
    CACHE_BYTES = 4 << 20, /* a generous guess at what a core keeps */
    LARGE_LEAF = 16 << 10, /* moving so much costs more than sending a task does */
    QUICK_TASK_NS = 2000,
    SHORT_TASK_NS = 16000
};

/* A worker on a crowded core may be away for milliseconds, and so makes a poor home. */
void gears_affinity_note_task_time(worker *self, int64_t task_ns, int64_t now) {
    self->has_quick_tasks = task_ns < QUICK_TASK_NS;
    self->follows_data =
        self->has_peers && !self->has_quick_tasks && !poller_is_crowded(&self->poller, now);
    self->least_home_bytes = task_ns < SHORT_TASK_NS ? LARGE_LEAF : 0;
}

static int64_t patience_for(size_t bytes) {
    return (int64_t)lesser(LEAST_PATIENCE_NS + bytes / BYTES_MOVED_PER_NS, MOST_PATIENCE_NS);
}

/* Whether the task itself works on what it writes, on a worker. */
static bool has_affinity(const task_record *task) {
    return task->claim_count <= MOST_CLAIMS_AT_HOME && task->context.route == ROUTE_NORMAL &&
           !(task->flags & (TASK_IS_LOOP | TASK_ALWAYS));
}

/* In an outer scope the queue is the leaf's own, which saves a miss on a line that other cores
 * write. */
static gears_gear *leaf_of(const task_record *task, const claim *held) {
    gears_gear *leaf =
        task_is_outer(task) ? CONTAINER_OF(held->queue, gears_gear, queue) : held->queue->gear;
    GEARS_ASSERT(leaf == held->queue->gear);
    return leaf;
}

/* The claim's leaf, if the task writes it and it has at least so many bytes; or else NULL. */
static gears_gear *written_leaf(const task_record *task, const claim *held, size_t least_bytes) {
    gears_gear *leaf = mode_writes_on_host(held->mode) ? leaf_of(task, held) : NULL;
    return leaf && gear_bytes(leaf) >= least_bytes ? leaf : NULL;
}

/* Whether the leaf has a home whose cache may still hold it. Relaxed: it is a hint. */
static bool is_cached(const gears_gear *leaf) {
    return leaf->home && atomic_load_explicit(&leaf->home->bytes_written, memory_order_relaxed) -
                                 leaf->home_mark <
                             CACHE_BYTES;
}

void gears_affinity_note_writes(worker *self, const task_record *task) {
    GEARS_ASSERT(self->has_peers);
    if (!has_affinity(task)) {
        return;
    }
    uint64_t written = atomic_load_explicit(&self->bytes_written, memory_order_relaxed);
    size_t bytes_reused = 0;
    bool has_reused = false;
    const claim *end = task_claims(task) + task->claim_count;
    for (const claim *held = task_claims(task); held < end; held++) {
        gears_gear *leaf = written_leaf(task, held, self->least_home_bytes);
        if (!leaf) {
            continue;
        }
        if (is_cached(leaf)) {
            has_reused = true;
            bytes_reused += gear_bytes(leaf);
        }
        written += gear_bytes(leaf);
        leaf->home = self;
        leaf->home_mark = written;
        atomic_store_explicit(&self->bytes_written, written, memory_order_relaxed);
    }
    self->patience_ns = has_reused && !self->is_relieving ? patience_for(bytes_reused) : 0;
    self->is_relieving = false;
}

static bool is_at_same_place(const gears_gear *input, const gears_gear *output) {
    return input->partition &&
           input - input->partition->parts == output - output->partition->parts &&
           partition_count(input->partition) == partition_count(output->partition);
}

/* The part that the task reads at the same place as `output`, in an array that is cut alike; or
 * else `output`. */
static const gears_gear *matching_input(const task_record *task, const gears_gear *output) {
    const claim *end = task_claims(task) + task->claim_count;
    for (const claim *held = task_claims(task); output->whole && held < end; held++) {
        const gears_gear *input = held->mode == GEARS_READ ? leaf_of(task, held) : NULL;
        if (input && input->home && is_at_same_place(input, output) &&
            gear_bytes(input) >= gear_bytes(output)) {
            return input;
        }
    }
    return output;
}

/* The leaf whose home is the task's, or NULL. */
static const gears_gear *deciding_leaf(const task_record *task, size_t least_bytes) {
    const claim *largest = NULL;
    const claim *end = task_claims(task) + task->claim_count;
    for (const claim *held = task_claims(task); held < end; held++) {
        const gears_gear *leaf = written_leaf(task, held, least_bytes);
        if (leaf && leaf->home) {
            largest = held;
            least_bytes = gear_bytes(leaf) + 1;
        }
    }
    if (!largest) {
        return NULL;
    }
    const gears_gear *output = leaf_of(task, largest);
    return mode_reads(largest->mode) ? output : matching_input(task, output);
}

/* An outside thread's loop goes to the first worker. That is the one which a waiter may borrow, and
 * it spares the others a race for the task. */
static bool send_loop(worker *self, task_record *task) {
    worker *first = task_runtime(task)->workers;
    bool is_sent = !self && task->context.route == ROUTE_NORMAL && worker_is_idle(first) &&
                   inbox_is_empty(first);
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
    bool is_sent = leaf && leaf->home != self && is_cached(leaf);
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
