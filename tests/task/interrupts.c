/* The host is asked now and then whether a wait or an acquire should end. */
#include "support/tasks.h"

static int questions;
static gears_gear *number;

static bool at_third_question(void *user) {
    REQUIRE(user == &questions);
    return ++questions % 3 == 0;
}

static void start_asking(bool (*interrupts)(void *user)) {
    start_runtime_with((gears_runtime_options){
        .workers = 2, .interrupts = interrupts, .interrupts_user = &questions});
    number = make_number(0);
}

TEST(a_wait_and_an_acquire_end_as_at_a_timeout_and_the_tasks_stay_pending) {
    start_asking(at_third_question);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(number)));
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(number)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_TIMEOUT, "timed out");
    REQUIRE_ERROR(gears_acquire(scope, gears_read(number), GEARS_FOREVER, NULL),
                  GEARS_ERROR_TIMEOUT, "timed out");
    ck_assert_int_eq(questions, 6);
    atomic_store(&gate, 1);
    ck_assert_int_eq(read_number(number, 0), 1);
    finish_runtime();
}

TEST(a_stall_is_still_found_and_a_close_is_not_interrupted) {
    start_asking(at_third_question);
    REQUIRE_OK(gears_acquire(scope, gears_update(number), GEARS_FOREVER, NULL));
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(number)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED, NULL);
    REQUIRE_OK(gears_release(scope, number));
    gears_scope *own = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &own));
    REQUIRE_OK(gears_submit(own, &(gears_task){NAP(100)}));
    REQUIRE_OK(gears_scope_close(own));
    finish_runtime();
}

static bool submit_and_then_open_gate(void *user) {
    (void)user;
    if (++questions < 3) {
        SUBMIT(DIGIT(2), GEARS_USES(gears_update(number)));
    }
    atomic_store(&gate, questions >= 3);
    return false;
}

TEST(an_acquire_keeps_its_place_while_the_host_calls_gears) {
    start_asking(submit_and_then_open_gate);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(number)));
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 1);
    ck_assert_int_eq(read_number(number, 0), 122);
    finish_runtime();
}
