/* A *partition* holds the parts of one split, or else one view.
 *
 * It belongs to its root; or to a task, if that did not make the root. It is freed with its owner,
 * unless it *ends* before: an unsplit ends parts, and a destroy a view. It is *dead* from that call
 * on, and ends when the call's task completes. Its memory stays for as long as a graph or the store
 * has a reference to one of its gears, so that a stale use is an error and not a crash.
 *
 * A thread that resolves an access to a whole, or a view, finds the parts with no lock, while
 * another may unsplit it. So it counts as a *reader* of partitions until it is done with what it
 * found, and those that have ended are released only when there is no reader. */
#ifndef GEARS_TASK_DATA_PARTITION_H
#define GEARS_TASK_DATA_PARTITION_H

#include "task/data/gear.h"
#include "task/runtime.h"

struct partition {
    list_link link;           /* in its owner's partitions, a task's frame, or those that ended */
    atomic_size_t references; /* one while it is in such a list */
    atomic_bool is_dead;      /* relaxed: the locks of its leaves order it */
    size_t down;
    size_t across;
    size_t *rows;       /* `down` + 1 boundaries in the root */
    size_t *columns;    /* `across` + 1 */
    gears_gear parts[]; /* in row-major order */
};

static inline size_t partition_count(const partition *split) {
    return split->down * split->across;
}

/* Sets the `count` + 1 boundaries of one side of a cut, which has `length` elements from `origin`.
 * Its bands begin at `starts`, or else evenly. */
static inline void set_band_boundaries(size_t *boundaries, size_t count, const size_t *starts,
                                       size_t origin, size_t length) {
    for (size_t band = 0; band < count; band++) {
        size_t even = band * (length / count) + lesser(band, length % count);
        boundaries[band] = origin + (starts ? starts[band] : even);
    }
    boundaries[count] = origin + length;
}

/* The first band whose end is beyond `start`. */
static inline size_t first_band(const size_t *boundaries, size_t count, size_t start) {
    size_t low = 0;
    while (count > 0) {
        size_t half = count / 2;
        bool is_before = boundaries[low + half + 1] <= start;
        low += is_before ? half + 1 : 0;
        count = is_before ? count - half - 1 : half;
    }
    return low;
}

static inline bool gear_is_dead(const gears_gear *gear) {
    return gear->partition && atomic_load_explicit(&gear->partition->is_dead, memory_order_relaxed);
}

/* Returns a partition whose boundaries are yet to be set, or NULL if there is no memory. It goes to
 * free() until it is handed over. */
partition *gears_partition_make(size_t down, size_t across);

/* Once the boundaries are set: fills in the parts of `whole`, for a domain. */
void gears_partition_shape(partition *made, gears_gear *whole, const void *domain);

/* Gives a new partition to its owner. `scope` is the one that made it. */
void gears_partition_hand_over(partition *made, gears_scope *scope);

/* Makes a partition dead, and moves it from its owner to `ending`: the list in the frame of a task
 * with TASK_ENDS_PARTITIONS. Until it is released it keeps its root. */
void gears_partition_kill(partition *killed, list_link *ending);

static inline list_link *ending_partitions(task_record *task) {
    return (list_link *)(void *)task->frame;
}

/* For that task, once it has released its claims. */
void gears_partitions_end(gears_runtime *runtime, list_link *ending);

/* Releases the partitions that have ended, unless there is a reader. */
void gears_partitions_sweep(gears_runtime *runtime);

/* Releases the partitions of an owner that ends. */
void gears_partitions_release(list_link *owned);

/* A reference to a gear keeps its partition, if it has one, and its root. */
void gears_gear_retain(gears_gear *gear);
void gears_gear_release(gears_gear *gear);

/* A sweep adds 0 to the count. So a reader either comes before it and is seen, or comes after it,
 * and by its acquire finds no partition that has ended. */
static inline void partitions_begin_reading(gears_runtime *runtime) {
    atomic_fetch_add_explicit(&runtime->gears.partition_readers, 1, memory_order_acq_rel);
}

/* The release puts the reads before a sweep's acquire. */
static inline void partitions_end_reading(gears_runtime *runtime) {
    atomic_fetch_sub_explicit(&runtime->gears.partition_readers, 1, memory_order_release);
}

#endif
