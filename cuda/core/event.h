/* Making, recording and comparing events that tell the time. */
#ifndef GEARS_CUDA_CORE_EVENT_H
#define GEARS_CUDA_CORE_EVENT_H

#include "base/clock.h"
#include "cuda/core/engine.h"

/* After an error the event is NULL. */
static inline int make_event(device *gpu, CUevent *event) {
    CUevent made = NULL;
    int status = DEVICE_CALL(gpu, event_create(&made, 0), "creating an event");
    *event = status == GEARS_OK ? made : NULL;
    return status;
}

static inline int record_event(device *gpu, CUevent event, CUstream stream) {
    return DEVICE_CALL(gpu, event_record(event, stream), "recording an event");
}

/* The time is negative if `to` came first. */
static inline int time_between(device *gpu, CUevent from, CUevent to, int64_t *elapsed_ns,
                               const char *doing) {
    float milliseconds = 0;
    int status = DEVICE_CALL(gpu, event_elapsed(&milliseconds, from, to), "%s", doing);
    *elapsed_ns = (int64_t)((double)milliseconds * NS_PER_MS);
    return status;
}

#endif
