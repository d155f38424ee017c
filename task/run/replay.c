/* Going along the edges of a run: making each node's task when that is ready. */
#include "task/run/run.h"

enum {
    MOST_EDGES_AT_ONCE = 64
};

typedef struct {
    const uint32_t *first;
    const uint32_t *end;
} edge_range;

static edge_range edges_from(const graph_plan *plan, uint32_t index) {
    const uint32_t *first = plan->edges + plan->nodes[index].first_edge;
    return (edge_range){first, first + plan->nodes[index].edge_count};
}

static ALWAYS_INLINE task_record *make_task(worker *runner, task_record *run,
                                            const graph_node *node, uint32_t index) {
    size_t frame_size = node->model->context.frame_size;
    task_record *task = LIKELY(frame_size <= SMALL_FRAME)
                            ? pool_take(&runner->cache, SMALL_TASK)
                            : pool_take(&runner->cache, sizeof *task + frame_size);
    if (UNLIKELY(!task)) {
        return NULL;
    }
    memcpy(task, node->model, sizeof *task);
    task->context.frame = task->frame;
    task->scope.outer = run->scope.outer;
    task->parent = &run->scope;
    task->sequence = index;
    frame_fill_quickly(task->frame, &(frame_plan){node->frame, frame_size, frame_size});
    task_guard_frame(task, frame_size);
    return task;
}

task_record *gears_node_task(worker *runner, task_record *run, uint32_t index) {
    return make_task(runner, run, &frame_of_run(run)->plan->nodes[index], index);
}

/* Each release publishes what a predecessor wrote to the acquire of the last. That one has the
 * count to itself, and the next run is ordered after this one by their claims. */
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

/* ---- With no memory for its task, a node fails where it stands. */

static void fail_node(task_record *run, uint32_t index) {
    const task_record *model = frame_of_run(run)->plan->nodes[index].model;
    gears_error_format(GEARS_ERROR_MEMORY, "no memory for the recorded task '%s'",
                       code_name(model->code));
    failure *cause = gears_failure_make(GEARS_ERROR_MEMORY);
    for (const claim *use = task_claims(model); use < task_claims(model) + model->claim_count;
         use++) {
        if (!only_reads(use)) {
            gears_gear_set_poison(use->node->gear, gears_failure_retain(cause));
        }
    }
    gears_scope_record(&run->scope, cause, index);
}

/* Those that fail are stacked, since a chain of them would overflow a recursion. A node that is
 * ready is ours alone, so its count can be the link. Node 0 is nobody's successor, and ends the
 * stack. */
static void pass_failed_node(worker *runner, task_record *run, uint32_t index, uint32_t *stack,
                             task_record **ready) {
    const graph_plan *plan = frame_of_run(run)->plan;
    edge_range edges = edges_from(plan, index);
    fail_node(run, index);
    if (edges.first == edges.end) {
        task_unblock(run, ready);
    }
    for (const uint32_t *edge = edges.first; edge < edges.end; edge++) {
        graph_node *successor = &plan->nodes[*edge];
        if (is_last_predecessor(successor) &&
            !task_push(ready, gears_node_task(runner, run, *edge))) {
            atomic_store_explicit(&successor->waiting, *stack, memory_order_relaxed);
            *stack = *edge;
        }
    }
}

static SLOW_PATH task_record *fail_without_task(worker *runner, task_record *run, uint32_t index,
                                                task_record *ready) {
    uint32_t stack = 0;
    pass_failed_node(runner, run, index, &stack, &ready);
    while (stack != 0) {
        index = stack;
        graph_node *node = &frame_of_run(run)->plan->nodes[index];
        stack =
            atomic_exchange_explicit(&node->waiting, node->predecessor_count, memory_order_relaxed);
        pass_failed_node(runner, run, index, &stack, &ready);
    }
    return ready;
}

/* ---- The usual way. */

static ALWAYS_INLINE task_record *follow_few(worker *runner, task_record *run, edge_range edges) {
    graph_node *nodes = frame_of_run(run)->plan->nodes;
    task_record *ready = NULL;
    for (const uint32_t *edge = edges.first; edge < edges.end; edge++) {
        uint32_t index = *edge;
        if (is_last_predecessor(&nodes[index]) &&
            UNLIKELY(!task_push(&ready, make_task(runner, run, &nodes[index], index)))) {
            ready = fail_without_task(runner, run, index, ready);
        }
    }
    return ready;
}

static gears_code fan_code;

/* Leaves some edges to a child of the run, which counts as a sink does. Relaxed: the edges that we
 * keep lead to a sink that is still in the count. */
static bool leave_to_fan(worker *runner, task_record *run, edge_range edges) {
    if (table_enter(run->context.table, &fan_code) != GEARS_OK) {
        return false;
    }
    task_recipe recipe = {.code = &fan_code,
                          .first = code_id(&fan_code),
                          .frame = {&edges, sizeof edges, sizeof edges},
                          .flags = TASK_ALWAYS};
    task_record *fan = task_take(&runner->cache, &run->scope, &recipe);
    if (fan) {
        fan->sequence = 0;
        atomic_fetch_add_explicit(&run->awaited, 1, memory_order_relaxed);
        schedule(runner, fan);
    }
    return fan != NULL;
}

/* A worker halves a long list, as it does a loop. So the others help, and few tasks exist at once.
 * The halves depend on addresses, which a serial run must not. */
static SLOW_PATH task_record *follow_many(worker *runner, task_record *run, edge_range edges) {
    while (edges.end - edges.first > MOST_EDGES_AT_ONCE && !runner->is_blocking &&
           frame_of_run(run)->plan->is_uniform && !runner->runtime->meta.is_serial) {
        const uint32_t *middle = edges.first + (edges.end - edges.first) / 2;
        if (!leave_to_fan(runner, run, (edge_range){middle, edges.end})) {
            break;
        }
        edges.end = middle;
    }
    return follow_few(runner, run, edges);
}

/* A stack comes out latest first, which is right for a deque. */
static void queue_ready(worker *runner, task_record *ready) {
    if (runner->is_blocking) {
        gears_schedule_all(ready);
    } else {
        schedule_successors(runner, ready);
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

task_record *gears_run_advance(worker *runner, task_record *run, uint32_t index) {
    edge_range edges = edges_from(frame_of_run(run)->plan, index);
    return UNLIKELY(edges.end - edges.first > MOST_EDGES_AT_ONCE) ? follow_many(runner, run, edges)
                                                                  : follow_few(runner, run, edges);
}

/* The releases put every sink's work before the acquire of the last, which passes it on. */
task_record *gears_run_pass_sink(task_record *run) {
    run_frame *frame = frame_of_run(run);
    bool is_last =
        frame->plan->has_launches &&
        atomic_fetch_sub_explicit(&frame->unreleased_sinks, 1, memory_order_acq_rel) == 1;
    return is_last ? gears_task_release(run) : NULL;
}

/* The run counts as joined from the start, with one more for ourselves. Relaxed: queuing a task
 * publishes the counts. */
void gears_run_start(task_record *run) {
    worker *runner = gears_this_worker;
    const graph_plan *plan = frame_of_run(run)->plan;
    run->phase = PHASE_ENDING;
    atomic_store_explicit(&frame_of_run(run)->unreleased_sinks, plan->sink_count,
                          memory_order_relaxed);
    atomic_store_explicit(&run->awaited, (int32_t)plan->sink_count + 1, memory_order_relaxed);
    queue_ready(
        runner,
        follow_many(runner, run, (edge_range){plan->sources, plan->sources + plan->source_count}));
    if (task_count_down(run)) {
        schedule_next(runner, run);
    }
}
