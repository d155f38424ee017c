/* Recording a graph, and the graph's life from gears_record_begin until it is freed.
 *
 * A recorder is a proxy scope (proxy.h). It checks and resolves each task as a submission does, but
 * keeps it as a node and runs nothing. A node is a copy of the task's frame, and a *prototype*: a
 * task's header with its slots and claims, from which each replay copies the task. Nodes that
 * differ only in their frames can share a prototype. */
#include "task/graph/graph.h"

#include "allocator/memory.h"
#include "task/device.h"
#include "task/meta.h"
#include "task/proxy.h"
#include "task/submit/submit.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    FIRST_TASK_ROOM = 16
};

/* ---- Prototypes. */

static size_t hash_of(const task_desc *desc, const access_set *accesses) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (uintptr_t)desc->code * golden_ratio;
    for (size_t slot = 0; slot < desc->slot_count; slot++) {
        hash = (hash + (uintptr_t)accesses->slots[slot]) * golden_ratio;
    }
    return (size_t)(hash >> 40) % RECENT_PROTOTYPES;
}

static bool has_accesses(const task_record *prototype, const access_set *accesses) {
    bool is_same = prototype->claim_count == accesses->leaf_count;
    for (size_t slot = 0; is_same && slot < prototype->context.slot_count; slot++) {
        is_same = prototype->context.slots[slot] == accesses->slots[slot];
    }
    for (size_t index = 0; is_same && index < prototype->claim_count; index++) {
        const claim *use = &task_claims(prototype)[index];
        is_same = use->queue == accesses->leaves[index].queue &&
                  use->mode == accesses->leaves[index].mode;
    }
    return is_same;
}

static bool is_prototype_for(const task_record *prototype, const task_desc *desc) {
    const gears_context *context = &prototype->context;
    return prototype->code == desc->code && context_next(context) == desc->first &&
           context->frame_size == desc->frame.frame_size &&
           context->slot_count == desc->slot_count && context->device == desc->device &&
           prototype->context.route == desc->route &&
           task_precedence_or_zero(prototype) == desc->precedence &&
           prototype->flags == (desc->flags | TASK_IS_NODE);
}

/* A prototype has no frame, so its slots follow the header. Its claims are in no dependency queue,
 * and count as granted: the replay holds the leaves for all its nodes. */
static void fill_prototype(task_record *prototype, gears_graph *graph, const task_desc *desc,
                           const access_set *accesses) {
    memset(prototype, 0, sizeof *prototype);
    task_init(prototype, &graph->recorder.scope, graph->recorder.runtime->table, desc,
              sizeof *prototype + greater(desc->frame.frame_size, SMALL_FRAME));
    prototype->flags |= TASK_IS_NODE;
    prototype->claim_count = (uint32_t)accesses->leaf_count;
    prototype->context.slots = (void *)(prototype->frame + room_for_precedence(desc));
    if (desc->precedence > 0) {
        *task_precedence(prototype) = desc->precedence;
    }
    for (size_t slot = 0; slot < desc->slot_count; slot++) {
        prototype->context.slots[slot] = accesses->slots[slot];
    }
    for (size_t index = 0; index < accesses->leaf_count; index++) {
        claim *use = &task_claims(prototype)[index];
        claim_init(use, NULL, accesses->leaves[index].queue, accesses->leaves[index].mode);
        atomic_init(&use->granted, true);
    }
}

/* Reuses the latest prototype with the same hash if that is equal, or else makes a new one. */
static int find_prototype(gears_graph *graph, const task_desc *desc, const access_set *accesses,
                          const task_record **prototype) {
    const task_record **recent = &graph->recent_prototypes[hash_of(desc, accesses)];
    if (!*recent || !is_prototype_for(*recent, desc) || !has_accesses(*recent, accesses)) {
        size_t size = sizeof(task_record) + room_for_precedence(desc) +
                      desc->slot_count * sizeof(gears_data *) +
                      accesses->leaf_count * sizeof(claim);
        void *memory = NULL;
        int status = gears_heap_allocate(&graph->memory, 1, size, alignof(task_record), &memory);
        if (status != GEARS_OK) {
            return status;
        }
        fill_prototype(memory, graph, desc, accesses);
        *recent = memory;
    }
    *prototype = *recent;
    return GEARS_OK;
}

int gears_node_make(gears_graph *graph, const task_desc *desc, const access_set *accesses,
                    graph_node *node) {
    const task_record *prototype = NULL;
    void *frame = NULL;
    int status = find_prototype(graph, desc, accesses, &prototype);
    if (status == GEARS_OK) {
        status =
            gears_heap_allocate(&graph->memory, 1, desc->frame.frame_size, sizeof(void *), &frame);
    }
    if (status == GEARS_OK) {
        frame_fill(frame, &desc->frame);
        *node = (graph_node){.prototype = prototype, .frame = frame};
    }
    if (status == GEARS_OK && task_is_inspected(prototype)) {
        gears_meta_recorded((task_record *)prototype);
    }
    return status;
}

/* ---- Recording. */

static int make_room_for(gears_graph *graph, const access_set *accesses) {
    if (greater(graph->task_count + 1, graph->claim_count + accesses->leaf_count) >
        MAX_GRAPH_CLAIMS) {
        return REFUSE(GEARS_ERROR_LIMIT, "a graph has at most %d tasks, and as many uses of parts",
                      MAX_GRAPH_CLAIMS);
    }
    if (graph->task_count < graph->task_room) {
        return GEARS_OK;
    }
    size_t room = greater(2 * graph->task_room, FIRST_TASK_ROOM);
    graph_node *larger = gears_memory_allocate(room, sizeof *larger);
    if (!larger) {
        return no_memory_for("a graph's tasks");
    }
    if (graph->tasks) {
        memcpy(larger, graph->tasks, graph->task_count * sizeof *larger);
    }
    free(graph->tasks);
    graph->tasks = larger;
    graph->task_room = room;
    return GEARS_OK;
}

static int append(gears_graph *graph, const task_desc *desc, const access_set *accesses) {
    int status = make_room_for(graph, accesses);
    if (status == GEARS_OK) {
        status = gears_node_make(graph, desc, accesses, &graph->tasks[graph->task_count]);
    }
    if (status != GEARS_OK) {
        return status;
    }
    for (size_t index = 0; index < accesses->leaf_count; index++) {
        root_retain(accesses->leaves[index].queue->gear->root);
    }
    graph->task_count++;
    graph->claim_count += accesses->leaf_count;
    return GEARS_OK;
}

/* Refuses what a replay could not repeat: a key means what it is bound to at each submission, and a
 * promise is kept only once. */
static int check_handles(const gears_task *task) {
    for (size_t index = 0; index < task->access_count; index++) {
        gears_access access = task->accesses[index];
        if (mode_is_for_promise(access.mode)) {
            return REFUSE(GEARS_ERROR_INVALID, "promise %" PRIu64 " cannot be recorded",
                          access.key);
        }
        if (!access.gear && access.mode) {
            return REFUSE(GEARS_ERROR_INVALID,
                          "the access by key %" PRIu64
                          " cannot be recorded: gears_find, in another scope, gives its handle",
                          access.key);
        }
    }
    return GEARS_OK;
}

static int add_task(gears_graph *graph, const gears_task *task) {
    task_desc desc;
    int status = gears_task_describe(graph->recorder.runtime, task, 0, &desc);
    if (status == GEARS_OK) {
        status = check_handles(task);
    }
    if (status != GEARS_OK) {
        return status;
    }
    access_set accesses;
    status = gears_accesses_resolve(&accesses, &graph->recorder.scope, task->accesses,
                                    task->access_count);
    if (status == GEARS_OK) {
        status = append(graph, &desc, &accesses);
    }
    gears_accesses_clear(&accesses);
    return status;
}

static int record_task(gears_scope *recorder, const gears_task *task) {
    int status = add_task(CONTAINER_OF(recorder, gears_graph, recorder.scope), task);
    return status == GEARS_OK ? status : gears_refuse_task(recorder, task->code, status);
}

static const scope_ops recorder_ops = {.submit = record_task,
                                       .refusal = "cannot be recorded: only gears_submit can",
                                       .keeps_refusals = true};

int gears_record_begin(gears_runtime *runtime, gears_scope **recorder) {
    if (CLEAR_HANDLE(recorder) != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    int status = gears_runtime_check(runtime);
    if (status != GEARS_OK) {
        return status;
    }
    gears_graph *graph = gears_memory_zeroed(1, sizeof *graph);
    if (!graph) {
        return no_memory_for("a graph");
    }
    proxy_init(&graph->recorder, runtime, &recorder_ops);
    graph->memory = bump_heap_make(SIZE_MAX);
    atomic_init(&graph->references, 1);
    pthread_mutex_lock(&runtime->gears.lock);
    list_append(&runtime->gears.graphs, &graph->link);
    pthread_mutex_unlock(&runtime->gears.lock);
    *recorder = &graph->recorder.scope;
    return GEARS_OK;
}

int gears_record_end(gears_scope *recorder, gears_graph **graph) {
    if (CLEAR_HANDLE(graph) != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    if (!recorder || recorder->outer->ops != &recorder_ops) {
        return REFUSE(GEARS_ERROR_INVALID, "the scope is not one that is recording");
    }
    int status = gears_runtime_check(scope_runtime(recorder));
    if (status != GEARS_OK) {
        return status;
    }
    gears_graph *made = CONTAINER_OF(recorder, gears_graph, recorder.scope);
    made->recorder.ops = NULL;
    status = recorder->cause ? gears_failure_report(recorder->cause, 0) : gears_graph_build(made);
    if (status != GEARS_OK) {
        gears_graph_destroy(made);
        return status;
    }
    *graph = made;
    return GEARS_OK;
}

void gears_graph_release(gears_graph *graph) {
    /* The release puts this thread's use of the graph before the acquire of whoever frees it. */
    if (atomic_fetch_sub_explicit(&graph->references, 1, memory_order_acq_rel) != 1) {
        return;
    }
    for (task_dag *group = graph->kernel_groups; group; group = group->next_group) {
        gears_device_forget(group->on_device);
    }
    for (size_t task = 0; task < graph->task_count; task++) {
        const task_record *prototype = graph->tasks[task].prototype;
        for (size_t index = 0; index < prototype->claim_count; index++) {
            gears_root_release(task_claims(prototype)[index].queue->gear->root);
        }
    }
    gears_failure_release(graph->recorder.scope.cause);
    gears_heap_clear(&graph->memory);
    free(graph->tasks);
    free(graph);
}

void gears_graph_destroy(gears_graph *graph) {
    if (!graph || gears_runtime_check(graph->recorder.runtime) != GEARS_OK) {
        return;
    }
    gears_runtime *runtime = graph->recorder.runtime;
    pthread_mutex_lock(&runtime->gears.lock);
    list_remove(&graph->link);
    pthread_mutex_unlock(&runtime->gears.lock);
    gears_graph_release(graph);
}

void gears_graphs_free(gears_runtime *runtime) {
    LIST_EACH (link, &runtime->gears.graphs) {
        gears_graph_release(CONTAINER_OF(link, gears_graph, link));
    }
}
