/* The device's thread, and the mail by which workers reach it. */
#include "cuda/device.h"

#include "base/clock.h"
#include "cuda/coherence.h"
#include "cuda/stream.h"
#include "task/lobby.h"
#include "task/worker.h"

#include <sched.h>
#include <sys/prctl.h>

enum {
    SPIN_NS = 100000,
    LONGEST_NAP_NS = 1000000
};

static device_mail *open_mail(device *gpu) {
    pthread_mutex_lock(&gpu->mail_lock);
    return &gpu->mail;
}

static void send_mail(device *gpu) {
    atomic_store_explicit(&gpu->has_mail, true, memory_order_relaxed);
    pthread_cond_signal(&gpu->mail_came);
    pthread_mutex_unlock(&gpu->mail_lock);
}

static void post(device *gpu, task_list *tray, task_record *task) {
    lobby_task_leaves(gpu->runtime);
    open_mail(gpu);
    task_list_append(tray, task);
    send_mail(gpu);
}

void gears_device_queue(task_record *task) {
    device *gpu = runtime_device(task_runtime(task));
    post(gpu, &gpu->mail.placed, task);
}

void gears_device_post_launch(task_record *task) {
    device *gpu = runtime_device(task_runtime(task));
    post(gpu, &gpu->mail.launches, task);
}

void gears_device_fetch(device *gpu, task_record *task) {
    post(gpu, &gpu->mail.fetches, task);
}

void gears_device_discard(device *gpu, device_mirror *mirror) {
    device_mail *mail = open_mail(gpu);
    mirror->next = mail->discards;
    mail->discards = mirror;
    send_mail(gpu);
}

void gears_device_post_stop(device *gpu) {
    open_mail(gpu)->must_stop = true;
    send_mail(gpu);
}

void gears_device_return(task_record *task) {
    gears_runtime *runtime = task_runtime(task);
    gears_schedule_shared(task);
    gears_lobby_task_returned(runtime);
}

static device_mail take_mail(device *gpu) {
    device_mail taken = *open_mail(gpu);
    gpu->mail = (device_mail){0};
    atomic_store_explicit(&gpu->has_mail, false, memory_order_relaxed);
    pthread_mutex_unlock(&gpu->mail_lock);
    return taken;
}

/* Memory is freed first, since a launch may need it. Returns whether to go on. */
static bool answer_mail(device *gpu) {
    device_mail mail = take_mail(gpu);
    while (mail.discards) {
        device_mirror *mirror = mail.discards;
        mail.discards = mirror->next;
        gears_mirror_free(gpu, mirror);
    }
    while (mail.fetches.first) {
        gears_coherence_fetch(gpu, task_list_take(&mail.fetches));
    }
    while (mail.launches.first) {
        gears_launch_start(gpu, task_list_take(&mail.launches));
    }
    while (mail.placed.first) {
        gears_lobby_run_elsewhere(NULL, task_list_take(&mail.placed));
    }
    return !mail.must_stop;
}

static bool serve_backlog(device *gpu, unsigned index) {
    device_stream *stream = &gpu->streams[index];
    bool any = false;
    while (stream->backlog.first && !stream_is_full(stream)) {
        task_record *task = task_list_take(&stream->backlog);
        if (index == DOWNLOAD_STREAM) {
            gears_coherence_fetch(gpu, task);
        } else {
            gears_launch_start(gpu, task);
        }
        any = true;
    }
    return any;
}

static bool follow_streams(device *gpu) {
    bool any = gears_streams_poll(gpu);
    for (unsigned index = 0; index < STREAM_COUNT; index++) {
        any |= serve_backlog(gpu, index);
    }
    while (gpu->retries.first) {
        gears_coherence_fetch(gpu, task_list_take(&gpu->retries));
        any = true;
    }
    return any;
}

/* It spins through short gaps. In a long one it naps for an eighth of the time so far, so that a
 * long kernel costs little CPU time and is found finished only a little late. */
static void rest(device *gpu, int64_t last_active) {
    int64_t now = gears_clock_ns();
    if (now - last_active < SPIN_NS) {
        sched_yield();
        return;
    }
    int64_t nap = (int64_t)lesser((size_t)(now - last_active) / 8, LONGEST_NAP_NS);
    pthread_mutex_lock(&gpu->mail_lock);
    if (!atomic_load_explicit(&gpu->has_mail, memory_order_relaxed)) {
        gears_condition_wait(&gpu->mail_came, &gpu->mail_lock,
                             gears_streams_are_idle(gpu) ? NO_DEADLINE : now + nap);
    }
    pthread_mutex_unlock(&gpu->mail_lock);
}

void *gears_device_serve(void *argument) {
    device *gpu = argument;
    gpu->driver.context_push(gpu->context); /* if this fails, so does each call that follows */
    prctl(PR_SET_TIMERSLACK, 1000UL);       /* or each nap would be 50 microseconds longer */
    int64_t last_active = gears_clock_ns();
    for (;;) {
        bool has_mail = atomic_load_explicit(&gpu->has_mail, memory_order_relaxed);
        if (has_mail && !answer_mail(gpu)) {
            gpu->driver.context_pop(&(CUcontext){NULL});
            return NULL;
        }
        if (follow_streams(gpu) || has_mail) {
            last_active = gears_clock_ns();
        } else {
            rest(gpu, last_active);
        }
    }
}
