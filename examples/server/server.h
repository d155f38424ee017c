/* A server in libuv's loop, with a client of its own.
 *
 * connection.c reads requests and writes replies. It gives each request to a *back end* as a job:
 * tasks.c here, and libuv's own thread pool in bench/server/. client.c asks, and checks. */
#ifndef EXAMPLES_SERVER_SERVER_H
#define EXAMPLES_SERVER_SERVER_H

#include "common/program.h"
#include "server/protocol.h"

#include <uv.h>

typedef struct {
    uint64_t requests;
    uint64_t window;      /* the requests that the client has out at a time */
    uint64_t pending;     /* those that the server works on at a time */
    uint64_t steps;       /* of each */
    uint64_t fault_every; /* or 0 */
    uint64_t timeout_ms;  /* of an attempt */
    uint64_t workers;     /* or 0 for one a core */
} server_settings;

typedef struct {
    uint64_t retried;
    uint64_t failed;
    uint64_t refusals; /* by the back end, for lack of room */
    double median_us;
    double p99_us;
    double seconds;
    bool verified;
} server_result;

typedef struct connection connection;

/* All three are called on the loop's thread. */
typedef struct {
    void *(*open)(uv_loop_t *loop, connection *served, const server_settings *settings);
    /* Returns false if there is no room. The back end then calls connection_resume later. */
    bool (*try_start)(void *self, request asked);
    void (*close)(void *self); /* when every job has been answered */
} back_end;

extern const back_end gears_back_end;

/* ---- connection.c. For the loop's thread. */

server_result server_run(const back_end *jobs, const server_settings *settings);
void connection_reply(connection *self, reply answer);
void connection_resume(connection *self);

/* Exits with libuv's message if `status` is an error. */
void check_uv(int status);

/* ---- client.c */

typedef struct client client;

/* It takes over the socket, and closes it after the last reply. */
client *client_start(int socket, const server_settings *settings);

/* Waits for the client, checks the replies, and frees it. */
server_result client_finish(client *self);

#endif
