/* Parallel loops (GEARS_LOOP).
 *
 * A loop's *pieces* are tasks that run the user's segment, each on part of the range and with a
 * copy of the frame. With a grain, they are the leaves of a tree that halves the range again and
 * again. Without one, the range is cut evenly, into as many as suit the loop's history
 * (sched/loops.h), and the tree has one level.
 *
 * No task is made for each halving. A *group* is a task that spawns a run of the tree's nodes at
 * one depth: a piece for a leaf, and another group for any other node.
 *
 * The loop's own task cuts the tree into one group for each worker, its *share*, and deals those to
 * the idle workers (sched/shares.h). So a loop reaches them all at once, and each gets the same
 * range as in the last loop of that length.
 *
 * A loop that reduces always halves, and its accumulators combine along that same tree
 * (reduce/temporary.h). So the result does not depend on where the shares and groups begin. */
#include "task/submit/submit.h"

#include "base/clock.h"
#include "task/reduce/temporary.h"
#include "task/run/affinity.h"
#include "task/sched/inbox.h"
#include "task/sched/loops.h"
#include "task/sched/shares.h"

enum {
    FEWEST_REDUCING_PIECES = 32,
    MOST_REDUCING_PIECES = 256,
    STEPS_PER_ACCUMULATED = 2048 /* so that a piece's work outweighs its accumulator */
};

/* The frame of a group. Its nodes are counted from the left. */
typedef struct {
    piece_home *homes; /* of its nodes, or NULL; it comes first for loop_note_theft */
    gears_range range;
    const void *loop_frame; /* that of the loop's own task, which outlives the group */
    uint32_t loop_frame_size;
    uint32_t node_count; /* into which `range` is cut; a power of two unless `is_even` */
    uint32_t next_node;
    uint32_t end_node;
    bool is_even;
    bool is_share_with_copies; /* its nodes copy the uses of its parent, the loop's own task */
} group_frame;

/* While the pieces run, the time takes the place of the grain in the frame of the loop's own task.
 */
typedef struct {
    size_t begin;
    size_t end;
    int64_t start_ns;
} timed_range;

static gears_code group_code;

/* ---- The tree. */

static size_t length_of(gears_range range) {
    return range.end - range.begin;
}

/* How many nodes a full tree has at the first depth where all are pieces, or there are `enough`. */
static uint32_t nodes_by_halving(gears_range range, size_t enough) {
    uint32_t depth = 0;
    while ((size_t)1 << depth < enough && (length_of(range) - 1) >> depth >= range.grain) {
        depth++;
    }
    return 1U << depth;
}

/* A piece that lies above the group's depth stands in for its leftmost descendant. The other
 * nodes below it have an empty range. */
static gears_range halved_range(const group_frame *group, uint32_t node) {
    size_t begin = group->range.begin;
    size_t length = length_of(group->range);
    for (uint32_t bit = group->node_count / 2; bit > 0; bit /= 2) {
        size_t lower = length > group->range.grain ? length / 2 : length;
        begin += node & bit ? lower : 0;
        length = node & bit ? length - lower : lower;
    }
    return (gears_range){begin, begin + length, group->range.grain};
}

/* It is length * node / node_count from the start, with no overflow. So a share's range does not
 * depend on how many pieces it has. */
static size_t even_boundary(const group_frame *group, uint32_t node) {
    size_t length = length_of(group->range);
    uint64_t rest = (uint64_t)(length % group->node_count) * node / group->node_count;
    return group->range.begin + length / group->node_count * node + (size_t)rest;
}

static gears_range range_of_node(const group_frame *group, uint32_t node) {
    if (!group->is_even) {
        return halved_range(group, node);
    }
    return (gears_range){even_boundary(group, node), even_boundary(group, node + 1),
                         group->range.grain};
}

/* ---- Making pieces and groups. */

static ALWAYS_INLINE task_desc describe_child(const task_record *parent, segment_id first,
                                              frame_source frame) {
    return (task_desc){.code = parent->code,
                       .first = first,
                       .frame = frame,
                       .route = parent->context.route,
                       .flags = TASK_IS_PIECE | (parent->flags & TASK_HAS_PRECEDENCE),
                       .device = parent->context.device};
}

/* The child borrows the slots of the loop's own task. `rank` is that of its failure. */
static ALWAYS_INLINE int make_borrowing_child(task_record *parent, segment_id first,
                                              frame_source frame, uint32_t rank,
                                              task_record **child) {
    task_desc desc = describe_child(parent, first, frame);
    int status = task_make_child(parent, &desc, child);
    if (status == GEARS_OK) {
        (*child)->context.slots = parent->context.slots;
        (*child)->context.slot_count = parent->context.slot_count;
        task_count_child(parent, *child, rank);
    }
    return status;
}

/* A node with temporaries needs slots of its own. They start as those of `model`. */
static SLOW_PATH int make_child_with_copies(task_record *parent, const task_record *model,
                                            segment_id first, frame_source frame, uint32_t node,
                                            task_record **child) {
    task_desc desc = describe_child(parent, first, frame);
    desc.flags |= TASK_HAS_TEMPORARIES | (first == code_id(&group_code) ? TASK_IS_LOOP : 0);
    desc.slot_count = model->context.slot_count;
    desc.uses_size = task_uses_size(model);
    int status = task_make_child(parent, &desc, child);
    if (status == GEARS_OK) {
        task_copy_uses(*child, model);
        gears_temporaries_give_node(*child, node);
        task_count_child(parent, *child, node);
    }
    return status;
}

/* The task whose temporaries the nodes of a group have, or NULL. */
static task_record *model_of(task_record *task, const group_frame *group) {
    if (UNLIKELY(group->is_share_with_copies)) {
        return task_of_scope(task->parent);
    }
    return UNLIKELY(task->flags & TASK_HAS_TEMPORARIES) ? task : NULL;
}

static ALWAYS_INLINE int make_child(task_record *parent, const task_record *model, segment_id first,
                                    frame_source frame, uint32_t node, task_record **child) {
    return UNLIKELY(model) ? make_child_with_copies(parent, model, first, frame, node, child)
                           : make_borrowing_child(parent, first, frame, node, child);
}

static int make_group(task_record *parent, const task_record *model, const group_frame *group,
                      uint32_t node, task_record **child) {
    frame_source frame = {group, sizeof *group, sizeof *group};
    return make_child(parent, model, code_id(&group_code), frame, node, child);
}

/* Gives the nodes their places in the loop's reductions. */
static int divide(task_record *task, const group_frame *group) {
    return UNLIKELY(task->flags & TASK_HAS_TEMPORARIES)
               ? gears_temporaries_divide(task, group->node_count)
               : GEARS_OK;
}

/* Makes the task for one node of a group, or stores NULL if the node is empty. */
static int make_node(task_record *parent, const group_frame *group, uint32_t node,
                     task_record **child) {
    gears_range range = range_of_node(group, node);
    task_record *model = model_of(parent, group);
    *child = NULL;
    if (length_of(range) > range.grain) {
        uint32_t count = nodes_by_halving(range, MOST_PIECES_PER_WORKER);
        group_frame below = {.range = range,
                             .loop_frame = group->loop_frame,
                             .loop_frame_size = group->loop_frame_size,
                             .node_count = count,
                             .end_node = count};
        return make_group(parent, model, &below, node, child);
    }
    if (length_of(range) == 0) {
        if (model) {
            gears_temporaries_skip_node(model, node);
        }
        return GEARS_OK;
    }
    frame_source frame = {group->loop_frame, group->loop_frame_size, group->loop_frame_size};
    int status = make_child(parent, model, code_id(parent->code), frame, node, child);
    if (status == GEARS_OK) {
        memcpy((*child)->frame, &range, sizeof range);
    }
    return status;
}

static void queue_node(worker *self, task_record *child, piece_home *home) {
    child->flags |= TASK_HAS_PIECE_HOME;
    worker *thief = loop_home(self->runtime, home);
    if (!thief || thief == self) {
        schedule(self, child);
    } else {
        inbox_send_one(thief, child, SHARE_GRACE_NS);
    }
}

/* The lowest node comes last, so that it runs first. */
static int spawn_on_deque(task_record *task, const group_frame *group) {
    for (uint32_t node = group->end_node; node > group->next_node; node--) {
        task_record *child = NULL;
        int status = make_node(task, group, node - 1, &child);
        if (status != GEARS_OK) {
            return status;
        }
        if (child && group->homes) {
            queue_node(task->runner, child, &group->homes[node - 1]);
        } else if (child) {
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
    int status = divide(task, frame);
    if (status != GEARS_OK) {
        return status;
    }
    return context->route == ROUTE_NORMAL ? spawn_on_deque(task, frame)
                                          : spawn_in_turn(task, frame);
}

static gears_code group_code = {LIBRARY_SEGMENT(group_code), .name = "loop", .run = run_group,
                                .frame_size = sizeof(group_frame)};

/* ---- Shares. */

/* For an index below twice the count. A division would cost as much as making a share does. */
static size_t wrapped(size_t index, size_t count) {
    return index < count ? index : index - count;
}

static group_frame part_of(const task_record *loop, group_frame whole, size_t index, size_t count) {
    whole.next_node = (uint32_t)(index * whole.node_count / count);
    whole.end_node = (uint32_t)((index + 1) * whole.node_count / count);
    whole.is_share_with_copies = (loop->flags & TASK_HAS_TEMPORARIES) != 0;
    return whole;
}

/* Makes share `index` of `count`, or stores NULL if it is empty. Copying uses is left to the
 * share's own worker, so then even one node gets a group. */
static int make_share(task_record *task, const group_frame *whole, size_t index, size_t count,
                      task_record **share) {
    group_frame group = part_of(task, *whole, index, count);
    return group.end_node - group.next_node > 1 || group.is_share_with_copies
               ? make_group(task, NULL, &group, group.next_node, share)
               : make_node(task, &group, group.next_node, share);
}

/* Off the deques, only the shares run side by side, so there are as many as could run at once. */
static int spawn_off_deques(task_record *task, group_frame *whole) {
    size_t enough = MOST_PIECES_PER_WORKER * task_runtime(task)->worker_count;
    if (whole->range.grain == 0) {
        whole->range.grain = (length_of(whole->range) - 1) / enough + 1;
    }
    enough = greater(enough, MAX_BLOCKING_THREADS);
    whole->node_count = nodes_by_halving(whole->range, enough);
    size_t count = lesser(whole->node_count, enough);
    int status = divide(task, whole);
    for (size_t index = 0; status == GEARS_OK && index < count; index++) {
        task_record *share = NULL;
        status = make_share(task, whole, index, count, &share);
        if (share) {
            gears_schedule_shared(share);
        }
    }
    return status;
}

static loop_history *history_of(task_record *loop) {
    const timed_range *range = (const timed_range *)(void *)loop->frame;
    return gears_loop_history(task_runtime(loop), loop->code, range->end - range->begin);
}

static size_t share_count(const task_record *task, size_t node_count) {
    return lesser(node_count, task_runtime(task)->worker_count);
}

/* A share that was dealt first works out the frame of its group. */
static int run_share(gears_context *context, void *frame) {
    task_record *task = task_of_context(context);
    task_record *loop = task_of_scope(task->parent);
    const timed_range *range = (const timed_range *)(void *)loop->frame;
    loop_share share = *(loop_share *)frame;
    group_frame whole = {.homes = share.has_homes ? history_of(loop)->homes : NULL,
                         .range = {range->begin, range->end, share.grain},
                         .loop_frame = loop->frame,
                         .loop_frame_size = loop->context.frame_size,
                         .node_count = share.node_count,
                         .is_even = share.is_even};
    group_frame group = part_of(loop, whole, share.index, share_count(task, share.node_count));
    memcpy(frame, &group, sizeof group);
    return spawn_on_deque(task, frame);
}

_Static_assert(sizeof(group_frame) <= SMALL_FRAME, "see gears_share_take");

static gears_code share_code = {LIBRARY_SEGMENT(share_code), .name = "loop", .run = run_share,
                                .frame_size = sizeof(group_frame)};

/* Deals a share if its worker is idle. Share 0 is for the worker `first`. */
static bool deal(task_record *task, const group_frame *whole, size_t index, size_t first,
                 int64_t now) {
    gears_runtime *runtime = task_runtime(task);
    task_inbox *inbox = &runtime->workers[wrapped(first + index, runtime->worker_count)].inbox;
    if (inbox == &task->runner->inbox || !inbox_wants_share(inbox)) {
        return false;
    }
    loop_share share = {whole->range.grain, whole->node_count, (uint16_t)index, whole->is_even,
                        whole->homes != NULL};
    share_put(&inbox->dealt, task, code_id(&share_code), share, now);
    return true;
}

/* The shares that are not dealt are queued here, and the worker's own comes last, so that it runs
 * first. If the shares are too few to go round, they are for this worker and the next ones. A tool
 * must see each task made by its parent, so then none is dealt. */
static int spawn_shares(task_record *task, const group_frame *whole) {
    worker *self = task->runner;
    size_t count = share_count(task, whole->node_count);
    size_t own = count < self->runtime->worker_count ? 0 : self->index;
    bool is_dealing = count > 1 && !self->runtime->inspector && gears_deal_begin(self->runtime);
    int64_t now = ((const timed_range *)(void *)task->frame)->start_ns;
    task_list kept = {0};
    int status = GEARS_OK;
    int32_t dealt = 0;
    for (size_t distance = count; status == GEARS_OK && distance-- > 0;) {
        task_record *share = NULL;
        size_t index = wrapped(own + distance, count);
        if (is_dealing && deal(task, whole, index, self->index - own, now)) {
            dealt++;
        } else {
            status = make_share(task, whole, index, count, &share);
        }
        if (share) {
            share->sequence = index;
            task_list_append(&kept, share);
        }
    }
    if (is_dealing) {
        task->spawned += dealt;
        task->context.has_children = true;
        gears_deal_end(task);
    }
    while (kept.first) {
        schedule(self, task_list_take(&kept));
    }
    self->patience_ns = SHARE_GRACE_NS;
    self->share_began_ns = is_dealing ? now : 0;
    return status;
}

/* With no history, as under a tool, a loop is taken to be long. */
static int spawn_on_deques(task_record *task, group_frame *whole, loop_history *history) {
    size_t workers = task_runtime(task)->worker_count;
    size_t pieces = history ? gears_loop_pieces_per_worker(history) : MOST_PIECES_PER_WORKER;
    size_t length = length_of(whole->range);
    whole->homes = history && pieces == MOST_PIECES_PER_WORKER ? history->homes : NULL;
    whole->is_even = whole->range.grain == 0;
    if (whole->is_even) {
        whole->node_count = (uint32_t)lesser(length, pieces * workers);
        whole->range.grain = (length - 1) / whole->node_count + 1;
    } else {
        whole->node_count = nodes_by_halving(whole->range, MOST_PIECES_PER_WORKER * workers);
    }
    int status = divide(task, whole);
    return status == GEARS_OK ? spawn_shares(task, whole) : status;
}

/* ---- The loop's own task. */

/* The default for a loop that reduces; or 0 for one that has only scratch. */
static size_t reducing_grain(const task_record *task, size_t length) {
    size_t accumulated = gears_accumulator_length(task);
    if (accumulated == 0) {
        return 0;
    }
    size_t pieces = MOST_REDUCING_PIECES;
    while (pieces > FEWEST_REDUCING_PIECES &&
           length / pieces / STEPS_PER_ACCUMULATED < accumulated) {
        pieces /= 2;
    }
    return (length - 1) / pieces + 1;
}

static int end_loop(gears_context *context, void *frame) {
    const timed_range *range = frame;
    gears_loop_note_time(history_of(task_of_context(context)), gears_clock_ns() - range->start_ns);
    return gears_exit(context);
}

static gears_code end_code = {LIBRARY_SEGMENT(end_code), .name = "loop", .run = end_loop,
                              .frame_size = sizeof(timed_range)};

/* The body always runs in a piece, even for a range within the grain, so that what it may do does
 * not depend on how short the range is. What a tool sees must not depend on timing. */
static int start_loop(gears_context *context, void *frame) {
    task_record *task = task_of_context(context);
    group_frame whole = {.range = *(gears_range *)frame,
                         .loop_frame = frame,
                         .loop_frame_size = context->frame_size};
    if (whole.range.begin >= whole.range.end) {
        return gears_exit(context);
    }
    int status = table_enter(context->table, &group_code);
    status = status == GEARS_OK ? table_enter(context->table, &share_code) : status;
    if (status != GEARS_OK) {
        return status;
    }
    if (UNLIKELY(task->flags & TASK_HAS_TEMPORARIES) && whole.range.grain == 0) {
        whole.range.grain = reducing_grain(task, length_of(whole.range));
    }
    loop_history *history = NULL;
    if (context->route == ROUTE_NORMAL && !task_runtime(task)->inspector) {
        *(timed_range *)frame = (timed_range){whole.range.begin, whole.range.end, gears_clock_ns()};
        history = history_of(task);
    }
    status = context->route == ROUTE_NORMAL ? spawn_on_deques(task, &whole, history)
                                            : spawn_off_deques(task, &whole);
    if (status != GEARS_OK) {
        return status;
    }
    return history ? gears_join(context, &end_code) : gears_exit(context);
}

static gears_code loop_code = {LIBRARY_SEGMENT(loop_code), .name = "loop", .run = start_loop,
                               .frame_size = sizeof(gears_range)};

gears_code *gears_loop_code(void) {
    return &loop_code;
}

bool gears_code_splits_loop(const gears_code *code) {
    return code == &loop_code || code == &group_code;
}
