/* The client: one task, in a runtime of its own, that keeps a window of requests out. It waits for
 * its socket with no thread of its own. */
#include "server/server.h"

#include <errno.h>
#include <gears/resumable.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    BATCH = 256,
    PATIENCE_MS = 60000 /* beyond the server's own timeouts */
};

/* What became of one request. */
typedef struct {
    uint64_t sent_ns;
    uint64_t latency_ns;
    reply answer;
    unsigned answers;
} exchange;

struct client {
    server_settings settings;
    gears_runtime *runtime;
    int socket;
    exchange *exchanges;
    uint64_t bytes_sent;
    uint64_t received;
    reply input[BATCH];
    size_t input_bytes;
    uint64_t end_ns;
};

static request request_of(const server_settings *settings, uint64_t id) {
    uint64_t every = settings->fault_every;
    bool is_faulty = every > 0 && (id + 1) % every == 0;
    uint32_t fault = is_faulty ? 1 + (uint32_t)(id / every % (FAULT_KINDS - 1)) : NO_FAULT;
    return (request){id, (uint32_t)settings->steps, fault};
}

/* ---- Talking. These two return false for an error of the socket. */

static bool has_more_to_send(const client *self) {
    uint64_t next = self->bytes_sent / sizeof(request);
    return next < self->settings.requests && next < self->received + self->settings.window;
}

static bool send_requests(client *self) {
    request batch[BATCH];
    uint64_t first = self->bytes_sent / sizeof(request);
    uint64_t end = self->received + self->settings.window;
    uint64_t now = uv_hrtime();
    size_t count = 0;
    for (uint64_t id = first; id < end && id < self->settings.requests && count < BATCH; id++) {
        batch[count++] = request_of(&self->settings, id);
        self->exchanges[id].sent_ns = now;
    }
    size_t done = self->bytes_sent % sizeof(request);
    ssize_t sent = send(self->socket, (char *)batch + done, count * sizeof(request) - done, 0);
    self->bytes_sent += sent > 0 ? (uint64_t)sent : 0;
    return sent >= 0 || errno == EAGAIN;
}

static bool receive_replies(client *self) {
    char *bytes = (char *)self->input;
    ssize_t got =
        recv(self->socket, bytes + self->input_bytes, sizeof self->input - self->input_bytes, 0);
    if (got <= 0) {
        return got < 0 && errno == EAGAIN;
    }
    self->end_ns = uv_hrtime();
    self->input_bytes += (size_t)got;
    size_t count = self->input_bytes / sizeof(reply);
    for (const reply *answer = self->input; answer < self->input + count; answer++) {
        exchange *own = &self->exchanges[answer->id % self->settings.requests];
        *own = (exchange){own->sent_ns, self->end_ns - own->sent_ns, *answer, own->answers + 1};
    }
    self->received += count;
    self->input_bytes %= sizeof(reply);
    memmove(bytes, self->input + count, self->input_bytes);
    return true;
}

typedef struct {
    client *self;
    gears_resume_point point;
    gears_outcome outcome;
} talk_frame;

GEARS_CODE(talk, talk_frame, f) {
    client *self = f->self;
    int64_t timeout_ms = PATIENCE_MS + MOST_ATTEMPTS * (int64_t)self->settings.timeout_ms;
    GEARS_RESUMABLE(f->point) {
        while (self->received < self->settings.requests) {
            if (has_more_to_send(self) && !send_requests(self)) {
                return gears_fail(ctx, "cannot send: %s", strerror(errno));
            }
            GEARS_WAIT(gears_await_descriptor, self->socket,
                       GEARS_READ | (has_more_to_send(self) ? GEARS_WRITE : 0), timeout_ms,
                       &f->outcome);
            if (f->outcome.status != GEARS_OK || !receive_replies(self)) {
                return gears_fail(ctx, "the server does not answer");
            }
        }
    }
}

static void hang_up(const gears_outcome *outcome, void *user) {
    if (outcome->status != GEARS_OK) {
        program_fail(EXIT_RUN_FAILED, "the client: %s", outcome->message);
    }
    close(((client *)user)->socket);
}

client *client_start(int socket, const server_settings *settings) {
    program_need_memory((double)settings->requests * sizeof(exchange));
    client *self = program_allocate(1, sizeof *self);
    self->settings = *settings;
    self->socket = socket;
    self->exchanges = program_allocate(settings->requests, sizeof(exchange));
    program_check(gears_runtime_create(&(gears_runtime_options){.workers = 1}, &self->runtime));
    program_check(gears_submit(gears_runtime_scope(self->runtime),
                               &(gears_task){.code = &talk,
                                             .arguments = &(talk_frame){.self = self},
                                             .on_outcome = hang_up,
                                             .user = self}));
    return self;
}

/* ---- Checking. */

static bool never(void *unused) {
    (void)unused;
    return false;
}

/* On a busy machine any attempt may time out, but only once that long has really passed. */
static bool is_right(const server_settings *settings, uint64_t id, const exchange *own) {
    request asked = request_of(settings, id);
    reply answer = own->answer;
    bool is_late = own->latency_ns / 1000000 + 1 >= settings->timeout_ms;
    bool is_retried = answer.attempts == MOST_ATTEMPTS;
    if (own->answers != 1 || answer.id != id) {
        return false;
    }
    if (answer.status == GEARS_ERROR_TIMEOUT) {
        return is_late && is_retried;
    }
    uint64_t value = 0;
    int status = request_compute(asked, MOST_ATTEMPTS, never, NULL, &value);
    return answer.status == status && (status != GEARS_OK || answer.value == value) &&
           (asked.fault == NO_FAULT ? !is_retried || is_late : is_retried);
}

static double latency_us(const exchange *own) {
    return (double)own->latency_ns / 1e3;
}

static int compare_latencies(const void *a, const void *b) {
    uint64_t first = ((const exchange *)a)->latency_ns;
    uint64_t second = ((const exchange *)b)->latency_ns;
    return (first > second) - (first < second);
}

server_result client_finish(client *self) {
    program_check(gears_wait(gears_runtime_scope(self->runtime), GEARS_FOREVER));
    program_check(gears_runtime_destroy(self->runtime));
    uint64_t count = self->settings.requests;
    server_result result = {.seconds = (double)(self->end_ns - self->exchanges->sent_ns) / 1e9,
                            .verified = self->received == count};
    for (uint64_t id = 0; id < count; id++) {
        const exchange *own = &self->exchanges[id];
        result.verified &= is_right(&self->settings, id, own);
        result.retried += own->answer.attempts > 1;
        result.failed += own->answer.status != GEARS_OK;
    }
    qsort(self->exchanges, count, sizeof(exchange), compare_latencies);
    result.median_us = latency_us(&self->exchanges[count / 2]);
    result.p99_us = latency_us(&self->exchanges[count - 1 - count / 100]);
    free(self->exchanges);
    free(self);
    return result;
}
