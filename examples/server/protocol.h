/* What the client and the server say to each other, and the work that a request asks for. Both are
 * in one process, so the messages are plain structs. */
#ifndef EXAMPLES_SERVER_PROTOCOL_H
#define EXAMPLES_SERVER_PROTOCOL_H

#include <stdbool.h>
#include <stdint.h>

enum {
    MOST_ATTEMPTS = 2,
    RETRY_PAUSE_MS = 1
};

/* What goes wrong on purpose. */
typedef enum {
    NO_FAULT,
    FAILS_ONCE,
    HANGS_ONCE, /* until its timeout */
    ALWAYS_FAILS,
    FAULT_KINDS
} planned_fault;

typedef struct {
    uint64_t id;
    uint32_t steps;
    uint32_t fault; /* a planned_fault */
} request;

typedef struct {
    uint64_t id;
    uint64_t value;
    uint32_t attempts;
    int32_t status; /* GEARS_OK, GEARS_ERROR_FAILED or GEARS_ERROR_TIMEOUT */
} reply;

/* Is asked now and then during the work. */
typedef bool stop_test(void *user);

/* Hashes the id so many times. `attempt` counts from 1. Returns GEARS_OK, GEARS_ERROR_FAILED, or
 * GEARS_ERROR_CANCELLED if it was told to stop. */
int request_compute(request asked, uint32_t attempt, stop_test *must_stop, void *user,
                    uint64_t *value);

#endif
