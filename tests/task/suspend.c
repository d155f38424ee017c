/* Tasks that suspend, and are resumed through a token from another thread. */
#include "support/tasks.h"

#include <pthread.h>
#include <sched.h>

enum {
    ROUNDS = 2000,
    TASKS = 8
};

static gears_queue *tokens;

typedef struct {
    int round;
    int result;
    int *on_heap;
    void *address;
} echo_frame;

/* The token is out before the segment ends, so the resume races with the suspension. */
GEARS_CODE(echo, echo_frame, f) {
    if (f->round == 0) {
        REQUIRE_OK(gears_allocate(ctx, 1, sizeof(int), (void **)&f->on_heap));
        *f->on_heap = 0;
        f->address = f;
    }
    REQUIRE(f->address == f && *f->on_heap == f->round && f->result == (f->round ? 42 : 0));
    if (f->round == ROUNDS) {
        return gears_goto(ctx, &count_run);
    }
    gears_token *token = NULL;
    REQUIRE_OK(gears_token_create(ctx, &f->result, sizeof f->result, &token));
    REQUIRE_OK(gears_queue_put(tokens, token));
    f->result = 0;
    *f->on_heap = ++f->round;
    return gears_suspend(ctx, &echo);
}

static void *resume_all(void *unused) {
    for (bool is_last = false; !is_last; sched_yield()) {
        is_last = gate;
        for (void *token = NULL; gears_queue_get(tokens, &token); at_gate++) {
            int status = gears_resume(token, &(int){42});
            REQUIRE(status == GEARS_OK || status == GEARS_ERROR_CANCELLED);
        }
    }
    return unused;
}

static pthread_t start_resumer(void) {
    pthread_t resumer;
    REQUIRE_OK(gears_queue_create(&tokens));
    pthread_create(&resumer, NULL, resume_all, NULL);
    return resumer;
}

static void stop_resumer(pthread_t resumer) {
    gate = 1;
    pthread_join(resumer, NULL);
    gears_queue_destroy(tokens);
}

static void start_echoes(size_t workers) {
    start_runtime(workers);
    for (int index = 0; index < TASKS; index++) {
        SUBMIT(.code = &echo, .flags = index == 0 ? GEARS_BLOCKING : 0);
    }
}

TEST_EACH(tasks_are_resumed_from_another_thread_with_frame_and_heap_intact, 2) {
    pthread_t resumer = start_resumer();
    start_echoes(_i ? 4 : 1);
    finish_runtime();
    stop_resumer(resumer);
    ck_assert_int_eq(runs, TASKS);
    ck_assert_int_eq(at_gate, (long)TASKS * ROUNDS);
}

TEST(resumes_may_race_with_the_end_of_the_runtime) {
    pthread_t resumer = start_resumer();
    for (int round = 0; round < 100; round++) {
        int resumed = at_gate;
        start_echoes(2);
        test_await(&at_gate, resumed + round);
        stop_runtime();
    }
    stop_resumer(resumer);
}

GEARS_CODE(yield_until_run, gears_no_frame, frame) {
    return runs ? gears_exit(ctx) : gears_suspend(ctx, &yield_until_run);
}

TEST(a_suspend_with_no_token_lets_other_tasks_run) {
    start_runtime(1);
    SUBMIT(.code = &yield_until_run);
    SUBMIT(.code = &count_run);
    finish_runtime();
}
