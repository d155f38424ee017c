/* The steps of a launch, and what they call to run, time and audit a kernel or a host function. */
#ifndef GEARS_CUDA_LAUNCH_LAUNCH_H
#define GEARS_CUDA_LAUNCH_LAUNCH_H

#include "cuda/copy/attempt.h"
#include "cuda/core/deferred.h"
#include "cuda/launch/frame.h"
#include "task/uses.h"

/* ---- launch.c: the first step, and the step after the memory is reserved. */
void gears_launch_start(device_engine *engine, task_record *task);
void gears_launch_gather(device_engine *engine, task_record *task);

/* ---- order.c: bringing a launch's data to its GPU, and ordering it among those in flight. */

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

/* ---- kernel.c */

/* Does all that can fail before memory is reserved, and sets the frame's kernel, if it has one, and
 * its geometry. It may be repeated. Even after an error, the caller must release the frame's module
 * if that is set. */
int gears_launch_prepare(task_record *task);

int gears_kernel_send(task_record *task, device_stream *stream);

/* In place of that, for a small kernel that has queued up. Returns false if it is to be sent. */
bool gears_kernel_defer(task_record *task, device_stream *stream);

/* For a task that is prepared, and whose operands have their buffers. */
void gears_kernel_describe(task_record *task, kernel_call *call);

/* ---- function.c */

static inline launch_frame *launch_of_call(const gears_cuda_call *call) {
    return call->internal;
}

int gears_function_call(task_record *task, device_stream *stream);

/* For the thread that closes the GPU, in its context. */
void gears_libraries_close(device_stream *stream);

/* ---- accumulator.c */

/* For any thread: refuses an operator that a GPU cannot use. */
int gears_operator_check_for_gpu(const gears_operator *op);

/* The bytes that a prepared launch needs before an accumulator. */
size_t gears_accumulator_workspace(const launch_frame *frame, const gear_root *accumulator);

/* Just before the launch: readies the workspaces, and sets blank accumulators to the identity. */
int gears_accumulators_start(task_record *task, device_stream *stream, bool may_defer);

/* Just after a kernel: sends the finishers that its accumulators need. */
int gears_accumulators_finish(task_record *task, device_stream *stream);

/* Whether a finisher could follow the launch for this accumulator; and whether one does even if the
 * accumulator is not lone. The second takes any temporary. */
bool gears_accumulator_has_finisher(const launch_frame *frame, const temporary *own);
bool gears_accumulator_needs_finisher(const launch_frame *frame, const temporary *own);

/* These describe the library's two kernels, for a CUDA graph. For a lone accumulator `into` is the
 * address of its gear, which has no gaps; and else 0. */
int gears_accumulator_describe_start(task_record *task, const temporary *own, bool is_lone,
                                     kernel_call *call);
int gears_accumulator_describe_finish(task_record *task, const temporary *own, CUdeviceptr into,
                                      kernel_call *call);

int gears_accumulator_send_start(const kernel_call *start, device_stream *stream);

/* ---- timer.c */

/* Whether the launch is a timer segment's, whose gears only order it. For any thread. */
bool gears_launch_is_timer(const gears_cuda_task *launch);

/* For a launch that has ended: adds to the times of the timers that it stopped, unless the GPU is
 * lost. */
int gears_timers_collect(launch_frame *frame);

/* For the thread that closes the GPU, in its context: frees the timers that were never stopped. */
void gears_timers_abandon(device *gpu);

/* ---- audit.c */

/* These bracket a launch, and block until the stream is empty. Call the second only if the first
 * has returned true. */
bool gears_audit_begin(task_record *task, device_stream *stream);
void gears_audit_end(task_record *task, device_stream *stream);

#endif
