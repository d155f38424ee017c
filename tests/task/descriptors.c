/* Tasks that wait for file descriptors. */
#include "support/tasks.h"

#include <gears/resumable.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    int descriptor;
    unsigned mode;
    int64_t timeout_ms;
    int expected;
    gears_resume_point point;
    gears_outcome outcome;
} waiter_frame;

GEARS_CODE(await_descriptor, waiter_frame, f) {
    GEARS_RESUMABLE(f->point) {
        GEARS_WAIT(gears_await_descriptor, f->descriptor, f->mode, f->timeout_ms, &f->outcome);
        ck_assert_int_eq(f->outcome.status, f->expected);
        runs++;
    }
}

static void submit_waiter(int descriptor, unsigned mode, int64_t timeout_ms, int expected) {
    SUBMIT(.code = &await_descriptor,
           .arguments = &(waiter_frame){descriptor, mode, timeout_ms, .expected = expected});
}

static int ends[2];

static void start_with_sockets(void) {
    start_runtime(2);
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
}

static void send_byte(int descriptor) {
    REQUIRE(write(descriptor, "x", 1) == 1);
}

TEST(readers_and_writers_of_one_descriptor_each_go_on_when_it_is_ready_for_them) {
    char bytes[4096] = {0};
    start_with_sockets();
    while (write(ends[0], bytes, sizeof bytes) > 0) {
    }
    submit_waiter(ends[0], GEARS_READ, GEARS_FOREVER, GEARS_OK);
    submit_waiter(ends[0], GEARS_READ, HOUR_MS, GEARS_OK);
    submit_waiter(ends[0], GEARS_READ | GEARS_WRITE, HOUR_MS, GEARS_OK);
    submit_waiter(ends[0], GEARS_WRITE, HOUR_MS, GEARS_OK);
    submit_waiter(ends[0], GEARS_READ, 5, GEARS_ERROR_TIMEOUT);
    test_await(&runs, 1);
    await_parked(4);
    send_byte(ends[1]);
    test_await(&runs, 4);
    REQUIRE_ERROR(gears_wait(scope, 10), GEARS_ERROR_TIMEOUT, "waits for descriptor");
    while (read(ends[1], bytes, sizeof bytes) > 0) {
    }
    finish_runtime();
    ck_assert_int_eq(runs, 5);
}

TEST(data_that_is_there_wins_over_a_timeout_of_0_and_a_hang_up_is_ready_too) {
    start_with_sockets();
    send_byte(ends[0]);
    for (int task = 0; task < 200; task++) {
        submit_waiter(ends[1], GEARS_READ, 0, GEARS_OK);
    }
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    submit_waiter(ends[0], GEARS_READ, GEARS_FOREVER, GEARS_OK);
    await_parked(1);
    close(ends[1]);
    finish_runtime();
    ck_assert_int_eq(runs, 201);
}

TEST(a_regular_file_is_always_ready) {
    start_runtime(1);
    FILE *file = tmpfile();
    submit_waiter(fileno(file), GEARS_READ, HOUR_MS, GEARS_OK);
    finish_runtime();
    REQUIRE(fclose(file) == 0 && runs == 1);
}

/* At first use the timer thread itself gets the numbers that were closed. */
TEST_EACH(a_descriptor_that_is_closed_fails_the_task, 4) {
    start_with_sockets();
    close(ends[0]);
    close(ends[1]);
    submit_waiter((int[]){ends[0], ends[1], 200, -1}[_i], GEARS_READ, GEARS_FOREVER, GEARS_OK);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "is not open");
    finish_runtime();
}

TEST(a_wait_for_a_number_that_goes_to_another_file_does_not_get_that_ones_events) {
    int others[2];
    start_with_sockets();
    submit_waiter(ends[0], GEARS_READ, GEARS_FOREVER, GEARS_OK);
    await_parked(1);
    REQUIRE(pipe(others) == 0 && dup2(others[0], ends[0]) == ends[0]);
    send_byte(others[1]);
    submit_waiter(ends[0], GEARS_READ, GEARS_FOREVER, GEARS_OK);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "was closed");
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(nor_does_a_wait_get_those_of_a_file_that_had_its_number_and_is_still_open) {
    int others[2];
    start_with_sockets();
    submit_waiter(ends[0], GEARS_READ, 0, GEARS_ERROR_TIMEOUT);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(dup(ends[0]) >= 0 && pipe(others) == 0 && dup2(others[0], ends[0]) == ends[0]);
    submit_waiter(ends[0], GEARS_READ, HOUR_MS, GEARS_OK);
    await_parked(1);
    send_byte(ends[1]);
    REQUIRE_ERROR(gears_wait(scope, 20), GEARS_ERROR_TIMEOUT, NULL);
    send_byte(others[1]);
    finish_runtime();
}

TEST(a_cancel_and_teardown_end_the_wait_and_a_later_event_does_no_harm) {
    start_with_sockets();
    submit_waiter(ends[0], GEARS_READ, GEARS_FOREVER, GEARS_OK);
    await_parked(1);
    REQUIRE_OK(gears_cancel(scope));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
    send_byte(ends[1]);
    submit_waiter(ends[1], GEARS_READ, HOUR_MS, GEARS_OK);
    await_parked(1);
    stop_runtime();
    ck_assert_int_eq(runs, 0);
}

typedef struct {
    int descriptor;
    int rounds;
    gears_resume_point point;
} player_frame;

GEARS_CODE(return_bytes, player_frame, f) {
    GEARS_RESUMABLE(f->point) {
        for (; f->rounds > 0; f->rounds--) {
            GEARS_WAIT(gears_await_descriptor, f->descriptor, GEARS_READ, GEARS_FOREVER, NULL);
            REQUIRE(read(f->descriptor, &(char){0}, 1) == 1);
            send_byte(f->descriptor);
            runs++;
        }
    }
}

TEST(many_pairs_of_tasks_pass_bytes_to_and_fro_with_no_false_stall) {
    start_runtime(2);
    for (int pair = 0; pair < 100; pair++) {
        REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
        SUBMIT(.code = &return_bytes, .arguments = &(player_frame){ends[0], .rounds = 20});
        SUBMIT(.code = &return_bytes, .arguments = &(player_frame){ends[1], .rounds = 20});
        send_byte(ends[0]);
    }
    finish_runtime();
    ck_assert_int_eq(runs, 4000);
}

GEARS_CODE(wait_with_no_outcome, waiter_frame, f) {
    return gears_await_descriptor(ctx, 1, f->mode, 1, NULL, &count_run);
}

TEST_EACH(it_needs_a_task_a_mode_and_with_a_timeout_a_place_for_the_outcome, 3) {
    start_runtime(1);
    REQUIRE_ERROR(gears_run(&await_descriptor, NULL), GEARS_ERROR_INVALID,
                  "gears_await_descriptor");
    SUBMIT(.code = &wait_with_no_outcome,
           .arguments = &(waiter_frame){.mode = (unsigned[]){GEARS_READ, 0, 4}[_i]});
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, _i ? "mode" : "outcome");
    finish_runtime();
}
