/* Serves compute requests from inside libuv's loop: see server.h. */
#include "server/server.h"

int main(int argc, char **argv) {
    server_settings wanted = {.requests = 100000,
                              .window = 512,
                              .pending = 256,
                              .steps = 1000,
                              .fault_every = 10000,
                              .timeout_ms = 100};
    const program_option options[] = {
        {"requests", "how many (default 100,000)", &wanted.requests, 1, .most = UINT32_MAX},
        {"window", "that the client has out at a time (default 512)", &wanted.window, 1,
         .most = 1 << 20},
        {"pending", "that the server takes at a time (default 256)", &wanted.pending, 1,
         .most = 1 << 20},
        {"steps", "of hashing for each (default 1,000)", &wanted.steps, .most = UINT32_MAX},
        {"fault-every", "so many, one fails or hangs on purpose; 0 for none (default 10,000)",
         &wanted.fault_every, .most = UINT32_MAX},
        {"timeout", "of each of a request's two attempts, in ms (default 100)", &wanted.timeout_ms,
         1, .most = INT32_MAX},
        {0}};
    const program_description program = {
        "gears-server", "Serves its own client from an event loop, with timeouts and a retry.",
        .options = options};
    program_settings settings = program_start(&program, argc, argv);
    wanted.workers = settings.workers;

    server_result result = server_run(&gears_back_end, &wanted);
    return program_finish(&settings,
                          json_pack("{ss sI sI sI sI sf sf sf sb}", "device", "cpu", "requests",
                                    (json_int_t)wanted.requests, "retried",
                                    (json_int_t)result.retried, "failed", (json_int_t)result.failed,
                                    "refusals", (json_int_t)result.refusals, "ms",
                                    1e3 * result.seconds, "median_us", result.median_us, "p99_us",
                                    result.p99_us, "verified", result.verified));
}
