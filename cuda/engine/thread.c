/* The hub's thread, and the mail by which other threads reach it. */
#include "cuda/engine/thread.h"

#include "base/clock.h"
#include "cuda/copy/fetch.h"
#include "cuda/copy/transfer.h"
#include "cuda/memory/mirror.h"
#include "cuda/module/user_module.h"

#include <sched.h>

enum {
    STEPS_PER_POLL = 96,
    TIGHT_SPIN_NS = 20000, /* about two short kernels */
    SPIN_NS = 100000,
    STAGING_PATIENCE_NS = 1000000, /* longer than a worker takes to wake and copy a chunk */
    LONGEST_NAP_NS = 1000000
};

static hub_mail take_mail(device_engine *engine) {
    hub_mail taken = *open_mail(engine);
    engine->mail = (hub_mail){0};
    atomic_store_explicit(&engine->has_mail, false, memory_order_relaxed);
    pthread_mutex_unlock(&engine->mail_lock);
    return taken;
}

/* Returns whether to go on. */
static bool answer_mail(device_engine *engine) {
    hub_mail mail = take_mail(engine);
    while (mail.discards) {
        device_root *on_device = mail.discards;
        mail.discards = on_device->next;
        gears_mirror_free(engine, on_device);
    }
    while (mail.unused_modules) {
        user_module *module = mail.unused_modules;
        mail.unused_modules = module->next_unused;
        gears_user_module_free(module);
    }
    while (mail.pieces) {
        copy_piece *piece = mail.pieces;
        mail.pieces = piece->next;
        gears_piece_copied(piece);
    }
    gears_hub_wake(engine, &mail.tasks);
    return !mail.must_stop;
}

/* A task that was handed off is in the middle of a segment. Any other has yet to start on its GPU,
 * or else has come for its data. */
static void take_step(device_engine *engine, task_record *task) {
    engine->stepping = task;
    if (task->context.phase == PHASE_RUNNING) {
        ((hub_frame *)task->context.frame)->step(engine, task);
    } else if (task->context.route == ROUTE_DEVICE) {
        gears_hub_return(task);
    } else {
        gears_fetch_step(engine, task);
    }
    engine->stepping = NULL;
}

static bool take_steps(device_engine *engine) {
    size_t count = 0;
    for (; engine->ready.first && count < STEPS_PER_POLL; count++) {
        take_step(engine, task_list_take(&engine->ready));
    }
    return count > 0;
}

/* It spins through short gaps. In a long one it naps for an eighth of the time so far, so that a
 * long kernel costs little CPU time and is found finished only a little late. First it sees to
 * what was left for a quiet moment. */
static void rest(device_engine *engine, int64_t last_active, bool is_idle) {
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
        gears_mirrors_unpin(engine);
    }
    int64_t nap = (int64_t)lesser((size_t)(now - last_active) / 8, LONGEST_NAP_NS);
    pthread_mutex_lock(&engine->mail_lock);
    if (!has_mail(engine)) {
        gears_condition_wait(&engine->mail_came, &engine->mail_lock,
                             is_idle ? NO_DEADLINE : now + nap);
    }
    pthread_mutex_unlock(&engine->mail_lock);
}

void *gears_hub_serve(void *argument) {
    device_engine *engine = argument;
    gears_hub_become(engine);
    int64_t last_active = gears_clock_ns();
    for (;;) {
        bool had_mail = has_mail(engine);
        if (had_mail && !answer_mail(engine)) {
            gears_user_modules_free(engine);
            gears_mirrors_unpin(engine);
            return NULL;
        }
        gears_staging_help(engine, STAGING_PATIENCE_NS);
        bool has_stepped = take_steps(engine);
        stream_news news = gears_streams_follow(engine);
        if (had_mail || has_stepped || news == STREAMS_MOVED || engine->ready.first) {
            last_active = gears_clock_ns();
        } else {
            rest(engine, last_active, news == STREAMS_IDLE);
        }
    }
}
