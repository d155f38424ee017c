/* The streams that a GPU's CUDA graphs are captured from, made as they are needed. */
#include "cuda/graph/build.h"

#include "allocator/memory.h"
#include "base/error.h"
#include "cuda/launch/launch.h"

#include <stdlib.h>

static void close_lane(device_stream *lane, CUevent event) {
    const cuda_driver *driver = &lane->gpu->engine->driver;
    gears_libraries_close(lane);
    if (lane->handle) {
        driver->stream_destroy(lane->handle);
    }
    if (event) {
        driver->event_destroy(event);
    }
    free(lane);
}

static void close_lanes(void *state) {
    graph_lanes *lanes = state;
    for (size_t index = 0; index < lanes->count; index++) {
        close_lane(lanes->streams[index], lanes->events[index]);
    }
    free(lanes);
}

static int add_lane(device *gpu, graph_lanes *lanes) {
    device_stream *lane = gears_memory_zeroed(1, sizeof *lane);
    if (!lane) {
        return no_memory_for("a lane of a CUDA graph");
    }
    lane->gpu = gpu;
    CUevent event = NULL;
    int status = DEVICE_CALL(gpu, stream_create(&lane->handle, DRIVER_STREAM_NON_BLOCKING),
                             "creating a stream to capture");
    if (status == GEARS_OK) {
        status = DEVICE_CALL(gpu, event_create(&event, DRIVER_EVENT_DISABLE_TIMING),
                             "creating an event to capture");
    }
    if (status != GEARS_OK) {
        close_lane(lane, NULL);
        return status;
    }
    lanes->streams[lanes->count] = lane;
    lanes->events[lanes->count++] = event;
    return GEARS_OK;
}

/* They are kept as a state of the GPU's first stream, and so are closed with that. */
static graph_lanes *lanes_of(device *gpu) {
    static const gears_cuda_library keeper = {.close = close_lanes};
    graph_lanes *lanes = gears_library_find(gpu->streams, &keeper);
    if (lanes) {
        return lanes;
    }
    lanes = gears_memory_zeroed(1, sizeof *lanes);
    if (lanes && !gears_library_add(gpu->streams, &keeper, lanes)) {
        free(lanes);
        return NULL;
    }
    return lanes;
}

int gears_lanes_open(device *gpu, size_t count, graph_lanes **lanes) {
    GEARS_ASSERT(count <= MOST_LANES);
    *lanes = lanes_of(gpu);
    int status = *lanes ? GEARS_OK : no_memory_for("the lanes of a CUDA graph");
    while (status == GEARS_OK && (*lanes)->count < count) {
        status = add_lane(gpu, *lanes);
    }
    return status;
}
