/* The hub: a runtime's GPUs, and the one thread that drives them.
 *
 * Workers never call the driver to launch or copy. They mail a task to this thread, which owns the
 * streams, the loaded modules, the device memory and the record of every copy, so none of those
 * needs a lock. Everything in cuda/ is for that thread unless it says otherwise. */
#ifndef GEARS_CUDA_CORE_HUB_H
#define GEARS_CUDA_CORE_HUB_H

#include "cuda/core/device.h"
#include "task/data/residency.h"
#include "task/run/hand_off.h"
#include "task/worker.h"

typedef struct launch_frame launch_frame;
typedef struct user_module user_module;

typedef struct {
    task_list tasks;
    copy_piece *pieces; /* that workers have copied */
    device_root *discards;
    user_module *unused_modules; /* to be unloaded */
    bool must_stop;
} hub_mail;

/* Pieces that wait for a thread to fill or drain their chunks. */
typedef struct {
    copy_piece *first;
    copy_piece *last;
    size_t count;
    size_t chores; /* that were submitted for them, and have not started */
    /* Since when no worker has taken one, or 0 while there is none. Relaxed: outside the lock it
     * only says when to take that. */
    _Atomic int64_t waiting_since;
} piece_queue;

struct device_engine {
    cuda_driver driver;
    gears_runtime *runtime;
    int driver_version;
    size_t device_count;
    pthread_t thread;

    alignas(CACHE_LINE) pthread_mutex_t mail_lock;
    pthread_cond_t mail_came;
    hub_mail mail;
    piece_queue uncopied; /* under the mail's lock too */
    atomic_bool has_mail; /* relaxed: it only says when to take the lock */

    alignas(CACHE_LINE) pthread_mutex_t registry_lock;
    hash_table registry; /* of the modules that the user has created and not destroyed */

    alignas(CACHE_LINE) task_list ready; /* for their next step */
    task_record *stepping;
    device *current; /* the one whose context is current, or NULL */
    uint64_t batches_begun;
    uint64_t transfers_begun;
    device_root *unpinning; /* discards whose page-locked memory is yet to be freed */
    size_t unpinning_bytes;
    launch_frame *spare_frames;
    size_t spare_frame_count;
    worker runner; /* as for a blocking thread: it has free lists, and may not block in Gears */
    device devices[];
};

/* The frame of a segment that hands its task to the hub starts with this. */
typedef struct {
    task_hand_off *hand_off; /* gears_device_take */
    void (*step)(device_engine *engine, task_record *task);
} hub_frame;

/* ---- The mail, for any thread. */

static inline hub_mail *open_mail(device_engine *engine) {
    pthread_mutex_lock(&engine->mail_lock);
    return &engine->mail;
}

static inline void send_mail(device_engine *engine) {
    atomic_store_explicit(&engine->has_mail, true, memory_order_relaxed);
    pthread_cond_signal(&engine->mail_came);
    pthread_mutex_unlock(&engine->mail_lock);
}

static inline bool has_mail(device_engine *engine) {
    return atomic_load_explicit(&engine->has_mail, memory_order_relaxed);
}

/* Ends a segment whose frame starts with a hub_frame that has its step. The chain exits afterwards.
 */
int gears_hand_to_hub(gears_context *context, void *frame);

/* A segment that does nothing, for the end of such a chain. */
extern gears_code gears_hub_exit_code;

/* A GPU that is open and has no fault, or NULL. `engine` may be NULL. */
device *gears_hub_sound_device(device_engine *engine);

/* ---- For the hub's thread. */

/* The thread calls this first. */
void gears_hub_become(device_engine *engine);

/* Moves tasks to the hub's ready list. */
void gears_hub_wake(device_engine *engine, task_list *waiters);

/* Gives a task back to the runtime. One that needs no worker goes on at once. */
void gears_hub_return(task_record *task);

#endif
