/* A runtime for the test to use, and the small tasks that many tests need. */
#ifndef TESTS_SUPPORT_TASKS_H
#define TESTS_SUPPORT_TASKS_H

#include "support/test.h"

extern gears_runtime *runtime;
extern gears_scope *scope;

void start_runtime(size_t workers);
void start_runtime_with(gears_runtime_options options);
void stop_runtime(void);

/* Waits for success, and then stops. */
void finish_runtime(void);

/* Submit to `scope`, and require that it is accepted. */
#define SUBMIT(...) REQUIRE_OK(gears_submit(scope, &(gears_task){__VA_ARGS__}))

/* Submit a child of the running task. */
#define SUBMIT_CHILD(...) gears_submit(gears_scope_of(ctx), &(gears_task){__VA_ARGS__})

gears_scope *begin_recording(void);
gears_graph *end_recording(gears_scope *recorder);
#define RECORD(recorder, ...) REQUIRE_OK(gears_submit(recorder, &(gears_task){__VA_ARGS__}))

/* Gears of int64_t: one value, and a vector that holds 0, 1, 2 and so on. */
gears_gear *make_number(int64_t value);
gears_gear *make_vector(size_t length);

/* One uint32_t, which can be the flag of gears_replay_while. */
gears_gear *make_count(uint32_t start);

static inline int64_t *numbers_in(gears_context *ctx, size_t slot) {
    return gears_slot(ctx, slot)->array.pointer;
}

/* Element `index`, read between an acquire and a release. */
int64_t read_number(gears_gear *gear, size_t index);

/* Sets each element x of slot 0 to 10 x + digit. So the result spells out the order of the tasks.
 */
extern gears_code append_digit;
#define DIGIT(digit)                                                                               \
    .code = &append_digit, .arguments = &(int64_t) {                                               \
        digit                                                                                      \
    }

/* Sets slot 0 to its frame, an int64_t. */
extern gears_code set_number;

/* Adds 1 to `runs`, and does nothing else. */
extern gears_code count_run;
extern atomic_int runs;

/* A gears_cleanup that adds 1 to an atomic_int. */
void count_cleanup(void *counter);

/* Fails with the message "error N", where its frame is the int N. */
extern gears_code fail_with;
#define FAILING(number)                                                                            \
    .code = &fail_with, .arguments = &(int) {                                                      \
        number                                                                                     \
    }

/* Adds 1 to `at_gate`, and keeps its thread until `gate` is not 0. */
extern gears_code wait_at_gate;
extern atomic_int at_gate;
extern atomic_int gate;

enum {
    HOUR_MS = 3600 * 1000 /* no test lasts until such a timer */
};

/* Sleeps for the milliseconds in its frame, an int64_t, and then adds 1 to `runs`. */
extern gears_code nap;
#define NAP(milliseconds)                                                                          \
    .code = &nap, .arguments = &(int64_t) {                                                        \
        milliseconds                                                                               \
    }

/* Blocks until so many tasks are suspended, or in a join that has a timeout. */
void await_parked(size_t count);

/* Whether a descriptor is readable within so many milliseconds. */
bool is_readable(int descriptor, int timeout_ms);

/* Keeps a promise whose value is an int64_t. */
void keep_number(uint64_t key, int64_t value);

/* Requires that a read of the gear is skipped, with `cause` in the message. */
static inline void require_poisoned(gears_gear *gear, const char *cause) {
    REQUIRE_ERROR(gears_acquire(scope, gears_read(gear), GEARS_FOREVER, NULL), GEARS_ERROR_SKIPPED,
                  cause);
}

#endif
