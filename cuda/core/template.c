/* Building templates, keeping a few of each length for each stream, and launching them.
 *
 * To build a node costs more than a launch, and to set one a tenth of that. So templates are paid
 * for with *credit*, which a GPU gets for each kernel that queues up. It builds none until it has
 * had ENTRY_CREDIT, and then spends less time on building than templates save. */
#include "cuda/core/deferred.h"

#include <stdlib.h>

enum {
    FEWEST_NODES = 4,
    MOST_EXACT_NODES = 8, /* the lengths are all up to this, and then the powers of two */
    MOST_OF_LENGTH =
        STREAM_LAUNCHES / MOST_DEFERRED + 2, /* more than a full stream has in flight */
    ENTRY_CREDIT = 1024,
    CREDIT_PER_NODE = 2
};

struct graph_template {
    graph_template *next;
    size_t length;
    uint64_t batch_id; /* that it was last launched in */
    CUgraph graph;     /* the driver knows the nodes by this graph's */
    CUgraphExec compiled;
    CUgraphNode nodes[];
};

bool gears_templates_earn(device *gpu) {
    const cuda_driver *driver = &gpu->engine->driver;
    gpu->template_credit += gpu->template_credit < ENTRY_CREDIT;
    if (gpu->template_credit == ENTRY_CREDIT) {
        gpu->uses_templates = driver->graph_instantiate && driver->graph_update;
    }
    return gpu->uses_templates;
}

static void free_template(const cuda_driver *driver, graph_template *freed) {
    if (freed->compiled) {
        driver->graph_free(freed->compiled);
    }
    if (freed->graph) {
        driver->graph_destroy(freed->graph);
    }
    free(freed);
}

static bool add_nodes(const cuda_driver *driver, graph_template *made, const kernel_call *calls) {
    for (size_t index = 0; index < made->length; index++) {
        const CUgraphNode *before = index > 0 ? &made->nodes[index - 1] : NULL;
        if (driver->graph_add(&made->nodes[index], made->graph, before, before != NULL,
                              (const void *)&calls[index].node) != DRIVER_SUCCESS) {
            return false;
        }
    }
    return true;
}

/* Here and below, why the driver refuses does not matter: the kernels are then launched one by one,
 * which also finds a fault. */
static graph_template *build(const cuda_driver *driver, const kernel_call *calls, size_t length) {
    graph_template *made = calloc(1, sizeof *made + length * sizeof(CUgraphNode));
    CUgraph graph = NULL;
    if (!made || driver->graph_create(&graph, 0) != DRIVER_SUCCESS) {
        free(made);
        return NULL;
    }
    made->length = length;
    made->graph = graph;
    CUgraphExec compiled = NULL;
    if (!add_nodes(driver, made, calls) ||
        driver->graph_instantiate(&compiled, graph, 0) != DRIVER_SUCCESS) {
        free_template(driver, made);
        return NULL;
    }
    made->compiled = compiled;
    return made;
}

static bool set_nodes(const cuda_driver *driver, const graph_template *used,
                      const kernel_call *calls) {
    for (size_t index = 0; index < used->length; index++) {
        if (driver->graph_update(used->compiled, used->nodes[index],
                                 (const void *)&calls[index].node) != DRIVER_SUCCESS) {
            return false;
        }
    }
    return true;
}

/* A template that has the first `length` calls, or NULL. One that is in flight is left alone, since
 * the driver may have to wait for it. */
static graph_template *prepare(device_stream *stream, const kernel_call *calls, size_t length) {
    device *gpu = stream->gpu;
    const cuda_driver *driver = gears_device_driver(gpu);
    size_t in_flight = 0;
    for (graph_template *known = stream->templates; known; known = known->next) {
        if (known->length == length && known->batch_id <= stream->confirmed) {
            return set_nodes(driver, known, calls) ? known : NULL;
        }
        in_flight += known->length == length;
    }
    if (in_flight == MOST_OF_LENGTH || gpu->template_credit < length * CREDIT_PER_NODE) {
        return NULL;
    }
    gpu->template_credit -= length * CREDIT_PER_NODE;
    graph_template *made = build(driver, calls, length);
    if (made) {
        made->next = stream->templates;
        stream->templates = made;
    }
    return made;
}

static size_t next_shorter(size_t length) {
    return length > MOST_EXACT_NODES ? length / 2 : length - 1;
}

size_t gears_template_send(device_stream *stream, const kernel_call *calls, size_t count) {
    for (size_t length = MOST_DEFERRED; length >= FEWEST_NODES; length = next_shorter(length)) {
        graph_template *used = length <= count ? prepare(stream, calls, length) : NULL;
        if (used && stream->gpu->engine->driver.graph_launch(used->compiled, stream->handle) ==
                        DRIVER_SUCCESS) {
            used->batch_id = batch_at(stream, stream->next)->id;
            counter_add(&stream->gpu->counters.graphs, 1);
            return length;
        }
    }
    return 0;
}

void gears_templates_free(device *gpu) {
    for (device_stream *stream = gpu->streams; stream < gpu->streams + COMPUTE_STREAMS; stream++) {
        while (stream->templates) {
            graph_template *freed = stream->templates;
            stream->templates = freed->next;
            free_template(&gpu->engine->driver, freed);
        }
    }
}
