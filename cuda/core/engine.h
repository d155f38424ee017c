/* The *engine*: a runtime's GPUs, and the one thread that drives them.
 *
 * Workers never call the driver to launch or copy. They put a task in the *inbox* of the engine's
 * thread, which owns the streams, the loaded modules, the device memory and the directory of
 * copies, so none of those needs a lock. Everything in cuda/ is for that thread unless it says
 * otherwise.
 *
 * The thread takes each task on its *ready list* through a *step*. A task that cannot go on joins
 * the waiters of whatever blocks it, and returns to the ready list from there. */
#ifndef GEARS_CUDA_CORE_ENGINE_H
#define GEARS_CUDA_CORE_ENGINE_H

#include "cuda/core/device.h"
#include "task/data/residency.h"
#include "task/run/hand_off.h"
#include "task/worker.h"

typedef struct launch_frame launch_frame;
typedef struct user_module user_module;

/* What other threads have posted for the engine. */
typedef struct {
    task_list tasks;
    copy_chunk *chunks;          /* that workers have filled or drained */
    device_root *discards;       /* to be freed */
    user_module *unused_modules; /* to be unloaded */
    bool must_stop;
} engine_inbox;

/* Staging chunks that wait for a thread to fill or drain them. */
typedef struct {
    copy_chunk *first;
    copy_chunk *last;
    size_t count;
    size_t pending_tasks; /* staging tasks that are submitted and have not started */
    /* Since when no worker has taken a chunk, or 0 while the queue is empty. Relaxed: outside the
     * lock it only says when to take the lock. */
    _Atomic int64_t waiting_since;
} chunk_queue;

struct device_engine {
    cuda_driver driver;
    gears_runtime *runtime;
    int driver_version;
    size_t device_count;
    pthread_t thread;

    alignas(CACHE_LINE) pthread_mutex_t inbox_lock;
    pthread_cond_t inbox_cond;
    engine_inbox inbox;
    chunk_queue host_copies;     /* under the inbox's lock too */
    atomic_bool inbox_has_items; /* relaxed: it only says when to take the lock */

    alignas(CACHE_LINE) pthread_mutex_t registry_lock;
    hash_table registry; /* of the modules that the user has created and not destroyed */

    alignas(CACHE_LINE) task_list ready; /* tasks that can take their next step */
    task_record *stepping;               /* the task whose step is being taken, or NULL */
    device *current;                     /* the GPU whose context is current, or NULL */
    uint64_t batches_begun;
    uint64_t transfers_begun;
    device_root *unpinning; /* discarded, with page-locked memory that is yet to be freed */
    size_t unpinning_bytes;
    device_root *first_dropped; /* a queue of temporaries that may still be in use */
    device_root *last_dropped;
    launch_frame *spare_frames;
    size_t spare_frame_count;
    worker runner; /* as for a blocking thread: it has free lists, and may not block in Gears */
    device devices[];
};

/* The start of the frame of any segment that hands its task to the engine. */
typedef struct {
    task_hand_off *hand_off; /* gears_device_take */
    void (*step)(device_engine *engine, task_record *task);
} engine_frame;

/* ---- For any thread. To post to the inbox, lock it, add the item, and signal. */

static inline engine_inbox *lock_inbox(device_engine *engine) {
    pthread_mutex_lock(&engine->inbox_lock);
    return &engine->inbox;
}

static inline void signal_and_unlock_inbox(device_engine *engine) {
    atomic_store_explicit(&engine->inbox_has_items, true, memory_order_relaxed);
    pthread_cond_signal(&engine->inbox_cond);
    pthread_mutex_unlock(&engine->inbox_lock);
}

static inline bool inbox_has_items(device_engine *engine) {
    return atomic_load_explicit(&engine->inbox_has_items, memory_order_relaxed);
}

/* Ends a segment by handing its task to the engine. The frame starts with an engine_frame whose
 * step is set. The chain exits afterwards. */
int gears_engine_hand_off(gears_context *context, void *frame);

/* A segment that does nothing, for the end of such a chain. */
extern gears_code gears_engine_exit_code;

/* A GPU that is open and has no fault, or NULL. `engine` may be NULL. */
device *gears_engine_usable_device(device_engine *engine);

/* ---- For the engine's thread. */

/* The engine's thread calls this before anything else. */
void gears_engine_init_thread(device_engine *engine);

/* Moves tasks to the engine's ready list. */
void gears_engine_wake(device_engine *engine, task_list *waiters);

/* Gives a task back to the runtime. A task that needs no worker runs at once, on this thread. */
void gears_engine_return(task_record *task);

#endif
