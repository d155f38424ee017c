/* Bringing a launch's data to its GPU, and ordering the launch among those in flight. */
#ifndef GEARS_CUDA_LAUNCH_ORDER_H
#define GEARS_CUDA_LAUNCH_ORDER_H

#include "cuda/copy/attempt.h"

/* For a launch that has reserved its memory. Set `step`, and leave the rest zero. */
typedef struct {
    engine_attempt *attempt;
    device_stream *stream;
    uint64_t waits[STREAM_COUNT]; /* on each stream, the last batch that the launch must follow */
    uint64_t newest_write;  /* the last batch on a compute stream that wrote any of its leaves */
    size_t missing_entries; /* that the launch reads, and the GPU lacks */
    size_t missing_bytes;
    bool has_leaf_without_pointer; /* among those that the task declared */
} launch_order;

/* Fills in the order, starts the downloads that must precede uploads, and notes the blockers. */
void gears_order_survey(launch_order *order);

/* Fast path, in place of reserving and surveying: each of the task's gears is a leaf and an operand
 * by itself, and is on the GPU already, with nothing to wait for but batches there. Then the launch
 * holds the buffers that they are in. Otherwise this returns false, and has changed only the order.
 */
bool gears_order_take_resident(launch_order *order);

/* With no blocker left: starts the uploads. The order is stale afterwards. */
void gears_order_upload(launch_order *order);

/* With nothing missing: has the stream follow the launch's predecessors. */
int gears_order_follow(const launch_order *order);

/* Notes in the directory that the frame's batch uses the launch's leaves. A leaf that it writes is
 * then valid on this GPU alone. */
void gears_order_commit(task_record *task);

/* Notes what is in flight on the launch's replicas as blockers. */
void gears_order_await(engine_attempt *attempt);

#endif
