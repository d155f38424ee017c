/* Cutting a loop's range, and making its pieces and groups: see pieces.h. */
#include "task/loop/pieces.h"

#include "base/error.h"
#include "codegear/dispatch.h"
#include "task/desc.h"
#include "task/loop/history.h"
#include "task/meta.h"
#include "task/reduce/temporary.h"
#include "task/sched/inbox.h"
#include "task/sched/ready.h"

/* A run of nodes at one depth, counted from the left. It is the frame of a group, and follows the
 * slots of a task with TASK_HAS_MORE_PIECES. */
typedef struct {
    piece_home *homes; /* of its nodes, or NULL; it comes first for loop_note_theft */
    gears_range range;
    const void *loop_frame; /* that of the loop's own task, which outlives the run */
    uint32_t loop_frame_size;
    uint32_t node_count; /* into which `range` is cut; a power of two unless `is_even` */
    uint32_t next_node;
    uint32_t end_node;
    bool is_even;
    bool is_share_with_copies; /* its nodes copy the uses of the loop's own task */
} node_run;

/* ---- The tree. */

uint32_t gears_nodes_by_halving(gears_range range, size_t enough) {
    uint32_t depth = 0;
    while ((size_t)1 << depth < enough && (range_length(range) - 1) >> depth >= range.grain) {
        depth++;
    }
    return 1U << depth;
}

/* A piece that lies above the run's depth stands in for its leftmost descendant. The other nodes
 * below it have an empty range. */
static gears_range halved_range(const node_run *run, uint32_t node) {
    size_t begin = run->range.begin;
    size_t length = range_length(run->range);
    for (uint32_t bit = run->node_count / 2; bit > 0; bit /= 2) {
        size_t lower = length > run->range.grain ? length / 2 : length;
        begin += node & bit ? lower : 0;
        length = node & bit ? length - lower : lower;
    }
    return (gears_range){begin, begin + length, run->range.grain};
}

/* It is length * node / node_count from the start, with no overflow. So a share's range does not
 * depend on how many pieces it has. */
static size_t even_boundary(const node_run *run, uint32_t node) {
    size_t length = range_length(run->range);
    uint64_t rest = (uint64_t)(length % run->node_count) * node / run->node_count;
    return run->range.begin + length / run->node_count * node + (size_t)rest;
}

static gears_range range_of_node(const node_run *run, uint32_t node) {
    if (!run->is_even) {
        return halved_range(run, node);
    }
    return (gears_range){even_boundary(run, node), even_boundary(run, node + 1), run->range.grain};
}

static bool is_piece(gears_range range) {
    return range_length(range) > 0 && range_length(range) <= range.grain;
}

/* ---- Making pieces and groups. */

/* Where a child comes from. */
typedef struct {
    worker *maker;
    task_record *parent;
    const task_record *model; /* whose temporaries it gets; or NULL, to borrow the parent's slots */
    const node_run *run;
    uint32_t node; /* of the run; it ranks the child's failure */
} child_origin;

static ALWAYS_INLINE task_desc describe_child(const task_record *parent, gears_code *first,
                                              frame_source frame) {
    return (task_desc){.code = parent->code,
                       .first = code_id(first),
                       .frame = frame,
                       .route = parent->context.route,
                       .flags = TASK_IS_PIECE | (parent->flags & TASK_HAS_PRECEDENCE),
                       .device = parent->context.device};
}

static ALWAYS_INLINE task_record *take_child(const child_origin *from, const task_desc *desc) {
    task_record *child = task_take(&from->maker->cache, &from->parent->scope, desc);
    if (UNLIKELY(!child)) {
        no_memory_for("a piece of a loop");
        return NULL;
    }
    child->sequence = from->node;
    if (task_is_inspected(child)) {
        gears_meta_made(child);
    }
    return child;
}

/* A node with temporaries needs slots of its own. */
static SLOW_PATH task_record *make_child_with_copies(const child_origin *from, gears_code *first,
                                                     const frame_source *frame, size_t extra_size) {
    task_desc desc = describe_child(from->parent, first, *frame);
    desc.flags |= TASK_HAS_TEMPORARIES | (first == &gears_group_code ? TASK_IS_LOOP : 0);
    desc.slot_count = from->model->context.slot_count;
    desc.uses_size = task_uses_size(from->model);
    desc.extra_size = extra_size;
    task_record *child = take_child(from, &desc);
    if (child) {
        task_copy_uses(child, from->model);
        gears_temporaries_give_node(child, from->node, from->run->node_count);
    }
    return child;
}

static ALWAYS_INLINE task_record *make_child(const child_origin *from, gears_code *first,
                                             frame_source frame, size_t extra_size) {
    if (UNLIKELY(from->model)) {
        return make_child_with_copies(from, first, &frame, extra_size);
    }
    task_desc desc = describe_child(from->parent, first, frame);
    task_record *child = take_child(from, &desc);
    if (child) {
        child->context.slots = from->parent->context.slots;
        child->context.slot_count = from->parent->context.slot_count;
    }
    return child;
}

static task_record *make_group(const child_origin *from, const node_run *nodes) {
    return make_child(from, &gears_group_code, (frame_source){nodes, sizeof *nodes, sizeof *nodes},
                      0);
}

static frame_source frame_of_loop(const node_run *run) {
    return (frame_source){run->loop_frame, run->loop_frame_size, run->loop_frame_size};
}

static ALWAYS_INLINE task_record *make_piece(const child_origin *from, gears_range range,
                                             size_t extra_size) {
    task_record *piece = make_child(from, from->parent->code, frame_of_loop(from->run), extra_size);
    if (piece) {
        memcpy(piece->frame, &range, sizeof range);
    }
    return piece;
}

static task_record *make_group_below(const child_origin *from, gears_range range) {
    uint32_t count = gears_nodes_by_halving(range, MOST_PIECES_PER_WORKER);
    return make_group(from, &(node_run){.range = range,
                                        .loop_frame = from->run->loop_frame,
                                        .loop_frame_size = from->run->loop_frame_size,
                                        .node_count = count,
                                        .end_node = count});
}

/* ---- Groups. */

static task_record *model_of(task_record *group, const node_run *run) {
    if (UNLIKELY(run->is_share_with_copies)) {
        return task_of_scope(group->parent);
    }
    return UNLIKELY(group->flags & TASK_HAS_TEMPORARIES) ? group : NULL;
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

/* An empty node gets no task. */
static int spawn_node(task_record *group, const node_run *run, uint32_t node) {
    child_origin from = {group->runner, group, model_of(group, run), run, node};
    gears_range range = range_of_node(run, node);
    if (range_length(range) == 0) {
        if (from.model) {
            gears_temporaries_skip_node(from.model, node);
        }
        return GEARS_OK;
    }
    task_record *child =
        is_piece(range) ? make_piece(&from, range, 0) : make_group_below(&from, range);
    if (!child) {
        return GEARS_ERROR_MEMORY;
    }
    group->spawned++;
    if (run->homes) {
        queue_node(group->runner, child, &run->homes[node]);
    } else {
        schedule(group->runner, child);
    }
    return GEARS_OK;
}

/* The lowest node comes last, so that it runs first. */
static int spawn_on_deque(task_record *group, const node_run *run) {
    for (uint32_t node = run->end_node; node > run->next_node; node--) {
        int status = spawn_node(group, run, node - 1);
        if (status != GEARS_OK) {
            return status;
        }
    }
    return STEP_EXIT;
}

/* A deque runs the tree depth first. The other routes go in order of arrival, so that all of the
 * tree would be pending at once. On those, a group spawns one node, and joins it before the next.
 */
static int spawn_in_turn(task_record *group, node_run *run) {
    int status = spawn_node(group, run, run->next_node++);
    if (status != GEARS_OK) {
        return status;
    }
    return run->next_node == run->end_node ? STEP_EXIT : STEP_JOIN;
}

static int run_group(gears_context *context, void *frame) {
    task_record *group = task_of_context(context);
    int status = temporaries_divide(group, ((node_run *)frame)->node_count);
    if (status != GEARS_OK) {
        return status;
    }
    return context->route == ROUTE_NORMAL ? spawn_on_deque(group, frame)
                                          : spawn_in_turn(group, frame);
}

gears_code gears_group_code = {LIBRARY_SEGMENT(gears_group_code), .name = "loop", .run = run_group,
                               .frame_size = sizeof(node_run)};

/* ---- Shares. */

static node_run nodes_of_share(const loop_share *share) {
    const loop_plan *plan = &share->plan;
    const gears_range *whole = (const gears_range *)(const void *)share->loop->frame;
    return (node_run){.homes = plan->homes,
                      .range = {whole->begin, whole->end, plan->grain},
                      .loop_frame = share->loop->frame,
                      .loop_frame_size = share->loop->context.frame_size,
                      .node_count = plan->node_count,
                      .next_node = first_node_of_share(plan, share->index),
                      .end_node = first_node_of_share(plan, share->index + 1),
                      .is_even = plan->is_even,
                      .is_share_with_copies = (share->loop->flags & TASK_HAS_TEMPORARIES) != 0};
}

bool gears_is_group_share(const task_record *task) {
    return context_next(&task->context) == code_id(&gears_group_code) &&
           !(task_of_scope(task->parent)->flags & TASK_IS_PIECE);
}

static node_run *later_pieces(task_record *piece) {
    return (node_run *)(void *)task_claims(piece);
}

task_record *gears_share_make(worker *self, const loop_share *share) {
    node_run run = nodes_of_share(share);
    child_origin from = {self, share->loop, NULL, &run, run.next_node};
    gears_range range = range_of_node(&run, run.next_node);
    bool has_more = run.end_node - run.next_node > 1;
    if (!is_piece(range) || (has_more && !share->plan.renews_pieces)) {
        return make_group(&from, &run);
    }
    from.model = run.is_share_with_copies ? share->loop : NULL;
    task_record *piece = make_piece(&from, range, has_more ? sizeof run : 0);
    if (piece && has_more) {
        GEARS_ASSERT(from.model); /* so it has slots of its own, and takes the general path */
        piece->flags |= TASK_HAS_MORE_PIECES;
        *later_pieces(piece) = run;
    }
    return piece;
}

/* Undoes what running a chain has changed in the header, so that it is as task_init left it. */
static void restart(task_record *piece) {
    GEARS_ASSERT(!piece->context.extras && !piece->context.is_in_sub_chain && !piece->domain &&
                 !piece->scope.cause && piece->spawned == 0 && PEEK(piece->join_count) == 0);
    context_set_next(&piece->context, code_id(piece->code));
    piece->context.has_children = false;
    piece->context.phase = PHASE_NEW;
    piece->flags &= TASK_IS_PIECE | TASK_HAS_TEMPORARIES | TASK_HAS_MORE_PIECES | TASK_CARRIES_JOIN;
}

bool gears_piece_renew(task_record *piece) {
    node_run *run = later_pieces(piece);
    for (uint32_t node = (uint32_t)piece->sequence + 1; node < run->end_node; node++) {
        gears_range range = range_of_node(run, node);
        if (range_length(range) > 0) {
            GEARS_ASSERT(is_piece(range));
            gears_temporaries_move_on(piece, node - piece->sequence);
            piece->sequence = node;
            frame_fill_whole(piece->frame, run->loop_frame, run->loop_frame_size);
            memcpy(piece->frame, &range, sizeof range);
            restart(piece);
            return true;
        }
        gears_temporaries_skip_node(task_of_scope(piece->parent), node);
    }
    return false;
}
