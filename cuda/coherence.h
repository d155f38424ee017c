/* Keeping each leaf's copies valid. All of this is for the device's thread.
 *
 * A launch may release its gears before its kernel has run. So each leaf records the last
 * operation that wrote it, and the last that used it with the streams of all uses since the write.
 * A later launch waits for those on its stream; a CPU task waits for them here. */
#ifndef GEARS_CUDA_COHERENCE_H
#define GEARS_CUDA_COHERENCE_H

#include "cuda/memory.h"

/* The data of one launch. Set the first five members, and leave the rest zero. */
typedef struct {
    device *gpu;
    task_record *task;
    gears_gear *const *gears; /* those that the kernel has pointers to */
    size_t gear_count;
    bool is_first_step;   /* nothing of the task has run, so what it only writes needs no upload */
    bool has_unseen_leaf; /* the task declared a gear that the kernel has no pointer to */
    unsigned stream;
    uint64_t waits[STREAM_COUNT];
    uint64_t newest_write;
    uint64_t number;
    leaf_copier copier;
} launch_data;

/* Chooses the stream, and finds the operations that the launch must follow. */
void gears_coherence_plan(launch_data *data);

/* Puts those waits, and the uploads, on the stream. */
int gears_coherence_send(launch_data *data);

/* Records that operation `number` has used the data. */
void gears_coherence_commit(launch_data *data, uint64_t number);

/* Takes a step of gears_device_fetch. It ends with the task returned, or waiting on an operation.
 */
void gears_coherence_fetch(device *gpu, task_record *task);

#endif
