/* The server's back end on libuv's own thread pool, with the same timeout, retry and limit. */
#include "server/pool.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    uv_loop_t *loop;
    connection *served;
    const server_settings *settings;
    uint64_t pending;
    bool has_refused;
} pool_server;

typedef struct {
    pool_server *server;
    request asked;
    reply answer;
    uv_work_t work;
    uv_timer_t timer; /* for the timeout, and for the pause before a retry */
    atomic_bool has_timed_out;
} job;

static bool has_timed_out(void *own) {
    return atomic_load_explicit(&((job *)own)->has_timed_out, memory_order_relaxed);
}

static void compute(uv_work_t *work) {
    job *own = work->data;
    int status =
        request_compute(own->asked, own->answer.attempts, has_timed_out, own, &own->answer.value);
    own->answer.status = status == GEARS_ERROR_CANCELLED ? GEARS_ERROR_TIMEOUT : status;
}

static void time_out(uv_timer_t *timer) {
    atomic_store_explicit(&((job *)timer->data)->has_timed_out, true, memory_order_relaxed);
}

static void free_job(uv_handle_t *timer) {
    free(timer->data);
}

static void start_attempt(uv_timer_t *timer);

static void end_attempt(uv_work_t *work, int status) {
    job *own = work->data;
    pool_server *server = own->server;
    check_uv(status);
    if (own->answer.status != GEARS_OK && own->answer.attempts < MOST_ATTEMPTS) {
        check_uv(uv_timer_start(&own->timer, start_attempt, RETRY_PAUSE_MS, 0));
        return;
    }
    connection_reply(server->served, own->answer);
    uv_close((uv_handle_t *)&own->timer, free_job);
    if (--server->pending <= server->settings->pending / 2 && server->has_refused) {
        server->has_refused = false;
        connection_resume(server->served);
    }
}

static void start_attempt(uv_timer_t *timer) {
    job *own = timer->data;
    own->answer.attempts++;
    atomic_store_explicit(&own->has_timed_out, false, memory_order_relaxed);
    check_uv(uv_timer_start(timer, time_out, own->server->settings->timeout_ms, 0));
    check_uv(uv_queue_work(own->server->loop, &own->work, compute, end_attempt));
}

static bool try_start(void *server, request asked) {
    pool_server *self = server;
    self->has_refused = self->pending == self->settings->pending;
    if (self->has_refused) {
        return false;
    }
    self->pending++;
    job *made = program_allocate(1, sizeof *made);
    made->server = self;
    made->asked = asked;
    made->answer.id = asked.id;
    check_uv(uv_timer_init(self->loop, &made->timer));
    made->timer.data = made;
    made->work.data = made;
    start_attempt(&made->timer);
    return true;
}

static void *open_server(uv_loop_t *loop, connection *served, const server_settings *settings) {
    pool_server *self = program_allocate(1, sizeof *self);
    *self = (pool_server){.loop = loop, .served = served, .settings = settings};
    return self;
}

const back_end pool_back_end = {open_server, try_start, free};
