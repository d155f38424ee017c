/* The timer as segments. They are here, and not with the library's others, since their descriptors
 * carry both implementations. */
#include <gears/segments.h>

#include "base/error.h"
#include "cuda/launch/timer.h"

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
