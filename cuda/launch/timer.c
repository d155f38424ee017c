/* The user's timers: a pair of events on a GPU, and the segments that start and stop a timer on
 * either processor. */
#include <gears/segments.h>

#include "base/error.h"
#include "cuda/core/event.h"
#include "cuda/launch/launch.h"

#include <stdlib.h>

enum {
    MOST_RUNNING_TIMERS = 1024
};

struct event_timer {
    list_link link;    /* in the GPU's running timers, until it is stopped; */
    event_timer *next; /* then among those of the launch that stopped it */
    hash_entry entry;  /* in the GPU's timers_by_time, until it is stopped */
    gears_time *time;
    CUevent start;
    CUevent stop;
};

static void free_timer(const cuda_driver *driver, event_timer *timer) {
    if (timer->start) {
        driver->event_destroy(timer->start);
    }
    if (timer->stop) {
        driver->event_destroy(timer->stop);
    }
    free(timer);
}

static event_timer *find_running(device *gpu, const gears_time *time) {
    hash_entry *entry = gears_hash_table_find(&gpu->timers_by_time, (uintptr_t)time);
    return entry ? CONTAINER_OF(entry, event_timer, entry) : NULL;
}

static void remove_running(device *gpu, event_timer *timer) {
    list_remove(&timer->link);
    gears_hash_table_remove(&gpu->timers_by_time, &timer->entry);
}

static void drop_running(device *gpu, event_timer *timer) {
    remove_running(gpu, timer);
    free_timer(gears_device_driver(gpu), timer);
}

/* The task that was to stop a timer may have been skipped or cancelled. */
static void drop_oldest_if_full(device *gpu) {
    if (gpu->timers_by_time.count == MOST_RUNNING_TIMERS) {
        drop_running(gpu, CONTAINER_OF(gpu->running_timers.next, event_timer, link));
    }
}

static int mark(device *gpu, event_timer *timer, CUevent *event, CUstream stream) {
    int status = *event ? GEARS_OK : make_event(gpu, event);
    if (status == GEARS_OK) {
        status = record_event(gpu, *event, stream);
    }
    if (status != GEARS_OK) {
        drop_running(gpu, timer);
    }
    return status;
}

/* A timer that is called for a CUDA graph does nothing, and that graph is given up. */
static bool is_for_graph(launch_frame *frame) {
    frame->wants_timer = frame->is_for_graph;
    return frame->is_for_graph;
}

int gears_cuda_time_start(gears_time *time, const gears_cuda_call *call) {
    if (!time || !call) {
        return refuse_null(time ? "the call" : "the time");
    }
    if (is_for_graph(launch_of_call(call))) {
        return GEARS_OK;
    }
    device *gpu = launch_of_call(call)->gpu;
    event_timer *timer = find_running(gpu, time);
    if (!timer) {
        drop_oldest_if_full(gpu);
        timer = calloc(1, sizeof *timer);
        if (!timer) {
            return no_memory_for("a timer");
        }
        timer->time = time;
        timer->entry.key = (uintptr_t)time;
        list_append(&gpu->running_timers, &timer->link);
        gears_hash_table_add(&gpu->timers_by_time, &timer->entry);
    }
    return mark(gpu, timer, &timer->start, call->stream);
}

int gears_cuda_time_stop(gears_time *time, const gears_cuda_call *call) {
    if (!time || !call) {
        return refuse_null(time ? "the call" : "the time");
    }
    launch_frame *frame = launch_of_call(call);
    if (is_for_graph(frame)) {
        return GEARS_OK;
    }
    event_timer *timer = find_running(frame->gpu, time);
    if (!timer) {
        return REFUSE(GEARS_ERROR_INVALID, "the timer was not started on GPU %zu", call->device);
    }
    int status = mark(frame->gpu, timer, &timer->stop, call->stream);
    if (status == GEARS_OK) {
        remove_running(frame->gpu, timer);
        timer->next = frame->stopped_timers;
        frame->stopped_timers = timer;
    }
    return status;
}

int gears_timers_collect(launch_frame *frame) {
    int status = GEARS_OK;
    while (frame->stopped_timers) {
        event_timer *timer = frame->stopped_timers;
        frame->stopped_timers = timer->next;
        int64_t elapsed_ns = 0;
        if (status == GEARS_OK) {
            status = time_between(frame->gpu, timer->start, timer->stop, &elapsed_ns,
                                  "reading a timer (does a gear order its two ends?)");
        }
        timer->time->elapsed_ns += elapsed_ns;
        free_timer(gears_device_driver(frame->gpu), timer);
    }
    return status;
}

void gears_timers_abandon(device *gpu) {
    hash_entry *rest = gears_hash_table_take_all(&gpu->timers_by_time);
    while (rest) {
        event_timer *timer = CONTAINER_OF(rest, event_timer, entry);
        rest = rest->next;
        free_timer(&gpu->engine->driver, timer);
    }
    list_init(&gpu->running_timers);
}

/* ---- The timer as segments. They are here, and not with the library's others, since their
 * descriptors carry both implementations. */

static int start_on_cpu(gears_context *context, void *frame) {
    gears_time *time = ((gears_time_frame *)frame)->time;
    if (!time) {
        return refuse_null("the time");
    }
    gears_time_start(time);
    return gears_exit(context);
}

static int stop_on_cpu(gears_context *context, void *frame) {
    gears_time *time = ((gears_time_frame *)frame)->time;
    if (!time) {
        return refuse_null("the time");
    }
    if (time->started_ns == 0) {
        return REFUSE(GEARS_ERROR_INVALID, "the timer was not started on the CPU");
    }
    gears_time_stop(time);
    time->started_ns = 0;
    return gears_exit(context);
}

static int start_on_gpu(gears_context *context, const gears_cuda_call *call) {
    (void)context;
    return gears_cuda_time_start(((gears_time_frame *)call->frame)->time, call);
}

static int stop_on_gpu(gears_context *context, const gears_cuda_call *call) {
    (void)context;
    return gears_cuda_time_stop(((gears_time_frame *)call->frame)->time, call);
}

bool gears_launch_is_timer(const gears_cuda_task *launch) {
    return launch->function == start_on_gpu || launch->function == stop_on_gpu;
}

gears_code gears_time_start_code = {LIBRARY_SEGMENT(gears_time_start_code),
                                    .name = "gears_time_start", .run = start_on_cpu,
                                    .frame_size = sizeof(gears_time_frame),
                                    .cuda = &(const gears_cuda_task){.function = start_on_gpu}};

gears_code gears_time_stop_code = {LIBRARY_SEGMENT(gears_time_stop_code), .name = "gears_time_stop",
                                   .run = stop_on_cpu, .frame_size = sizeof(gears_time_frame),
                                   .cuda = &(const gears_cuda_task){.function = stop_on_gpu}};
