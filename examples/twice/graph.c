#include "twice/graph.h"

#include "common/program.h"
#include "twice/body.h"

#include <gears/cuda.h>

#include <stdlib.h>

enum {
    MOST_FOR_ONE_SUBMITTER = 4096, /* with more slices, one thread cannot keep many workers busy */
    FEED_GRAIN = 64
};

static const gears_cuda_task twice_on_gpu = {
    .kernel = "twice", .image = twice_ptx, .elements_per_thread = 4};

GEARS_CODE_WITH_CUDA(twice, gears_no_frame, frame, &twice_on_gpu) {
    const gears_array *slice = &gears_slot(ctx, 0)->array;
    twice_vectorised(slice->pointer, slice->columns);
    return gears_exit(ctx);
}

int twice_slice(const twice_graph *graph) {
    gears_gear **slices = calloc(graph->slices, sizeof(gears_gear *));
    if (!slices) {
        program_fail(EXIT_RUN_FAILED, "no memory for %zu slices", graph->slices);
    }
    int status = gears_split(graph->scope, graph->array, graph->slices, slices);
    for (size_t key = 0; status == GEARS_OK && key < graph->slices; key++) {
        status = gears_bind(graph->scope, key, slices[key]);
    }
    free(slices);
    return status;
}

int twice_warm_up(const twice_graph *graph) {
    gears_gear *few = NULL;
    int status = gears_create(graph->scope, GEARS_VECTOR(uint32_t, (uint32_t[4]){0}, 4), &few);
    if (status == GEARS_OK) {
        gears_task task = {.code = &twice, .on = graph->on, GEARS_USES(gears_update(few))};
        status = gears_submit(graph->scope, &task);
    }
    if (status == GEARS_OK) {
        status = gears_destroy(graph->scope, few);
    }
    return status == GEARS_OK ? gears_wait(graph->scope, GEARS_FOREVER) : status;
}

static int submit_round(const twice_graph *graph) {
    int status = GEARS_OK;
    for (size_t key = 0; status == GEARS_OK && key < graph->slices; key++) {
        gears_task task = {
            .code = &twice, .on = graph->on, GEARS_USES(gears_use_key(key, GEARS_UPDATE))};
        status = gears_submit(graph->scope, &task);
    }
    return status;
}

/* With a hint for each, the first slices come back while the last are still going out. */
static int send_slices_home(const twice_graph *graph) {
    int status = GEARS_OK;
    for (size_t key = 0; status == GEARS_OK && key < graph->slices; key++) {
        gears_gear *slice = NULL;
        status = gears_find(graph->scope, key, &slice);
        status = status == GEARS_OK ? gears_prefetch(graph->scope, slice, GEARS_CPU, 0) : status;
    }
    return status;
}

typedef struct {
    gears_range keys;
    gears_scope *scope;
    const gears_tree *store;
} feed_frame;

static int note_slice(gears_node found, void *slices) {
    ((gears_gear **)slices)[found.key % FEED_GRAIN] = found.value;
    return 0;
}

/* The snapshot lets every worker look up its keys at once, with no lock and in one walk. A worker
 * runs the newest of its own tasks first, so they are submitted backwards to run forwards. */
GEARS_CODE(feed, feed_frame, f) {
    gears_gear *slices[FEED_GRAIN] = {NULL};
    gears_tree_visit(f->store, f->keys.begin, f->keys.end - 1, note_slice, slices);
    int status = GEARS_OK;
    for (size_t key = f->keys.end; status == GEARS_OK && key > f->keys.begin; key--) {
        gears_access access = gears_update(slices[(key - 1) % FEED_GRAIN]);
        status = gears_submit(f->scope, &(gears_task){.code = &twice, GEARS_USES(access)});
    }
    return status == GEARS_OK ? gears_exit(ctx) : status;
}

/* A task is never slowed for submitting, so a wait after each round bounds what is pending. */
static int run_fed_by_workers(const twice_graph *graph, uint64_t rounds) {
    gears_tree *store = NULL;
    int status = gears_snapshot(graph->scope, &store);
    feed_frame all = {{0, graph->slices, FEED_GRAIN}, graph->scope, store};
    for (uint64_t round = 0; status == GEARS_OK && round < rounds; round++) {
        status = gears_submit(graph->scope,
                              &(gears_task){.code = &feed, .arguments = &all, .flags = GEARS_LOOP});
        if (status == GEARS_OK) {
            status = gears_wait(graph->scope, GEARS_FOREVER);
        }
    }
    gears_tree_destroy(store);
    return status;
}

int twice_run(const twice_graph *graph, uint64_t rounds, bool to_host) {
    if (graph->on == GEARS_CPU && graph->slices > MOST_FOR_ONE_SUBMITTER) {
        return run_fed_by_workers(graph, rounds);
    }
    int status = GEARS_OK;
    for (uint64_t round = 0; status == GEARS_OK && round < rounds; round++) {
        status = submit_round(graph);
    }
    if (status == GEARS_OK && to_host && graph->on == GEARS_CUDA) {
        status = send_slices_home(graph);
    }
    return status == GEARS_OK ? gears_wait(graph->scope, GEARS_FOREVER) : status;
}
