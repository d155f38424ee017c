/* The hub's thread, and the mail by which other threads reach it. */
#include "cuda/hub.h"

#include "base/clock.h"
#include "cuda/fetch.h"
#include "cuda/mirror.h"
#include "cuda/transfer.h"
#include "cuda/user_module.h"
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

static _Thread_local device_hub *served_hub;

static hub_mail *open_mail(device_hub *hub) {
    pthread_mutex_lock(&hub->mail_lock);
    return &hub->mail;
}

static void send_mail(device_hub *hub) {
    atomic_store_explicit(&hub->has_mail, true, memory_order_relaxed);
    pthread_cond_signal(&hub->mail_came);
    pthread_mutex_unlock(&hub->mail_lock);
}

void gears_device_take(task_record *task) {
    device_hub *hub = runtime_hub(task_runtime(task));
    lobby_task_leaves(hub->runtime);
    if (hub == served_hub) {
        task_list_append(&hub->ready, task);
        return;
    }
    task_list_append(&open_mail(hub)->tasks, task);
    send_mail(hub);
}

void gears_device_discard(device_hub *hub, device_mirror *mirror) {
    hub_mail *mail = open_mail(hub);
    mirror->next = mail->discards;
    mail->discards = mirror;
    send_mail(hub);
}

void gears_hub_post_piece(device_hub *hub, copy_piece *piece) {
    hub_mail *mail = open_mail(hub);
    piece->next = mail->pieces;
    mail->pieces = piece;
    send_mail(hub);
}

void gears_hub_post_module(device_hub *hub, user_module *module) {
    hub_mail *mail = open_mail(hub);
    module->next_unused = mail->unused_modules;
    mail->unused_modules = module;
    send_mail(hub);
}

void gears_hub_post_stop(device_hub *hub) {
    open_mail(hub)->must_stop = true;
    send_mail(hub);
}

void gears_hub_wake(device_hub *hub, task_list *waiters) {
    if (waiters->first) {
        *(hub->ready.first ? &hub->ready.last->link : &hub->ready.first) = waiters->first;
        hub->ready.last = waiters->last;
        waiters->first = NULL;
    }
}

void gears_hub_return(task_record *task) {
    gears_runtime *runtime = task_runtime(task);
    if (task->route == ROUTE_DEVICE || (task->flags & TASK_ACQUIRES)) {
        gears_task_run(&runtime_hub(runtime)->runner, task);
    } else {
        gears_schedule_shared(task);
    }
    gears_lobby_task_returned(runtime);
}

static hub_mail take_mail(device_hub *hub) {
    hub_mail taken = *open_mail(hub);
    hub->mail = (hub_mail){0};
    atomic_store_explicit(&hub->has_mail, false, memory_order_relaxed);
    pthread_mutex_unlock(&hub->mail_lock);
    return taken;
}

/* Returns whether to go on. */
static bool answer_mail(device_hub *hub) {
    hub_mail mail = take_mail(hub);
    while (mail.discards) {
        device_mirror *mirror = mail.discards;
        mail.discards = mirror->next;
        gears_mirror_free(hub, mirror);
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
    gears_hub_wake(hub, &mail.tasks);
    return !mail.must_stop;
}

/* A task that was handed off is in the middle of a segment. Any other has yet to start on its GPU,
 * or else has come for its data. */
static void take_step(device_hub *hub, task_record *task) {
    hub->stepping = task;
    if (task->phase == PHASE_RUNNING) {
        ((hub_frame *)task->context.frame)->step(hub, task);
    } else if (task->route == ROUTE_DEVICE) {
        gears_hub_return(task);
    } else {
        gears_fetch_step(hub, task);
    }
    hub->stepping = NULL;
}

static bool take_steps(device_hub *hub) {
    size_t count = 0;
    for (; hub->ready.first && count < STEPS_PER_POLL; count++) {
        take_step(hub, task_list_take(&hub->ready));
    }
    return count > 0;
}

static bool has_mail(device_hub *hub) {
    return atomic_load_explicit(&hub->has_mail, memory_order_relaxed);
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

static stream_news follow_streams(device_hub *hub) {
    bool more_is_coming = hub->ready.first || has_mail(hub);
    stream_news news = STREAMS_IDLE;
    for (device *gpu = hub->devices; gpu < hub->devices + hub->device_count; gpu++) {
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
static void rest(device_hub *hub, int64_t last_active, bool is_idle) {
    int64_t now = gears_clock_ns();
    if (now - last_active < TIGHT_SPIN_NS) {
        spin_pause();
        return;
    }
    if (now - last_active < SPIN_NS) {
        sched_yield();
        return;
    }
    if (gears_staging_help(hub, 0)) {
        return;
    }
    if (is_idle) {
        gears_mirrors_unpin(hub);
    }
    int64_t nap = (int64_t)lesser((size_t)(now - last_active) / 8, LONGEST_NAP_NS);
    pthread_mutex_lock(&hub->mail_lock);
    if (!has_mail(hub)) {
        gears_condition_wait(&hub->mail_came, &hub->mail_lock, is_idle ? NO_DEADLINE : now + nap);
    }
    pthread_mutex_unlock(&hub->mail_lock);
}

static void become_hub(device_hub *hub) {
    served_hub = hub;
    gears_this_worker = &hub->runner;
    prctl(PR_SET_TIMERSLACK, 1000UL); /* or each nap would be 50 microseconds longer */
    /* Or our calls would break a stream capture that the host program makes meanwhile. */
    hub->driver.capture_mode(&(CUstreamCaptureMode){DRIVER_CAPTURE_RELAXED});
}

void *gears_hub_serve(void *argument) {
    device_hub *hub = argument;
    become_hub(hub);
    int64_t last_active = gears_clock_ns();
    for (;;) {
        bool had_mail = has_mail(hub);
        if (had_mail && !answer_mail(hub)) {
            gears_user_modules_free(hub);
            gears_mirrors_unpin(hub);
            return NULL;
        }
        gears_staging_help(hub, STAGING_PATIENCE_NS);
        bool has_stepped = take_steps(hub);
        stream_news news = follow_streams(hub);
        if (had_mail || has_stepped || news == STREAMS_MOVED || hub->ready.first) {
            last_active = gears_clock_ns();
        } else {
            rest(hub, last_active, news == STREAMS_IDLE);
        }
    }
}
