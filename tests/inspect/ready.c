/* The ready tasks of a schedule. A step must not move them all, and a schedule's name must keep its
 * meaning. */
#include <gears/inspect.h>

#include "base/hash.h"
#include "inspect/explore/schedule.h"
#include "support/tasks.h"

enum {
    TASKS = 1000,
    STEPS = 3,
    HEAP_LEVELS = 10
};

typedef struct {
    uint64_t order; /* a hash of the tasks' numbers, step by step */
    size_t steps;
    size_t moves; /* of entries, from one step to the next */
    uint64_t numbers[TASKS];
} schedule_watch;

/* Its second step is a new task, which must find its place among all that are ready. */
GEARS_DECLARE(step, int);
GEARS_DEFINE(step, int, steps_taken) {
    if (++*steps_taken == 1) {
        SUBMIT(.code = &step, .arguments = steps_taken);
    }
    return *steps_taken == 2 ? gears_goto(ctx, &step) : gears_exit(ctx);
}

/* It runs on the worker, which owns the ready tasks. */
static int watch_step(const gears_step *seen, void *user) {
    schedule_watch *watch = user;
    const scheduler *sched = runtime->inspector->scheduler;
    if (seen->has_run) {
        return GEARS_OK;
    }
    watch->order = hash_pair(watch->order, seen->task);
    watch->steps++;
    for (size_t index = 0; index < sched->count; index++) {
        watch->moves += watch->numbers[index] != sched->ready[index].number;
        watch->numbers[index] = sched->ready[index].number;
    }
    return GEARS_OK;
}

static void run_under(const char *name, schedule_watch *watch) {
    start_runtime_with(
        (gears_runtime_options){.schedule = name, .hook = watch_step, .hook_user = watch});
    for (int task = 0; task < TASKS; task++) {
        SUBMIT(.code = &step);
    }
    finish_runtime();
    REQUIRE(watch->steps == (size_t)TASKS * STEPS);
}

/* The orders are those that release 1.0 gives. The second schedule's length ends halfway. */
static const struct {
    const char *name;
    uint64_t order;
} released[] = {{"pct-7-3-3000", UINT64_C(9679933930082143309)},
                {"pct-7-5-1500", UINT64_C(9063553722868085559)},
                {"order-3.700-1200.2", UINT64_C(17918800651292270539)}};

TEST_EACH(a_schedule_name_gives_the_order_that_it_was_released_with, 3) {
    schedule_watch watch = {0};
    run_under(released[_i].name, &watch);
    ck_assert_uint_eq(watch.order, released[_i].order);
}

TEST_EACH(a_step_moves_few_of_the_ready_tasks, 3) {
    schedule_watch watch = {0};
    run_under(released[_i].name, &watch);
    ck_assert_uint_le(watch.moves, watch.steps * 2 * HEAP_LEVELS);
}
