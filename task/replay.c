/* Replaying a graph: submitting its run, and making each node's task when that is ready. */
#include "task/graph.h"

#include "codegear/dispatch.h"
#include "task/device.h"
#include "task/submit.h"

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
    return task;
}

task_record *gears_node_task(worker *runner, task_record *run, uint32_t index) {
    return make_task(runner, run, &frame_of_run(run)->plan->nodes[index], index);
}

/* Each release publishes what a predecessor wrote to the acquire of the last. That one has the
 * count to itself, and the next run is ordered after this one by their claims. */
static bool is_last_predecessor(graph_node *node) {
    if (node->predecessor_count == 1) {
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
    const uint32_t *edges = plan->edges + plan->nodes[index].first_edge;
    const uint32_t *end = edges + plan->nodes[index].edge_count;
    fail_node(run, index);
    if (edges == end) {
        task_unblock(run, ready);
    }
    for (; edges < end; edges++) {
        graph_node *successor = &plan->nodes[*edges];
        if (is_last_predecessor(successor) &&
            !task_push(ready, gears_node_task(runner, run, *edges))) {
            atomic_store_explicit(&successor->waiting, *stack, memory_order_relaxed);
            *stack = *edges;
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

/* ---- Going along the edges. */

static ALWAYS_INLINE task_record *add_task(worker *runner, task_record *run,
                                           const graph_node *nodes, uint32_t index,
                                           task_record *ready) {
    return task_push(&ready, make_task(runner, run, &nodes[index], index))
               ? ready
               : fail_without_task(runner, run, index, ready);
}

task_record *gears_run_advance(worker *runner, task_record *run, uint32_t index) {
    const graph_plan *plan = frame_of_run(run)->plan;
    graph_node *nodes = plan->nodes;
    const uint32_t *edges = plan->edges + nodes[index].first_edge;
    task_record *ready = NULL;
    for (const uint32_t *end = edges + nodes[index].edge_count; edges < end; edges++) {
        uint32_t successor = *edges;
        if (is_last_predecessor(&nodes[successor])) {
            ready = add_task(runner, run, nodes, successor, ready);
        }
    }
    return ready;
}

/* The run counts as joined from the start, with one more for ourselves. Relaxed: queuing a task
 * publishes the count. */
void gears_run_start(worker *runner, task_record *run) {
    const graph_plan *plan = frame_of_run(run)->plan;
    run->phase = PHASE_ENDING;
    atomic_store_explicit(&run->awaited, (int32_t)plan->sink_count + 1, memory_order_relaxed);
    for (uint32_t index = 0; index < plan->source_count; index++) {
        uint32_t source = runner->is_blocking ? plan->source_count - 1 - index : index;
        for (task_record *ready = add_task(runner, run, plan->nodes, plan->sources[source], NULL);
             ready;) {
            schedule(runner, task_pop(&ready));
        }
    }
    if (task_count_down(run)) {
        schedule_next(runner, run);
    }
}

/* ---- The run. */

static void start_on_worker(task_record *run) {
    gears_run_start(run->runner, run);
}

static int hand_to_nodes(gears_context *context, void *frame) {
    (void)context;
    ((run_frame *)frame)->hand_off = start_on_worker;
    return STEP_HAND_OFF;
}

static gears_code replay_code = {.name = "gears_replay", .run = hand_to_nodes};

/* It starts even if it is cancelled, and leaves poison to its nodes. So each of those meets the
 * fate that it would as a task of its own. */
int gears_run_recipe(gears_runtime *runtime, const run_frame *frame, task_recipe *recipe) {
    bool is_stretch = frame->plan->is_stretch;
    gears_code *first = is_stretch ? gears_device_stretch_code() : &replay_code;
    int status = table_enter(runtime->table, first);
    if (status != GEARS_OK) {
        return status;
    }
    *recipe = (task_recipe){.code = &replay_code,
                            .first = code_id(first),
                            .frame = {frame, sizeof *frame, sizeof *frame},
                            .route = frame->plan->needs_no_worker ? ROUTE_DEVICE : ROUTE_NORMAL,
                            .flags = TASK_ALWAYS | TASK_SKIPS_FETCH | TASK_LEAVES_POISON |
                                     (frame->graph ? TASK_HOLDS_GRAPH : 0),
                            .device = is_stretch ? frame->plan->nodes->model->context.device : 0};
    return GEARS_OK;
}

static int submit_run(gears_scope *scope, gears_graph *graph) {
    if (!graph || graph->recorder.runtime != scope_runtime(scope)) {
        return REFUSE(GEARS_ERROR_INVALID, "the graph is NULL, or of another runtime");
    }
    run_frame frame = {.plan = &graph->whole, .graph = graph};
    task_recipe recipe;
    int status = gears_run_recipe(scope_runtime(scope), &frame, &recipe);
    if (status != GEARS_OK) {
        return status;
    }
    /* Relaxed: the caller has a reference. */
    atomic_fetch_add_explicit(&graph->references, 1, memory_order_relaxed);
    status = gears_submit_leaves(scope, &recipe, graph->whole.wishes, graph->whole.wish_count);
    if (status != GEARS_OK) {
        gears_graph_release(graph);
    }
    return status;
}

int gears_replay(gears_scope *scope, gears_graph *graph) {
    int status = gears_scope_check(scope, __func__);
    return status == GEARS_OK ? gears_submit_end(scope, &replay_code, submit_run(scope, graph))
                              : status;
}
