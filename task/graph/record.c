/* Recording a graph, and the graph's life from gears_record_begin until it is freed.
 *
 * A recorder is a proxy scope (proxy.h). It checks and resolves each task as a submission does, but
 * keeps it as a node and runs nothing. A node is a copy of the task's frame, and a *prototype*: a
 * task's header with its slots and claims, from which each replay copies the task. Nodes that
 * differ only in their frames can share a prototype. */
#include "task/graph/graph.h"

#include "allocator/memory.h"
#include "base/hash.h"
#include "task/data/partition.h"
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
    uint64_t hash = hash_fibonacci((uintptr_t)desc->code);
    for (size_t slot = 0; slot < desc->slot_count; slot++) {
        hash = hash_fibonacci(hash + (uintptr_t)accesses->slots[slot]);
    }
    return (size_t)(hash >> 40) % RECENT_PROTOTYPES;
}

static bool has_accesses(const task_record *prototype, const access_set *accesses) {
    bool is_same = prototype->claim_count == accesses->leaf_count;
    for (size_t slot = 0; is_same && slot < prototype->context.slot_count; slot++) {
        is_same = prototype->context.slots[slot] == accesses->slots[slot] &&
                  (!(prototype->flags & TASK_HAS_VIEWS) ||
                   task_modes(prototype)[slot] == accesses->accesses[slot].mode);
    }
    for (size_t index = 0; is_same && index < prototype->claim_count; index++) {
        const claim *use = &task_claims(prototype)[index];
        is_same = use->queue == accesses->leaves[index].queue &&
                  use->mode == accesses->leaves[index].mode;
    }
    return is_same;
}

/* Each contribution has a place of its own, which its prototype names. */
static bool is_prototype_for(const task_record *prototype, const task_desc *desc) {
    const gears_context *context = &prototype->context;
    return prototype->code == desc->code && context_next(context) == desc->first &&
           context->frame_size == desc->frame.frame_size &&
           context->slot_count == desc->slot_count && context->device == desc->device &&
           prototype->context.route == desc->route &&
           task_precedence_or_zero(prototype) == desc->precedence &&
           prototype->flags == (desc->flags | TASK_IS_NODE) &&
           !(desc->flags & TASK_HAS_TEMPORARIES);
}

/* A prototype has no frame, so its slots follow the header. Its claims are in no dependency queue,
 * and count as granted: the replay holds the leaves for all its nodes. */
static void fill_prototype(task_record *prototype, gears_graph *graph, const task_desc *desc,
                           const access_set *accesses) {
    memset(prototype, 0, sizeof *prototype);
    task_init(prototype, &graph->recorder.scope, graph->recorder.runtime->table, desc,
              sizeof *prototype + greater(desc->frame.frame_size, SMALL_FRAME));
    prototype->flags |= TASK_IS_NODE;
    prototype->context.slots = (void *)(prototype->frame + room_before_slots(desc));
    if (desc->precedence > 0) {
        *task_precedence(prototype) = desc->precedence;
    }
    for (size_t slot = 0; slot < desc->slot_count; slot++) {
        gears_data *data = accesses->slots[slot];
        prototype->context.slots[slot] = data;
        graph->names_views |= data && gear_is_view(gear_of_data(data));
    }
    claim *filled = task_claims(prototype);
    for (const leaf_access *use = accesses->leaves; use < accesses->leaves + accesses->leaf_count;
         use++) {
        if (!mode_reduces(use->mode)) {
            claim_init(filled, NULL, use->queue, use->mode);
            atomic_init(&filled++->granted, true);
        }
    }
    if (desc->flags & TASK_HAS_USES) {
        gears_accesses_fill_uses(accesses, prototype);
    }
}

static void visit_gears(const task_record *prototype, void (*visit)(gears_gear *gear)) {
    for (size_t index = 0; index < prototype->claim_count; index++) {
        visit(task_claims(prototype)[index].queue->gear);
    }
    for (size_t slot = 0; slot < prototype->context.slot_count; slot++) {
        if (prototype->context.slots[slot]) {
            visit(gear_of_data(prototype->context.slots[slot]));
        }
    }
}

/* Reuses the latest prototype with the same hash if that is equal, or else makes a new one. */
static int find_prototype(gears_graph *graph, const task_desc *desc, const access_set *accesses,
                          const task_record **prototype) {
    const task_record **recent = &graph->recent_prototypes[hash_of(desc, accesses)];
    if (!*recent || !is_prototype_for(*recent, desc) || !has_accesses(*recent, accesses)) {
        size_t size = sizeof(task_record) + room_before_slots(desc) +
                      desc->slot_count * sizeof(gears_data *) + desc->claim_count * sizeof(claim);
        void *memory = NULL;
        int status = gears_heap_allocate(&graph->memory, 1, size, alignof(task_record), &memory);
        if (status != GEARS_OK) {
            return status;
        }
        fill_prototype(memory, graph, desc, accesses);
        visit_gears(memory, gears_gear_retain);
        task_push(&graph->prototypes, memory);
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

static int make_room_for(gears_graph *graph, size_t claim_count) {
    if (greater(graph->task_count + 1, graph->claim_count + claim_count) > MAX_GRAPH_CLAIMS) {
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

static ALWAYS_INLINE int append(gears_graph *graph, const graph_node *node) {
    int status = make_room_for(graph, node->prototype->claim_count);
    if (status == GEARS_OK) {
        graph->tasks[graph->task_count++] = *node;
        graph->claim_count += node->prototype->claim_count;
        graph->task_flags |= node->prototype->flags;
    }
    return status;
}

int gears_graph_append(gears_graph *graph, const graph_node *node) {
    return append(graph, node);
}

/* Replaces a leaf's queue by the graph's own for it. */
static int use_exclusion_queue(gears_graph *graph, dep_queue **queue) {
    int status = graph->exclusion_queues ? GEARS_OK : gears_tree_create(&graph->exclusion_queues);
    void *own = NULL;
    if (status == GEARS_OK && !gears_tree_get(graph->exclusion_queues, (uintptr_t)*queue, &own)) {
        status = gears_heap_allocate(&graph->memory, 1, sizeof(dep_queue), CACHE_LINE, &own);
        if (status == GEARS_OK) {
            *(dep_queue *)own = (dep_queue){.gear = (*queue)->gear};
            status = gears_tree_put(graph->exclusion_queues, (uintptr_t)*queue, own);
        }
    }
    *queue = own;
    return status;
}

/* Kernels are sent one by one anyway, and those of a CUDA graph could not exclude each other. So
 * theirs are plain updates. */
static int record_commuting(gears_graph *graph, access_set *accesses, bool is_for_gpu) {
    int status = GEARS_OK;
    for (size_t index = 0; status == GEARS_OK && index < accesses->leaf_count; index++) {
        leaf_access *use = &accesses->leaves[index];
        use->mode = is_for_gpu ? (unsigned)mode_in_order(use->mode) : use->mode;
        status = mode_commutes(use->mode) ? use_exclusion_queue(graph, &use->queue) : GEARS_OK;
    }
    accesses->flags &= is_for_gpu ? ~(unsigned)TASK_NEEDS_EXCLUSION : ~0U;
    return status;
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
        if (!access.gear && access.mode && !mode_is_scratch(access.mode)) {
            return REFUSE(GEARS_ERROR_INVALID,
                          "the access by key %" PRIu64
                          " cannot be recorded: gears_find, in another scope, gives its handle",
                          access.key);
        }
    }
    return GEARS_OK;
}

int gears_graph_record(gears_graph *graph, const gears_task *task, unsigned system_flags) {
    task_desc desc;
    int status = gears_task_describe(graph->recorder.runtime, task, system_flags, &desc);
    if (status == GEARS_OK) {
        status = check_handles(task);
    }
    if (status != GEARS_OK) {
        return status;
    }
    access_set accesses;
    status = gears_accesses_resolve(&accesses, &graph->recorder.scope, task->accesses,
                                    task->access_count, false);
    if (status == GEARS_OK && (accesses.flags & TASK_NEEDS_EXCLUSION)) {
        status = record_commuting(graph, &accesses, desc.route == ROUTE_DEVICE);
    }
    graph_node node;
    if (status == GEARS_OK) {
        accesses_describe(&accesses, &desc);
        status = gears_node_make(graph, &desc, &accesses, &node);
    }
    status = status == GEARS_OK ? append(graph, &node) : status;
    gears_accesses_clear(&accesses);
    return status;
}

/* The distributed scope of the first such gear that the task names, or NULL. */
static SLOW_PATH gears_scope *distributed_scope_of(const gears_task *task) {
    size_t count = task->accesses && task->access_count <= GEARS_MAX_SLOTS ? task->access_count : 0;
    for (size_t index = 0; index < count; index++) {
        const gears_gear *gear = task->accesses[index].gear;
        if (gear && gear_is_distributed(gear)) {
            return &((outer_scope *)gear->domain)->scope;
        }
    }
    return NULL;
}

/* A distributed gear is looked for only once a task has been refused, so that others do not pay. */
static int record_task(gears_scope *recorder, const gears_task *task) {
    gears_graph *graph = CONTAINER_OF(recorder, gears_graph, recorder.scope);
    gears_scope *distributed = graph->distributed;
    int status = distributed ? GEARS_OK : gears_graph_record(graph, task, 0);
    if (status != GEARS_OK) {
        distributed = distributed_scope_of(task);
    }
    if (distributed) {
        status = distributed->outer->ops->record(distributed, graph, task);
    }
    return status == GEARS_OK ? status : gears_refuse_task(recorder, task->code, status);
}

static const scope_ops recorder_ops = {
    .submit = record_task,
    .refusal = "cannot be recorded: only gears_submit can",
    .callback_refusal = "cannot be recorded: gears_record_defer frees what a recorded task holds",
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

static int check_recorder(const gears_scope *recorder) {
    if (!recorder || recorder->outer->ops != &recorder_ops) {
        return REFUSE(GEARS_ERROR_INVALID, "the scope is not one that is recording");
    }
    return gears_runtime_check(scope_runtime(recorder));
}

static int add_cleanup(gears_scope *recorder, gears_cleanup *cleanup, void *argument) {
    gears_graph *graph = CONTAINER_OF(recorder, gears_graph, recorder.scope);
    void *memory = NULL;
    int status = cleanup ? gears_heap_allocate(&graph->memory, 1, sizeof(cleanup_record),
                                               alignof(cleanup_record), &memory)
                         : refuse_null("the cleanup");
    if (status != GEARS_OK) {
        proxy_note_refusal(recorder, status);
        return status;
    }
    *(cleanup_record *)memory = (cleanup_record){graph->cleanups, cleanup, argument};
    graph->cleanups = memory;
    return GEARS_OK;
}

int gears_record_defer(gears_scope *recorder, gears_cleanup *cleanup, void *argument) {
    int status = check_recorder(recorder);
    status = status == GEARS_OK ? add_cleanup(recorder, cleanup, argument) : status;
    if (status != GEARS_OK && cleanup) {
        gears_call_back(cleanup, argument);
    }
    return status;
}

static int build(gears_graph *graph) {
    gears_scope *distributed = graph->distributed;
    if (graph->recorder.scope.cause) {
        return gears_failure_report(graph->recorder.scope.cause, 0);
    }
    return distributed ? distributed->outer->ops->end_recording(distributed, graph)
                       : gears_graph_build(graph);
}

int gears_record_end(gears_scope *recorder, gears_graph **graph) {
    if (CLEAR_HANDLE(graph) != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    int status = check_recorder(recorder);
    if (status != GEARS_OK) {
        return status;
    }
    gears_graph *made = CONTAINER_OF(recorder, gears_graph, recorder.scope);
    status = build(made);
    made->recorder.ops = NULL;
    if (status != GEARS_OK) {
        gears_graph_destroy(made);
        return status;
    }
    *graph = made;
    return GEARS_OK;
}

static void run_cleanups(gears_graph *graph) {
    int cancel_state = thread_disable_cancel();
    while (graph->cleanups) {
        cleanup_record *cleanup = graph->cleanups;
        graph->cleanups = cleanup->earlier;
        gears_call_back(cleanup->run, cleanup->argument);
    }
    thread_restore_cancel(cancel_state);
}

void gears_graph_release(gears_graph *graph) {
    /* The release puts this thread's use of the graph before the acquire of whoever frees it. */
    if (atomic_fetch_sub_explicit(&graph->references, 1, memory_order_acq_rel) != 1) {
        return;
    }
    run_cleanups(graph);
    for (task_dag *group = graph->kernel_groups; group; group = group->next_group) {
        gears_device_forget(group->on_device);
    }
    while (graph->prototypes) {
        visit_gears(task_pop(&graph->prototypes), gears_gear_release);
    }
    for (size_t index = 0; index < graph->run_count; index++) {
        const contribution_run *run = &graph->runs[index];
        for (size_t leaf = 0; leaf < run->leaf_count; leaf++) {
            gears_gear_release(run->leaves[leaf].queue->gear);
        }
    }
    gears_tree_destroy(graph->exclusion_queues);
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

bool gears_graphs_destroy_next(gears_runtime *runtime) {
    gears_graph *graph = CONTAINER_OF(runtime->gears.graphs.next, gears_graph, link);
    bool calls_back = graph->cleanups != NULL;
    gears_graph_destroy(graph);
    return calls_back;
}
