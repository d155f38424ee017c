/* The engine's loop: read the inbox, take the ready tasks' steps, poll the streams, and back off
 * when nothing happens. */
#include "cuda/engine/thread.h"

#include "base/clock.h"
#include "cuda/copy/fetch.h"
#include "cuda/copy/transfer.h"
#include "cuda/launch/frame.h"
#include "cuda/memory/root.h"
#include "cuda/module/user_module.h"

#include <sched.h>

enum {
    STEPS_PER_POLL = 96,
    MOST_GEARS_PREFETCHED = 4,
    TIGHT_SPIN_NS = 20000, /* about two short kernels */
    SPIN_NS = 100000,
    BUSY_SPIN_NS = 2000000, /* while work is in flight */
    GAP_PER_NAP = 256,
    STAGING_TIMEOUT_NS = 1000000, /* longer than a worker takes to wake and copy a chunk */
    LONGEST_NAP_NS = 1000000
};

static engine_inbox take_inbox(device_engine *engine) {
    engine_inbox taken = *lock_inbox(engine);
    engine->inbox = (engine_inbox){0};
    atomic_store_explicit(&engine->inbox_has_items, false, memory_order_relaxed);
    pthread_mutex_unlock(&engine->inbox_lock);
    return taken;
}

/* Returns false if the engine must stop. */
static bool process_inbox(device_engine *engine) {
    engine_inbox inbox = take_inbox(engine);
    while (inbox.discards) {
        device_root *on_device = inbox.discards;
        inbox.discards = on_device->next;
        gears_device_root_free(engine, on_device);
    }
    while (inbox.unused_modules) {
        user_module *module = inbox.unused_modules;
        inbox.unused_modules = module->next_unused;
        GEARS_ASSERT(PEEK(module->references) == 0);
        gears_user_module_free(module);
    }
    while (inbox.chunks) {
        copy_chunk *chunk = inbox.chunks;
        inbox.chunks = chunk->next;
        gears_chunk_copied(chunk);
    }
    gears_engine_wake(engine, &inbox.tasks);
    return !inbox.must_stop;
}

/* A running task was handed off by a segment, and its frame names the step. Any other task has yet
 * to start on its GPU, or else has come for its data. */
static void take_step(device_engine *engine, task_record *task) {
    GEARS_ASSERT(!task_has_copies(task));
    engine->stepping = task;
    if (task->context.phase == PHASE_RUNNING) {
        ((engine_frame *)task->context.frame)->step(engine, task);
    } else if (task->context.route == ROUTE_DEVICE) {
        if (!gears_launch_directly(engine, task)) {
            gears_engine_return(task);
        }
    } else {
        gears_fetch_step(engine, task);
    }
    engine->stepping = NULL;
}

/* A task has often left the cache by the time of its turn, since thousands may be ready or in
 * flight. So this loads what the next step will read, and the task after that. */
static void prefetch_step(const task_record *next) {
    if (next->link) {
        prefetch_lines(next->link, sizeof *next + CACHE_LINE);
    }
    if (next->context.phase == PHASE_RUNNING) {
        prefetch_lines(next->context.frame, offsetof(launch_frame, operands));
        return;
    }
    for (size_t slot = 0; slot < lesser(next->context.slot_count, MOST_GEARS_PREFETCHED); slot++) {
        prefetch_lines(next->context.slots[slot], sizeof(gears_gear));
    }
}

static bool take_steps(device_engine *engine) {
    size_t count = 0;
    for (; engine->ready.first && count < STEPS_PER_POLL; count++) {
        task_record *task = task_list_take(&engine->ready);
        if (engine->ready.first) {
            prefetch_step(engine->ready.first);
        }
        take_step(engine, task);
    }
    return count > 0;
}

/* In place of a nap, so that the driver is asked no more often. */
static void yield_until(device_engine *engine, int64_t deadline) {
    while (!inbox_has_items(engine) && gears_clock_ns() < deadline) {
        sched_yield();
    }
}

/* The thread spins through short gaps, and through longer ones while work is in flight, since to
 * wake from even the shortest nap takes tens of microseconds. After that it naps for a small share
 * of the time so far, so that a long kernel costs little CPU time and is found finished only a
 * little late. First it does the work that was put off: staging that no worker has taken, and
 * unpinning. */
static void back_off(device_engine *engine, int64_t last_active, bool is_idle) {
    int64_t now = gears_clock_ns();
    if (now - last_active < TIGHT_SPIN_NS) {
        spin_pause();
        return;
    }
    if (now - last_active < SPIN_NS) {
        sched_yield();
        return;
    }
    if (gears_staging_help(engine, 0)) {
        return;
    }
    if (is_idle) {
        gears_device_roots_unpin(engine);
    }
    int64_t nap = (int64_t)lesser((size_t)(now - last_active) / GAP_PER_NAP, LONGEST_NAP_NS);
    if (!is_idle && now - last_active < BUSY_SPIN_NS) {
        yield_until(engine, now + nap);
        return;
    }
    pthread_mutex_lock(&engine->inbox_lock);
    if (!inbox_has_items(engine)) {
        gears_condition_wait(&engine->inbox_cond, &engine->inbox_lock,
                             is_idle ? NO_DEADLINE : now + nap);
    }
    pthread_mutex_unlock(&engine->inbox_lock);
}

void *gears_engine_main(void *argument) {
    device_engine *engine = argument;
    gears_engine_init_thread(engine);
    int64_t last_active = gears_clock_ns();
    for (;;) {
        bool had_items = inbox_has_items(engine);
        if (had_items && !process_inbox(engine)) {
            gears_temporaries_free_idle(engine);
            GEARS_ASSERT(!engine->first_dropped);
            gears_user_modules_free(engine);
            gears_device_roots_unpin(engine);
            return NULL;
        }
        gears_staging_help(engine, STAGING_TIMEOUT_NS);
        bool has_stepped = take_steps(engine);
        stream_activity activity = gears_engine_poll(engine);
        if (engine->first_dropped) {
            gears_temporaries_free_idle(engine);
        }
        if (had_items || has_stepped || activity == STREAMS_MOVED || engine->ready.first) {
            last_active = gears_clock_ns();
        } else {
            back_off(engine, last_active, activity == STREAMS_IDLE);
        }
    }
}
