/* Recording tasks, and the life of the graph that holds them. */
#include "task/graph/graph.h"

#include "allocator/memory.h"
#include "task/device.h"
#include "task/proxy.h"
#include "task/submit/describe.h"
#include "task/submit/submit.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    FIRST_TASK_ROOM = 16
};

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

/* A key means what it is bound to at each submission, and a promise is kept only once. */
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

static int build_graph(gears_graph *graph) {
    int status = gears_graph_find_groups(graph);
    if (status == GEARS_OK) {
        status = gears_dag_connect(&graph->whole, &graph->memory);
    }
    return status == GEARS_OK
               ? gears_refuse_split_leaf(graph->whole.leaves, graph->whole.leaf_count)
               : status;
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
    status = recorder->cause ? gears_failure_report(recorder->cause, 0) : build_graph(made);
    if (status != GEARS_OK) {
        gears_graph_destroy(made);
        return status;
    }
    *graph = made;
    return GEARS_OK;
}

void gears_graph_release(gears_graph *graph) {
    /* The release puts our use before the free, whose acquire it pairs with. */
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
