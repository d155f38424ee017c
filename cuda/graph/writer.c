/* Writing a CUDA graph lane by lane, with nodes or by capture: see graph_writer. */
#include "cuda/graph/build.h"

static int order_streams(const graph_writer *writer, size_t later, size_t earlier) {
    const graph_lanes *lanes = writer->lanes;
    CUevent event = lanes->events[earlier];
    int status = DEVICE_CALL(writer->gpu, event_record(event, lanes->streams[earlier]->handle),
                             "ordering lanes");
    if (status != GEARS_OK) {
        return status;
    }
    return DEVICE_CALL(writer->gpu, stream_wait(lanes->streams[later]->handle, event, 0),
                       "ordering lanes");
}

int gears_writer_mark(graph_writer *writer, size_t lane, lane_mark *mark) {
    if (!writer->lanes) {
        mark->node = writer->follows[lane][lane];
        return GEARS_OK;
    }
    CUevent event = NULL;
    int status = DEVICE_CALL(writer->gpu, event_create(&event, DRIVER_EVENT_DISABLE_TIMING),
                             "ordering lanes");
    if (status != GEARS_OK) {
        return status;
    }
    mark->event = event;
    return DEVICE_CALL(writer->gpu, event_record(event, writer->lanes->streams[lane]->handle),
                       "ordering lanes");
}

int gears_writer_await(graph_writer *writer, size_t lane, size_t other, const lane_mark *mark) {
    if (!writer->lanes) {
        writer->follows[lane][other] = mark->node;
        return GEARS_OK;
    }
    return DEVICE_CALL(writer->gpu,
                       stream_wait(writer->lanes->streams[lane]->handle, mark->event, 0),
                       "ordering lanes");
}

static int add_node(graph_writer *writer, size_t lane, const driver_kernel_node *kernel) {
    CUgraphNode *follows = writer->follows[lane];
    CUgraphNode predecessors[MOST_LANES];
    size_t count = 0;
    for (size_t other = 0; other < writer->lane_count; other++) {
        predecessors[count] = follows[other];
        count += follows[other] != NULL;
        follows[other] = NULL;
    }
    return DEVICE_CALL(writer->gpu,
                       graph_add(&follows[lane], writer->graph, count ? predecessors : NULL, count,
                                 (const void *)kernel),
                       "adding to a CUDA graph");
}

int gears_writer_add(graph_writer *writer, size_t lane, const driver_kernel_node *kernel) {
    if (!writer->lanes) {
        return add_node(writer, lane, kernel);
    }
    const unsigned *grid = kernel->grid;
    const unsigned *block = kernel->block;
    return DEVICE_CALL(writer->gpu,
                       launch(kernel->function, grid[0], grid[1], grid[2], block[0], block[1],
                              block[2], kernel->shared_bytes, writer->lanes->streams[lane]->handle,
                              kernel->arguments, NULL),
                       "capturing a kernel");
}

/* In a capture the lanes fork from the first, and join it again at the end. */
int gears_writer_begin(graph_writer *writer) {
    if (!writer->lanes) {
        CUgraph graph = NULL;
        int status = DEVICE_CALL(writer->gpu, graph_create(&graph, 0), "making a CUDA graph");
        writer->graph = status == GEARS_OK ? graph : NULL;
        return status;
    }
    CUstream origin = writer->lanes->streams[0]->handle;
    int status =
        DEVICE_CALL(writer->gpu, capture_begin(origin, DRIVER_CAPTURE_RELAXED), "capturing");
    writer->captured_count = status == GEARS_OK;
    while (status == GEARS_OK && writer->captured_count < writer->lane_count) {
        status = order_streams(writer, writer->captured_count, 0);
        writer->captured_count += status == GEARS_OK;
    }
    return status;
}

int gears_writer_end(graph_writer *writer) {
    if (writer->captured_count == 0) {
        return GEARS_OK;
    }
    int status = GEARS_OK;
    for (size_t lane = 1; status == GEARS_OK && lane < writer->captured_count; lane++) {
        status = order_streams(writer, 0, lane);
    }
    CUstream origin = writer->lanes->streams[0]->handle;
    int ending = DEVICE_CALL(writer->gpu, capture_end(origin, &writer->graph), "capturing");
    return status == GEARS_OK ? ending : status;
}
