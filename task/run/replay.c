/* Following the edges of a DAG during a replay, and making each node's task when the node is ready.
 * replay.h defines the terms.
 *
 * A replay must outlive its nodes, but its `join_count` counts only the sinks: every other node
 * ends before some sink does. A child that no sink waits for is added to the count. */
#include "task/run/run.h"

#include "task/data/exclusion.h"
#include "task/desc.h"
#include "task/run/hand_off.h"

#include <sched.h>

enum {
    MOST_EDGES_AT_ONCE = 64
};

typedef struct {
    const uint32_t *first;
    const uint32_t *end;
} edge_range;

static edge_range edges_from(const task_dag *dag, uint32_t index) {
    const uint32_t *first = dag->edges + dag->nodes[index].first_edge;
    return (edge_range){first, first + dag->nodes[index].edge_count};
}

static ALWAYS_INLINE void copy_prototype(task_record *task, task_record *replay,
                                         const graph_node *node, uint32_t index) {
    size_t frame_size = node->prototype->context.frame_size;
    memcpy(task, node->prototype, sizeof *task);
    task->context.frame = task->frame;
    task->scope.outer = replay->scope.outer;
    task->parent = &replay->scope;
    task->sequence = index;
    frame_fill_fast(task->frame, &(frame_source){node->frame, frame_size, frame_size});
}

static ALWAYS_INLINE task_record *make_node_task(worker *runner, task_record *replay,
                                                 const graph_node *node, uint32_t index) {
    size_t frame_size = node->prototype->context.frame_size;
    task_record *task = LIKELY(frame_size <= SMALL_FRAME)
                            ? pool_take(&runner->cache, SMALL_TASK)
                            : pool_take(&runner->cache, sizeof *task + frame_size);
    if (LIKELY(task)) {
        copy_prototype(task, replay, node, index);
        task_guard_frame(task, frame_size);
    }
    return task;
}

static tree_place place_in_replay(task_record *replay, const temporary *recorded) {
    return frame_of_replay(replay)->places[recorded->place.node];
}

/* For a node that will change its uses, slots or claims. In a prototype they follow the header. */
static task_record *make_node_with_copies(worker *runner, task_record *replay, uint32_t index) {
    const graph_node *node = &frame_of_replay(replay)->dag->nodes[index];
    const task_record *prototype = node->prototype;
    size_t frame_room = round_up(prototype->context.frame_size, sizeof(void *));
    size_t rest =
        (size_t)((char *)(task_claims(prototype) + prototype->claim_count) - prototype->frame);
    task_record *task = pool_take(&runner->cache, sizeof *task + frame_room + rest);
    if (!task) {
        return NULL;
    }
    copy_prototype(task, replay, node, index);
    task->context.size_class = (uint8_t)pool_class_of(sizeof *task + frame_room + rest);
    char *copy = memcpy(task->frame + frame_room, prototype->frame, rest);
    task->context.slots = (void *)(copy + ((char *)prototype->context.slots - prototype->frame));
    for (size_t held = 0; held < task->claim_count; held++) {
        task_claims(task)[held].task = task;
    }
    return task;
}

static task_record *make_node_with_places(worker *runner, task_record *replay, uint32_t index) {
    task_record *task = make_node_with_copies(runner, replay, index);
    if (task && (task->flags & TASK_HAS_TEMPORARIES)) {
        TEMPORARY_EACH (own, task) {
            own->place = own->target ? place_in_replay(replay, own) : own->place;
        }
    }
    return task;
}

/* A fold has been made already, and is ready once its tree is complete too. */
static SLOW_PATH bool push_rare_node(worker *runner, task_record *replay, uint32_t index,
                                     task_record **ready) {
    const graph_node *node = &frame_of_replay(replay)->dag->nodes[index];
    if (!node_is_fold(node)) {
        return task_push(ready, make_node_with_places(runner, replay, index));
    }
    task_record *fold = frame_of_replay(replay)->folds[run_of_fold(node)];
    fold->sequence = index;
    task_unblock(fold, ready);
    return true;
}

/* Puts the task of a node whose predecessors have ended on `ready`. Returns false if there is no
 * memory. */
static ALWAYS_INLINE bool push_node(worker *runner, task_record *replay, const graph_node *node,
                                    uint32_t index, task_record **ready) {
    const unsigned rare_flags = TASK_HAS_TEMPORARIES | TASK_NEEDS_EXCLUSION | TASK_COMBINES;
    if (UNLIKELY(node->prototype->flags & rare_flags)) {
        task_record *pushed = *ready; /* so that `ready` can stay in a register */
        bool is_made = push_rare_node(runner, replay, index, &pushed);
        *ready = pushed;
        return is_made;
    }
    return task_push(ready, make_node_task(runner, replay, node, index));
}

task_record *gears_node_task(worker *runner, task_record *replay, uint32_t index) {
    return make_node_with_copies(runner, replay, index);
}

/* Counts one of the node's predecessors as ended, and returns whether it was the last. Each release
 * publishes what a predecessor wrote to the acquire of the last. The last has the count to itself
 * and resets it, and the next replay is ordered after this one by their claims. */
static bool is_last_predecessor(graph_node *node) {
    if (node->predecessor_count <= 1) {
        return true;
    }
    if (atomic_load_explicit(&node->waiting, memory_order_acquire) != 1 &&
        atomic_fetch_sub_explicit(&node->waiting, 1, memory_order_acq_rel) != 1) {
        return false;
    }
    atomic_store_explicit(&node->waiting, node->predecessor_count, memory_order_relaxed);
    return true;
}

/* ---- With no memory for its task, a node fails without one. */

static void fail_contributions(task_record *replay, uint32_t index, failure *cause,
                               task_record **ready) {
    const task_record *prototype = frame_of_replay(replay)->dag->nodes[index].prototype;
    TEMPORARY_EACH (own, prototype) {
        if (own->target) {
            gears_tree_note_failure(place_in_replay(replay, own), cause, index);
            *ready = gears_tree_deposit(place_in_replay(replay, own), NULL, *ready);
        }
    }
}

static void fail_node(task_record *replay, uint32_t index, task_record **ready) {
    const task_record *prototype = frame_of_replay(replay)->dag->nodes[index].prototype;
    gears_error_format(GEARS_ERROR_MEMORY, "no memory for the recorded task '%s'",
                       code_name(prototype->code));
    failure *cause = gears_failure_make(GEARS_ERROR_MEMORY);
    for (const claim *use = task_claims(prototype);
         use < task_claims(prototype) + prototype->claim_count; use++) {
        if (mode_commutes(use->mode)) {
            gears_exclusion_poison(use->queue, gears_failure_retain(cause));
        } else if (mode_writes(use->mode)) {
            gears_gear_set_poison(use->queue->gear, gears_failure_retain(cause));
        }
    }
    if (prototype->flags & TASK_HAS_TEMPORARIES) {
        fail_contributions(replay, index, cause, ready);
    }
    gears_scope_note_failure(&replay->scope, cause, index);
}

/* Another process waits for a transfer, so that waits for memory and does not fail. */
static void insist_on_node(worker *runner, task_record *replay, uint32_t index,
                           task_record **ready) {
    while (!push_node(runner, replay, &frame_of_replay(replay)->dag->nodes[index], index, ready)) {
        sched_yield();
    }
}

/* Fails a node, and follows its edges. Successors that get no task either go on `stack`, since a
 * long chain of them would overflow a recursion. A ready node is ours alone, so its `waiting` can
 * be the link. Node 0 is nobody's successor, so 0 ends the stack. */
static void pass_failed_node(worker *runner, task_record *replay, uint32_t index, uint32_t *stack,
                             task_record **ready) {
    const task_dag *dag = frame_of_replay(replay)->dag;
    if (dag->nodes[index].prototype->flags & TASK_IS_TRANSFER) {
        insist_on_node(runner, replay, index, ready);
        return;
    }
    edge_range edges = edges_from(dag, index);
    fail_node(replay, index, ready);
    if (edges.first == edges.end && count_down(&replay->join_count)) {
        task_push(ready, replay);
    }
    for (const uint32_t *edge = edges.first; edge < edges.end; edge++) {
        graph_node *successor = &dag->nodes[*edge];
        if (is_last_predecessor(successor) && !push_node(runner, replay, successor, *edge, ready)) {
            atomic_store_explicit(&successor->waiting, *stack, memory_order_relaxed);
            *stack = *edge;
        }
    }
}

static SLOW_PATH task_record *fail_without_task(worker *runner, task_record *replay, uint32_t index,
                                                task_record *ready) {
    uint32_t stack = 0;
    pass_failed_node(runner, replay, index, &stack, &ready);
    while (stack != 0) {
        index = stack;
        graph_node *node = &frame_of_replay(replay)->dag->nodes[index];
        stack =
            atomic_exchange_explicit(&node->waiting, node->predecessor_count, memory_order_relaxed);
        pass_failed_node(runner, replay, index, &stack, &ready);
    }
    return ready;
}

/* ---- Following edges. */

static ALWAYS_INLINE task_record *follow_few(worker *runner, task_record *replay,
                                             edge_range edges) {
    graph_node *nodes = frame_of_replay(replay)->dag->nodes;
    task_record *ready = NULL;
    for (const uint32_t *edge = edges.first; edge < edges.end; edge++) {
        uint32_t index = *edge;
        if (is_last_predecessor(&nodes[index]) &&
            UNLIKELY(!push_node(runner, replay, &nodes[index], index, &ready))) {
            ready = fail_without_task(runner, replay, index, ready);
        }
    }
    return ready;
}

static gears_code fan_code;

/* Leaves some edges to a *fan*: a system task, and a child of the replay, that follows them. The
 * replay must wait for the fan, so its `join_count` rises. Relaxed: the edges that we keep lead to
 * a sink that is still in the count. */
static bool leave_to_fan(worker *runner, task_record *replay, edge_range edges) {
    task_desc desc;
    if (task_desc_for(replay->context.table, &fan_code, NULL, TASK_ALWAYS, &desc) != GEARS_OK) {
        return false;
    }
    desc.frame = (frame_source){&edges, sizeof edges, sizeof edges};
    task_record *fan = task_take(&runner->cache, &replay->scope, &desc);
    if (fan) {
        fan->sequence = 0;
        atomic_fetch_add_explicit(&replay->join_count, 1, memory_order_relaxed);
        schedule(runner, fan);
    }
    return fan != NULL;
}

/* A worker halves a long list of edges. So other workers help, and few tasks
 * exist at once. A serial run does not halve: the halves depend on addresses, and its schedule must
 * not. */
static SLOW_PATH task_record *follow_many(worker *runner, task_record *replay, edge_range edges) {
    while (edges.end - edges.first > MOST_EDGES_AT_ONCE && !runner->has_no_deque &&
           frame_of_replay(replay)->dag->is_uniform && !runner->runtime->meta.is_serial) {
        const uint32_t *middle = edges.first + (edges.end - edges.first) / 2;
        if (!leave_to_fan(runner, replay, (edge_range){middle, edges.end})) {
            break;
        }
        edges.end = middle;
    }
    return follow_few(runner, replay, edges);
}

/* A stack comes out latest first, which is right for a deque. */
static void queue_ready(worker *runner, task_record *ready) {
    if (runner->has_no_deque) {
        gears_schedule_all(ready);
    } else {
        schedule_successors(runner, affinity_keep_own(runner, ready));
    }
}

static int fan_out(gears_context *context, void *edges) {
    task_record *fan = task_of_context(context);
    queue_ready(fan->runner,
                follow_many(fan->runner, task_of_scope(fan->parent), *(edge_range *)edges));
    return gears_exit(context);
}

static gears_code fan_code = {LIBRARY_SEGMENT(fan_code), .name = "gears_replay", .run = fan_out,
                              .frame_size = sizeof(edge_range)};

task_record *gears_replay_advance(worker *runner, task_record *replay, uint32_t index) {
    edge_range edges = edges_from(frame_of_replay(replay)->dag, index);
    return UNLIKELY(edges.end - edges.first > MOST_EDGES_AT_ONCE)
               ? follow_many(runner, replay, edges)
               : follow_few(runner, replay, edges);
}

/* The releases put every sink's work before the acquire of the last sink, which passes that work on
 * with the replay's claims. */
task_record *gears_replay_release_sink(task_record *replay) {
    replay_frame *frame = frame_of_replay(replay);
    bool is_last =
        frame->dag->has_launches &&
        atomic_fetch_sub_explicit(&frame->unreleased_sinks, 1, memory_order_acq_rel) == 1;
    return is_last ? gears_task_release(replay) : NULL;
}

/* ---- Starting. */

static int make_reduction(worker *runner, task_record *replay, const contribution_run *run,
                          task_record **fold) {
    reduction_desc wanted = {&replay->scope, run->target, run->op, run->leaves, run->leaf_count};
    reduction *made = NULL;
    int status = gears_reduction_make(&runner->cache, &wanted, &made);
    if (status != GEARS_OK) {
        return status;
    }
    *fold = reduction_fold(made);
    return gears_tree_prepare(&made->tree, *fold, run->op, run->count);
}

/* Makes the reductions of a kernel group's runs, or none of them. Nobody else knows of them, so
 * they need no lock. The replay's frame has room for the two tables after its struct. */
static SLOW_PATH int make_own_reductions(worker *runner, task_record *replay) {
    replay_frame *frame = frame_of_replay(replay);
    const task_dag *dag = frame->dag;
    frame->folds = memset(frame + 1, 0, dag->run_count * sizeof(task_record *));
    frame->places = (tree_place *)(void *)(frame->folds + dag->run_count);
    int status = GEARS_OK;
    for (size_t run = 0; status == GEARS_OK && run < dag->run_count; run++) {
        status = make_reduction(runner, replay, &dag->runs[run], &frame->folds[run]);
    }
    tree_place *place = frame->places;
    for (size_t run = 0; run < dag->run_count && frame->folds[run]; run++) {
        reduction *own = reduction_of_fold(frame->folds[run]);
        if (status != GEARS_OK) {
            gears_reduction_discard(&runner->cache, own);
            continue;
        }
        gears_reduction_give_to_replay(own, replay);
        for (size_t taken = 0; taken < dag->runs[run].count; taken++) {
            *place++ = gears_tree_take_leaf(&own->tree);
        }
        gears_tree_seal(&own->tree, NULL); /* with no deposit yet, it makes nothing ready */
    }
    return status;
}

/* No node runs, so the replay poisons all that they write. */
static SLOW_PATH void fail_whole(worker *runner, task_record *replay, int status) {
    gears_task_note_error(replay, status);
    replay_allow_poison(replay);
    schedule_next(runner, replay);
}

/* The replay joins from the start: `join_count` is its sinks, plus 1 that keeps it alive until this
 * function is done. Relaxed: queuing a task publishes the counts. */
void gears_replay_start(task_record *replay) {
    worker *runner = gears_this_worker;
    const task_dag *dag = frame_of_replay(replay)->dag;
    replay->context.phase = PHASE_ENDING;
    bool has_own_runs = dag->is_kernel_group && dag->run_count > 0;
    int status = UNLIKELY(has_own_runs) ? make_own_reductions(runner, replay) : GEARS_OK;
    if (status != GEARS_OK) {
        fail_whole(runner, replay, status);
        return;
    }
    atomic_store_explicit(&frame_of_replay(replay)->unreleased_sinks, dag->sink_count,
                          memory_order_relaxed);
    atomic_store_explicit(&replay->join_count, (int32_t)dag->sink_count + 1, memory_order_relaxed);
    queue_ready(runner, follow_many(runner, replay,
                                    (edge_range){dag->sources, dag->sources + dag->source_count}));
    if (count_down(&replay->join_count)) {
        schedule_next(runner, replay);
    }
}

/* ---- Loops on a GPU. The words are relaxed: `most` publishes nothing, and `rounds` is read after
 * the end of the launch has been seen. */

static void stop_if_cancelled(const replay_loop *loop) {
    if (gears_scope_cancels(loop->scope)) {
        atomic_store_explicit(&loop->words->most, 0, memory_order_relaxed);
    }
}

/* A cancellation looks under the wait lock, so either it finds the loop, or this finds it. */
void gears_loop_begin_on_device(replay_loop *loop, task_record *replay, loop_words *words) {
    outer_scope *outer = replay->scope.outer;
    wait_lock(outer->runtime);
    loop->words = words;
    loop->scope = task_of_scope(replay->parent)->parent;
    loop->next = outer->device_loops;
    outer->device_loops = loop;
    stop_if_cancelled(loop);
    wait_unlock(outer->runtime);
}

void gears_loop_count_rounds(replay_loop *loop, outer_scope *outer) {
    if (!loop->words) {
        loop->left--;
        return;
    }
    wait_lock(outer->runtime);
    replay_loop **link = &outer->device_loops;
    while (*link != loop) {
        link = &(*link)->next;
    }
    *link = loop->next;
    wait_unlock(outer->runtime);
    uint64_t rounds = atomic_load_explicit(&loop->words->rounds, memory_order_relaxed);
    GEARS_ASSERT(rounds <= loop->left);
    loop->left -= rounds;
    loop->words = NULL;
}

void gears_loops_cancel(outer_scope *outer) {
    for (const replay_loop *loop = outer->device_loops; loop; loop = loop->next) {
        stop_if_cancelled(loop);
    }
}
