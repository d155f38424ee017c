/* Gears inside a service. Client threads share one runtime, each with a scope of its own, so that
 * it gets only its own failures. Each request brings a segment that is made at run time, as a
 * plugin's would be. The first thread only waits for a signal to stop. */
#include "common/program.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CLIENTS = 4
};

typedef struct {
    gears_runtime *runtime;
    uint64_t requests;
    _Atomic uint64_t begun;
    _Atomic uint64_t served;
    atomic_bool any_is_wrong;
    atomic_bool must_stop;
} service;

/* A segment with data of its own. */
typedef struct {
    gears_code code;
    uint64_t number;
} handler;

static int handle(gears_context *ctx, void *total) {
    const handler *own = gears_current_code(ctx)->user;
    **(uint64_t **)total += own->number;
    return gears_exit(ctx);
}

static void unload(void *made) {
    gears_code_unregister(&((handler *)made)->code); /* or the ids would run out at 65,535 */
    free(made);
}

/* The graph owns the handler, which so lasts until the replay has ended. */
static gears_graph *load(gears_runtime *runtime, uint64_t number, uint64_t **total) {
    handler *made = program_allocate(1, sizeof *made);
    *made = (handler){{.name = "handle", .run = handle, .frame_size = sizeof *total, .user = made},
                      number};
    gears_scope *recorder = NULL;
    gears_graph *graph = NULL;
    program_check(gears_record_begin(runtime, &recorder));
    program_check(gears_record_defer(recorder, unload, made));
    program_check(gears_submit(recorder, &(gears_task){.code = &made->code, .arguments = total}));
    program_check(gears_record_end(recorder, &graph));
    return graph;
}

static bool serve_request(gears_scope *scope, uint64_t number) {
    uint64_t total = 0;
    gears_graph *graph = load(gears_runtime_of(scope), number, &(uint64_t *){&total});
    program_check(gears_replay(scope, graph));
    gears_graph_destroy(graph);
    program_check(gears_wait(scope, GEARS_FOREVER));
    return total == number;
}

static void *run_client(void *argument) {
    service *self = argument;
    gears_scope *scope = NULL;
    program_check(gears_scope_open(self->runtime, &scope));
    for (uint64_t number = ++self->begun; number <= self->requests && !self->must_stop;
         number = ++self->begun) {
        if (!serve_request(scope, number)) {
            self->any_is_wrong = true;
        }
        if (++self->served == self->requests) {
            kill(getpid(), SIGTERM);
        }
    }
    program_check(gears_scope_close(scope));
    return NULL;
}

/* The signals are blocked after the runtime was made, which takes GEARS_RUNTIME_BLOCK_SIGNALS. */
static void serve_until_stopped(service *self) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    pthread_t clients[CLIENTS];
    for (size_t index = 0; index < CLIENTS; index++) {
        if (pthread_create(&clients[index], NULL, run_client, self) != 0) {
            program_fail(EXIT_RUN_FAILED, "cannot start a client thread");
        }
    }
    sigwait(&signals, &(int){0});
    self->must_stop = true;
    for (size_t index = 0; index < CLIENTS; index++) {
        pthread_join(clients[index], NULL);
    }
}

int main(int argc, char **argv) {
    service self = {.requests = 100000};
    const char *cores = NULL;
    const program_option options[] = {
        {"requests", "to serve, unless SIGINT or SIGTERM comes first (default 100,000)",
         &self.requests, 1, .most = INT64_MAX},
        {"cores", "for the workers: all, or a list such as 0-3,8", .text = &cores, .value = "LIST"},
        {0}};
    const program_description program = {
        "gears-service", "Serves requests from several threads until a signal stops it.",
        .options = options};
    program_settings settings = program_start(&program, argc, argv);
    gears_runtime_options wanted = {.workers = settings.workers,
                                    .flags = GEARS_RUNTIME_BLOCK_SIGNALS,
                                    .stack_size = 1 << 20,
                                    .cores = cores};
    int status = gears_runtime_create(&wanted, &self.runtime);
    if (status == GEARS_ERROR_INVALID) {
        program_fail(EXIT_BAD_INPUT, "%s", gears_last_error());
    }
    program_check(status);
    serve_until_stopped(&self);
    program_check(gears_runtime_destroy(self.runtime));
    return program_finish(&settings, json_pack("{sI sb}", "served", (json_int_t)self.served,
                                               "verified", !self.any_is_wrong));
}
