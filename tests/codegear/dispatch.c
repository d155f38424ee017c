/* This file and the library's dispatch are compiled at -O0 for it, so no call becomes a jump. */
#include "support/tasks.h"

#include <pthread.h>

enum {
    HOPS = 10000000,
    STACK_SIZE = 64 * 1024
};

typedef struct {
    long hops;
    uintptr_t lowest;
    uintptr_t highest;
} hop_record;

GEARS_DECLARE(ping, hop_record *);

GEARS_CODE(pong, hop_record *, record) {
    uintptr_t depth = (uintptr_t)__builtin_frame_address(0);
    (*record)->lowest = depth < (*record)->lowest ? depth : (*record)->lowest;
    (*record)->highest = depth > (*record)->highest ? depth : (*record)->highest;
    return ++(*record)->hops == HOPS ? gears_exit(ctx) : gears_goto(ctx, &ping);
}

GEARS_DEFINE(ping, hop_record *, record) {
    return ++(*record)->hops % 1001 ? gears_goto(ctx, &pong)
                                    : gears_call(ctx, &count_run, NULL, &pong);
}

static void *run_hops(void *record) {
    REQUIRE_OK(gears_run(&ping, &record));
    return NULL;
}

/* ThreadSanitizer enlarges a small stack, so the depth is measured as well. */
TEST(ten_million_hops_run_on_a_small_stack) {
    hop_record record = {.lowest = UINTPTR_MAX};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    REQUIRE(pthread_attr_setstacksize(&attributes, STACK_SIZE) == 0);
    REQUIRE(pthread_create(&thread, &attributes, run_hops, &record) == 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    ck_assert_int_eq(record.hops, HOPS);
    ck_assert_uint_lt(record.highest - record.lowest, STACK_SIZE / 4);
}

GEARS_CODE(return_frame, int, result) {
    return *result;
}

TEST(a_segment_that_names_nothing_next_fails) {
    REQUIRE_ERROR(gears_run(&return_frame, &(int){0}), GEARS_ERROR_INVALID,
                  "'return_frame' returned 0 and did not name");
    REQUIRE_ERROR(gears_run(&return_frame, &(int){1}), GEARS_ERROR_INVALID, "returned 1");
}

TEST(a_returned_status_fails_the_context) {
    REQUIRE_ERROR(gears_run(&return_frame, &(int){GEARS_ERROR_MEMORY}), GEARS_ERROR_MEMORY,
                  "'return_frame' failed: out of memory");
    REQUIRE_ERROR(gears_run(&return_frame, &(int){GEARS_ERROR_TIMEOUT}), GEARS_ERROR_FAILED,
                  "timed out");
    REQUIRE_ERROR(gears_run(&fail_with, &(int){3}), GEARS_ERROR_FAILED,
                  "'fail_with' failed: error 3");
}

GEARS_CODE(go_nowhere, gears_no_frame, frame) {
    return gears_goto(ctx, NULL);
}

TEST(a_null_next_is_an_error) {
    REQUIRE_ERROR(gears_run(&go_nowhere, NULL), GEARS_ERROR_INVALID, "the segment is NULL");
}
