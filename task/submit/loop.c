/* Parallel loops (GEARS_LOOP).
 *
 * A loop's range is halved again and again, down to the grain. The leaves of that tree are its
 * *pieces*: tasks that run the user's segment, each with a copy of the frame. No task is made for
 * each halving. A *group* is a task that spawns a run of the tree's nodes at one depth: a piece for
 * a leaf, and another group for any other node.
 *
 * The loop's own task cuts the tree into one group for each worker, its *share*, and deals those to
 * the idle workers' inboxes. So a loop reaches them all at once, and each gets the same range as in
 * the last loop of that length. */
#include "task/submit/submit.h"

#include "base/clock.h"
#include "task/run/affinity.h"
#include "task/sched/inbox.h"

enum {
    GROUP_DEPTH = 4,
    PIECES_PER_WORKER = 1 << GROUP_DEPTH
};

/* The frame of a group. Its nodes lie `depth` halvings below `range`, and are counted from the
 * left. */
typedef struct {
    gears_range range;
    const void *loop_frame; /* that of the loop's own task, which outlives the group */
    uint32_t loop_frame_size;
    uint32_t depth;
    uint32_t next_node;
    uint32_t end_node;
} group_frame;

static gears_code group_code;

/* ---- The tree. */

static size_t length_of(gears_range range) {
    return range.end - range.begin;
}

/* The depth at which all nodes are pieces, or there is room for `enough` of them. */
static uint32_t depth_for(gears_range range, size_t enough) {
    uint32_t depth = 0;
    while ((size_t)1 << depth < enough && (length_of(range) - 1) >> depth >= range.grain) {
        depth++;
    }
    return depth;
}

/* A piece that lies above the group's depth takes the place of its leftmost descendant. The other
 * places below it have an empty range. */
static gears_range range_of_node(const group_frame *group, uint32_t node) {
    size_t begin = group->range.begin;
    size_t length = length_of(group->range);
    for (uint32_t level = group->depth; level > 0; level--) {
        size_t lower = length > group->range.grain ? length / 2 : length;
        bool is_upper = (node >> (level - 1)) & 1;
        begin += is_upper ? lower : 0;
        length = is_upper ? length - lower : lower;
    }
    return (gears_range){begin, begin + length, group->range.grain};
}

/* ---- Making pieces and groups. */

/* The child borrows the slots of the loop's own task. `place` ranks its failure. */
static ALWAYS_INLINE int make_child(task_record *parent, segment_id first, frame_source frame,
                                    uint32_t place, task_record **child) {
    gears_context *context = &parent->context;
    task_desc desc = {.code = parent->code,
                      .first = first,
                      .frame = frame,
                      .route = context->route,
                      .flags = TASK_IS_PIECE | (parent->flags & TASK_HAS_PRECEDENCE),
                      .device = context->device};
    int status = task_make_child(parent, &desc, child);
    if (status == GEARS_OK) {
        (*child)->context.slots = context->slots;
        (*child)->context.slot_count = context->slot_count;
        task_count_child(parent, *child, place);
    }
    return status;
}

static int make_group(task_record *parent, const group_frame *group, uint32_t place,
                      task_record **child) {
    frame_source frame = {group, sizeof *group, sizeof *group};
    return make_child(parent, code_id(&group_code), frame, place, child);
}

/* Makes the task for one node of a group, or stores NULL if the node is empty. */
static int make_node(task_record *parent, const group_frame *group, uint32_t node,
                     task_record **child) {
    gears_range range = range_of_node(group, node);
    *child = NULL;
    if (length_of(range) > range.grain) {
        uint32_t depth = depth_for(range, PIECES_PER_WORKER);
        group_frame below = {range, group->loop_frame, group->loop_frame_size, depth,
                             0,     1U << depth};
        return make_group(parent, &below, node, child);
    }
    if (length_of(range) == 0) {
        return GEARS_OK;
    }
    frame_source frame = {group->loop_frame, group->loop_frame_size, group->loop_frame_size};
    int status = make_child(parent, code_id(parent->code), frame, node, child);
    if (status == GEARS_OK) {
        memcpy((*child)->frame, &range, sizeof range);
    }
    return status;
}

/* The lowest node comes last, so that it runs first. */
static int spawn_on_deque(task_record *task, const group_frame *group) {
    for (uint32_t node = group->end_node; node > group->next_node; node--) {
        task_record *child = NULL;
        int status = make_node(task, group, node - 1, &child);
        if (status != GEARS_OK) {
            return status;
        }
        if (child) {
            schedule(task->runner, child);
        }
    }
    return gears_exit(&task->context);
}

/* A deque runs the tree depth first. The other routes go in order of arrival, so that all of the
 * tree would be pending at once. On those, a group spawns one node, and joins it before the next.
 */
static int spawn_in_turn(task_record *task, group_frame *group) {
    task_record *child = NULL;
    int status = make_node(task, group, group->next_node++, &child);
    if (status != GEARS_OK) {
        return status;
    }
    if (child) {
        schedule(task->runner, child);
    }
    bool is_last = group->next_node == group->end_node;
    return is_last ? gears_exit(&task->context) : gears_join(&task->context, &group_code);
}

static int run_group(gears_context *context, void *frame) {
    task_record *task = task_of_context(context);
    if (context->route != ROUTE_NORMAL) {
        return spawn_in_turn(task, frame);
    }
    task->runner->patience_ns = SHARE_PATIENCE_NS;
    return spawn_on_deque(task, frame);
}

static gears_code group_code = {LIBRARY_SEGMENT(group_code), .name = "loop", .run = run_group,
                                .frame_size = sizeof(gears_range)};

/* ---- Shares. */

/* Makes `count` shares of the group `whole`, in a stack with the last on top. Those that were made
 * must be queued even after an error. */
static int make_shares(task_record *task, const group_frame *whole, size_t count,
                       task_record **shares) {
    int status = GEARS_OK;
    for (size_t index = 0; status == GEARS_OK && index < count; index++) {
        group_frame group = *whole;
        group.next_node = (uint32_t)(index * whole->end_node / count);
        group.end_node = (uint32_t)((index + 1) * whole->end_node / count);
        task_record *share = NULL;
        status = group.end_node - group.next_node > 1
                     ? make_group(task, &group, group.next_node, &share)
                     : make_node(task, &group, group.next_node, &share);
        if (status == GEARS_OK && task_push(shares, share)) {
            share->sequence = index;
        }
    }
    return status;
}

/* Gives each share to its worker if that is idle, and returns the others, in their order. If the
 * shares are too few to go round, they go to this worker and the next ones. */
static task_record *deal(worker *self, task_record *shares, size_t count) {
    gears_runtime *runtime = self->runtime;
    size_t first = count < runtime->worker_count ? self->index : 0;
    for (size_t index = 0; index < count; index++) {
        __builtin_prefetch(&runtime->workers[(first + index) % runtime->worker_count].inbox);
    }
    int64_t due_ns = gears_clock_ns() + SHARE_PATIENCE_NS;
    task_list kept = {0};
    while (shares) {
        task_record *share = task_pop(&shares);
        worker *owner = &runtime->workers[(first + share->sequence) % runtime->worker_count];
        if (owner != self && inbox_wants_share(&owner->inbox)) {
            inbox_put_share(&owner->inbox, share, due_ns);
        } else {
            task_list_append(&kept, share);
        }
    }
    gears_deal_end(runtime);
    return kept.first;
}

/* Off the deques, only the shares run side by side, so there are as many as could run at once. */
static int spawn_shares(task_record *task, gears_range range) {
    gears_runtime *runtime = task_runtime(task);
    bool is_normal = task->context.route == ROUTE_NORMAL;
    size_t enough = PIECES_PER_WORKER * runtime->worker_count;
    enough = is_normal ? enough : greater(enough, MAX_BLOCKING_THREADS);
    uint32_t depth = depth_for(range, enough);
    group_frame whole = {range, task->context.frame, task->context.frame_size, depth,
                         0,     1U << depth};
    size_t count = lesser(whole.end_node, is_normal ? runtime->worker_count : enough);
    task_record *shares = NULL;
    int status = make_shares(task, &whole, count, &shares);
    if (!is_normal) {
        gears_schedule_all(shares);
        return status;
    }
    if (count > 1 && deal_begin(runtime)) {
        shares = deal(task->runner, shares, count);
    }
    while (shares) {
        schedule(task->runner, task_pop(&shares));
    }
    return status;
}

/* The body always runs in a piece, even for a range within the grain, so that what it may do does
 * not depend on how short the range is. */
static int start_loop(gears_context *context, void *frame) {
    gears_range range = *(gears_range *)frame;
    if (range.begin >= range.end) {
        return gears_exit(context);
    }
    task_record *task = task_of_context(context);
    if (range.grain == 0) {
        size_t enough = PIECES_PER_WORKER * task_runtime(task)->worker_count;
        range.grain = (length_of(range) - 1) / enough + 1;
    }
    int status = table_enter(context->table, &group_code);
    if (status == GEARS_OK) {
        status = spawn_shares(task, range);
    }
    return status == GEARS_OK ? gears_exit(context) : status;
}

static gears_code loop_code = {LIBRARY_SEGMENT(loop_code), .name = "loop", .run = start_loop,
                               .frame_size = sizeof(gears_range)};

gears_code *gears_loop_code(void) {
    return &loop_code;
}

bool gears_code_splits_loop(const gears_code *code) {
    return code == &loop_code || code == &group_code;
}
