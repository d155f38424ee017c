/* The server's back end on Gears. The loop's thread never blocks: its submissions are refused when
 * there is no room, the scope's descriptor says when there is, and each task's outcome comes back
 * through a callback. */
#include "server/server.h"

#include <gears/resumable.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct job job;

typedef struct {
    connection *served;
    int64_t timeout_ms;
    gears_runtime *runtime;
    gears_scope *scope;
    uv_poll_t has_room;
    uv_async_t has_answers;
    _Atomic(job *) answered; /* a stack */
} task_server;

struct job {
    task_server *server;
    request asked;
    reply answer;
    job *next;
};

/* ---- On the workers. */

static bool is_cancelled(void *ctx) {
    return gears_is_cancelled(ctx);
}

GEARS_CODE(attempt, job *, frame) {
    job *own = *frame;
    int status =
        request_compute(own->asked, own->answer.attempts, is_cancelled, ctx, &own->answer.value);
    return status == GEARS_ERROR_FAILED ? gears_fail(ctx, "as planned") : gears_exit(ctx);
}

typedef struct {
    job *own;
    gears_resume_point point;
    gears_outcome outcome;
} serve_frame;

GEARS_CODE(serve, serve_frame, f) {
    reply *answer = &f->own->answer;
    GEARS_RESUMABLE(f->point) {
        for (answer->attempts = 1;; answer->attempts++) {
            gears_spawn(ctx, &attempt, &f->own);
            GEARS_WAIT(gears_try_join, f->own->server->timeout_ms, &f->outcome);
            answer->status = f->outcome.status;
            if (answer->status == GEARS_OK || answer->attempts == MOST_ATTEMPTS) {
                return gears_exit(ctx);
            }
            GEARS_WAIT(gears_sleep, RETRY_PAUSE_MS);
        }
    }
}

/* It comes exactly once, even if the task never ran. So every request is answered, and every job is
 * freed. The exchange publishes the job to the one in send_answers. */
static void hand_back(const gears_outcome *outcome, void *user) {
    job *own = user;
    task_server *server = own->server;
    if (outcome->status != GEARS_OK) {
        own->answer.status = outcome->status;
    }
    own->next = atomic_load(&server->answered);
    while (!atomic_compare_exchange_weak(&server->answered, &own->next, own)) {
    }
    uv_async_send(&server->has_answers);
}

/* ---- On the loop's thread. */

static void send_answers(uv_async_t *handle) {
    task_server *self = handle->data;
    job *next = atomic_exchange(&self->answered, NULL);
    while (next) {
        job *own = next;
        next = own->next;
        connection_reply(self->served, own->answer);
        free(own);
    }
}

/* The wait clears the descriptor. Its result is no news, since each job has had its own. */
static void note_room(uv_poll_t *handle, int status, int events) {
    (void)events;
    task_server *self = handle->data;
    check_uv(status);
    check_uv(uv_poll_stop(handle));
    gears_wait(self->scope, 0);
    connection_resume(self->served);
}

static bool try_start(void *server, request asked) {
    task_server *self = server;
    job *made = program_allocate(1, sizeof *made);
    *made = (job){.server = self, .asked = asked, .answer = {.id = asked.id}};
    int status = gears_submit(self->scope, &(gears_task){.code = &serve,
                                                         .arguments = &(serve_frame){.own = made},
                                                         .on_outcome = hand_back,
                                                         .user = made});
    if (status == GEARS_ERROR_BUSY) {
        free(made);
        check_uv(uv_poll_start(&self->has_room, UV_READABLE, note_room));
        return false;
    }
    program_check(status);
    return true;
}

static void *open_server(uv_loop_t *loop, connection *served, const server_settings *settings) {
    task_server *self = program_allocate(1, sizeof *self);
    self->served = served;
    self->timeout_ms = (int64_t)settings->timeout_ms;
    gears_runtime_options options = {.workers = settings->workers,
                                     .max_pending = settings->pending};
    program_check(gears_runtime_create(&options, &self->runtime));
    self->scope = gears_runtime_scope(self->runtime);
    int descriptor = -1;
    program_check(gears_scope_set_nonblocking(self->scope, true));
    program_check(gears_scope_descriptor(self->scope, &descriptor));
    check_uv(uv_poll_init(loop, &self->has_room, descriptor));
    check_uv(uv_async_init(loop, &self->has_answers, send_answers));
    self->has_room.data = self;
    self->has_answers.data = self;
    return self;
}

static void free_server(uv_handle_t *handle) {
    free(handle->data);
}

/* The last callback may still be in uv_async_send, so that handle outlasts the runtime. */
static void end_runtime(uv_handle_t *handle) {
    task_server *self = handle->data;
    program_check(gears_runtime_destroy(self->runtime));
    uv_close((uv_handle_t *)&self->has_answers, free_server);
}

static void close_server(void *server) {
    uv_close((uv_handle_t *)&((task_server *)server)->has_room, end_runtime);
}

const back_end gears_back_end = {open_server, try_start, close_server};
