/* The server's end of the socket, in libuv's loop. While the back end has no room it stops reading,
 * so the backpressure reaches the client. */
#include "server/server.h"

#include <stdlib.h>
#include <string.h>

enum {
    INPUT_BYTES = 1024 * sizeof(request)
};

struct connection {
    const back_end *jobs;
    void *jobs_state;
    uv_pipe_t socket;
    uv_prepare_t before_poll;
    char input[INPUT_BYTES];
    size_t first; /* the input that is not yet started lies from here to `end` */
    size_t end;
    reply *output; /* the replies of this turn of the loop */
    size_t output_count;
    size_t output_capacity;
    uint64_t refusals;
};

void check_uv(int status) {
    if (status < 0) {
        program_fail(EXIT_RUN_FAILED, "libuv: %s", uv_strerror(status));
    }
}

/* ---- Requests. */

/* Returns whether all that are complete have been started. */
static bool start_requests(connection *self) {
    for (; self->end - self->first >= sizeof(request); self->first += sizeof(request)) {
        request asked;
        memcpy(&asked, self->input + self->first, sizeof asked);
        if (!self->jobs->try_start(self->jobs_state, asked)) {
            self->refusals++;
            return false;
        }
    }
    self->end -= self->first;
    memmove(self->input, self->input + self->first, self->end);
    self->first = 0;
    return true;
}

static void offer_room(uv_handle_t *socket, size_t wanted, uv_buf_t *room) {
    (void)wanted;
    connection *self = socket->data;
    *room = uv_buf_init(self->input + self->end, (unsigned)(INPUT_BYTES - self->end));
}

/* The client closes its end only when it has every reply. */
static void take_input(uv_stream_t *socket, ssize_t count, const uv_buf_t *room) {
    (void)room;
    connection *self = socket->data;
    if (count == UV_EOF) {
        uv_close((uv_handle_t *)socket, NULL);
        uv_close((uv_handle_t *)&self->before_poll, NULL);
        self->jobs->close(self->jobs_state);
        return;
    }
    check_uv((int)count);
    self->end += (size_t)count;
    if (!start_requests(self)) {
        check_uv(uv_read_stop(socket));
    }
}

void connection_resume(connection *self) {
    if (start_requests(self)) {
        check_uv(uv_read_start((uv_stream_t *)&self->socket, offer_room, take_input));
    }
}

/* ---- Replies. */

void connection_reply(connection *self, reply answer) {
    self->output =
        program_grow(self->output, &self->output_capacity, self->output_count, sizeof answer);
    self->output[self->output_count++] = answer;
}

static void end_write(uv_write_t *write, int status) {
    check_uv(status);
    free(write->data);
    free(write);
}

static void write_replies(uv_prepare_t *handle) {
    connection *self = handle->data;
    if (self->output_count == 0) {
        return;
    }
    uv_write_t *write = program_allocate(1, sizeof *write);
    write->data = self->output;
    uv_buf_t bytes = uv_buf_init(write->data, (unsigned)(self->output_count * sizeof(reply)));
    self->output = NULL;
    self->output_count = 0;
    self->output_capacity = 0;
    check_uv(uv_write(write, (uv_stream_t *)&self->socket, &bytes, 1, end_write));
}

server_result server_run(const back_end *jobs, const server_settings *settings) {
    uv_loop_t loop;
    uv_os_sock_t ends[2];
    connection self = {.jobs = jobs};
    check_uv(uv_loop_init(&loop));
    check_uv(uv_socketpair(SOCK_STREAM, 0, ends, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE));
    check_uv(uv_pipe_init(&loop, &self.socket, 0));
    check_uv(uv_pipe_open(&self.socket, ends[0]));
    check_uv(uv_prepare_init(&loop, &self.before_poll));
    check_uv(uv_prepare_start(&self.before_poll, write_replies));
    self.socket.data = &self;
    self.before_poll.data = &self;
    self.jobs_state = jobs->open(&loop, &self, settings);
    connection_resume(&self);

    client *asker = client_start(ends[1], settings);
    uv_run(&loop, UV_RUN_DEFAULT);
    check_uv(uv_loop_close(&loop));
    server_result result = client_finish(asker);
    result.refusals = self.refusals;
    return result;
}
