#include "cuda/stream.h"

#include "base/error.h"

static device_operation *operation_at(device_stream *stream, size_t position) {
    return &stream->operations[position % STREAM_DEPTH];
}

device_operation *gears_stream_find(device *gpu, unsigned stream, uint64_t limit) {
    device_stream *searched = &gpu->streams[stream];
    size_t low = searched->oldest;
    size_t high = searched->next;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (operation_at(searched, middle)->number <= limit) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > searched->oldest ? operation_at(searched, low - 1) : NULL;
}

static void finish_oldest(device *gpu, device_stream *stream) {
    device_operation *over = operation_at(stream, stream->oldest++);
    if (!gpu->fault) {
        stream->confirmed = over->number;
    }
    if (over->launcher) {
        gears_launch_finish(over->launcher, gpu->fault);
    }
    while (over->fetchers.first) {
        task_list_append(&gpu->retries, task_list_take(&over->fetchers));
    }
}

/* An error that comes back from work in flight has killed the context, and the driver cannot say
 * whose work it was. So all that is unconfirmed fails. */
static void lose_device(device *gpu, CUresult result) {
    gears_driver_check(&gpu->driver, result, "the GPU faulted, and is lost to this process");
    gpu->fault = gears_failure_make(GEARS_ERROR_DEVICE);
    for (unsigned index = 0; index < STREAM_COUNT; index++) {
        device_stream *stream = &gpu->streams[index];
        while (stream->oldest < stream->next) {
            finish_oldest(gpu, stream);
        }
    }
}

static bool poll(device *gpu, device_stream *stream) {
    size_t oldest = stream->oldest;
    while (stream->oldest < stream->next) {
        CUresult result = gpu->driver.event_query(operation_at(stream, stream->oldest)->event);
        if (result == DRIVER_NOT_READY) {
            break;
        }
        if (result == DRIVER_SUCCESS) {
            finish_oldest(gpu, stream);
        } else {
            lose_device(gpu, result);
        }
    }
    return stream->oldest != oldest;
}

bool gears_streams_poll(device *gpu) {
    bool any = false;
    for (unsigned index = 0; index < STREAM_COUNT; index++) {
        any |= poll(gpu, &gpu->streams[index]);
    }
    return any;
}

bool gears_streams_are_idle(const device *gpu) {
    for (unsigned index = 0; index < STREAM_COUNT; index++) {
        if (gpu->streams[index].oldest < gpu->streams[index].next) {
            return false;
        }
    }
    return true;
}

static int record_event(device *gpu, device_stream *stream, device_operation *operation) {
    if (!operation->event) {
        int status = DRIVER_CALL(gpu, event_create(&operation->event, DRIVER_EVENT_DISABLE_TIMING),
                                 "creating an event");
        if (status != GEARS_OK) {
            return status;
        }
    }
    return DRIVER_CALL(gpu, event_record(operation->event, stream->handle), "recording an event");
}

/* With no event to watch, only a wait makes it safe to let go of the buffers. It also tells a
 * refused call from a lost device. */
static int abandon_work(device *gpu, device_stream *stream, int status) {
    CUresult result = gpu->driver.stream_synchronize(stream->handle);
    if (result == DRIVER_SUCCESS) {
        return status;
    }
    lose_device(gpu, result);
    return gears_failure_report(gpu->fault, 0);
}

device_operation *gears_stream_commit(device *gpu, unsigned stream, int *status) {
    device_stream *used = &gpu->streams[stream];
    device_operation *operation = operation_at(used, used->next);
    if (*status == GEARS_OK) {
        *status = record_event(gpu, used, operation);
    }
    if (*status != GEARS_OK) {
        *status = abandon_work(gpu, used, *status);
        return NULL;
    }
    operation->number = ++gpu->operations_begun * STREAM_COUNT + stream;
    operation->launcher = NULL;
    used->next++;
    return operation;
}
