/* The hub's thread, and the mail by which other threads reach it. */
#include "cuda/core/hub.h"

#include "base/clock.h"
#include "cuda/copy/fetch.h"
#include "cuda/copy/transfer.h"
#include "cuda/memory/mirror.h"
#include "cuda/module/user_module.h"
#include "task/wait/waiter.h"
#include "task/worker.h"

#include <sched.h>
#include <sys/prctl.h>

enum {
    STEPS_PER_POLL = 96,
    TIGHT_SPIN_NS = 20000, /* about two short kernels */
    SPIN_NS = 100000,
    STAGING_PATIENCE_NS = 1000000, /* longer than a worker takes to wake and copy a chunk */
    LONGEST_NAP_NS = 1000000
};

static _Thread_local device_engine *served_hub;

static hub_mail *open_mail(device_engine *engine) {
    pthread_mutex_lock(&engine->mail_lock);
    return &engine->mail;
}

static void send_mail(device_engine *engine) {
    atomic_store_explicit(&engine->has_mail, true, memory_order_relaxed);
    pthread_cond_signal(&engine->mail_came);
    pthread_mutex_unlock(&engine->mail_lock);
}

void gears_device_take(task_record *task) {
    device_engine *engine = runtime_engine(task_runtime(task));
    off_worker_begin(engine->runtime);
    if (engine == served_hub) {
        task_list_append(&engine->ready, task);
        return;
    }
    task_list_append(&open_mail(engine)->tasks, task);
    send_mail(engine);
}

void gears_device_discard(device_engine *engine, device_root *on_device) {
    hub_mail *mail = open_mail(engine);
    on_device->next = mail->discards;
    mail->discards = on_device;
    send_mail(engine);
}

void gears_hub_post_piece(device_engine *engine, copy_piece *piece) {
    hub_mail *mail = open_mail(engine);
    piece->next = mail->pieces;
    mail->pieces = piece;
    send_mail(engine);
}

void gears_hub_post_module(device_engine *engine, user_module *module) {
    hub_mail *mail = open_mail(engine);
    module->next_unused = mail->unused_modules;
    mail->unused_modules = module;
    send_mail(engine);
}

void gears_hub_post_stop(device_engine *engine) {
    open_mail(engine)->must_stop = true;
    send_mail(engine);
}

void gears_hub_wake(device_engine *engine, task_list *waiters) {
    if (waiters->first) {
        *(engine->ready.first ? &engine->ready.last->link : &engine->ready.first) = waiters->first;
        engine->ready.last = waiters->last;
        waiters->first = NULL;
    }
}

void gears_hub_return(task_record *task) {
    gears_runtime *runtime = task_runtime(task);
    if (task->context.route == ROUTE_DEVICE || (task->flags & TASK_ACQUIRES)) {
        gears_task_run(&runtime_engine(runtime)->runner, task);
    } else {
        gears_schedule_shared(task);
    }
    gears_off_worker_end(runtime);
}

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

static bool has_mail(device_engine *engine) {
    return atomic_load_explicit(&engine->has_mail, memory_order_relaxed);
}

typedef enum {
    STREAMS_IDLE,
    STREAMS_BUSY,
    STREAMS_MOVED
} stream_news;

/* A batch stays open only while launches for it keep coming. */
static stream_news follow_stream(device_stream *stream, bool more_is_coming) {
    if (stream->is_open && !(more_is_coming && stream->has_grown)) {
        gears_stream_seal(stream);
    }
    stream->has_grown = false;
    bool has_moved = gears_stream_poll(stream);
    gears_transfers_advance(stream);
    if (has_moved) {
        return STREAMS_MOVED;
    }
    return stream->oldest < stream->next || stream->is_open ? STREAMS_BUSY : STREAMS_IDLE;
}

static stream_news follow_streams(device_engine *engine) {
    bool more_is_coming = engine->ready.first || has_mail(engine);
    stream_news news = STREAMS_IDLE;
    for (device *gpu = engine->devices; gpu < engine->devices + engine->device_count; gpu++) {
        for (unsigned index = 0; device_is_open(gpu) && index < STREAM_COUNT; index++) {
            stream_news own = follow_stream(&gpu->streams[index], more_is_coming);
            news = own > news ? own : news;
        }
    }
    return news;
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

static void become_hub(device_engine *engine) {
    served_hub = engine;
    gears_this_worker = &engine->runner;
    prctl(PR_SET_TIMERSLACK, 1000UL); /* or each nap would be 50 microseconds longer */
    /* Or our calls would break a stream capture that the host program makes meanwhile. */
    engine->driver.capture_mode(&(CUstreamCaptureMode){DRIVER_CAPTURE_RELAXED});
}

void *gears_hub_serve(void *argument) {
    device_engine *engine = argument;
    become_hub(engine);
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
        stream_news news = follow_streams(engine);
        if (had_mail || has_stepped || news == STREAMS_MOVED || engine->ready.first) {
            last_active = gears_clock_ns();
        } else {
            rest(engine, last_active, news == STREAMS_IDLE);
        }
    }
}
