/* Outcomes, timeouts and cancelled children, where the work is on a GPU. */
#include "gpu.h"

#include <gears/resumable.h>
#include <pthread.h>

typedef struct {
    gears_resume_point point;
    int round;
    gears_outcome outcome;
} parent_frame;

static atomic_int callbacks;

static void require_worker(void *unused) {
    (void)unused;
    char name[16];
    pthread_getname_np(pthread_self(), name, sizeof name);
    REQUIRE(strcmp(name, "gears-worker") == 0);
    callbacks++;
}

static void require_status(const gears_outcome *outcome, void *expected) {
    REQUIRE(outcome->status == *(int *)expected);
    require_worker(NULL);
}

TEST(callbacks_of_launches_and_of_their_graphs_run_on_a_worker_once_the_gpu_is_done) {
    start_runtime(2);
    gears_gear *gear = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(2, SLOW), GEARS_USES(gears_update(gear)));
    RECORD(recorder, GPU_DIGIT(3, 0), GEARS_USES(gears_update(gear)));
    REQUIRE_OK(gears_record_defer(recorder, require_worker, NULL));
    gears_graph *graph = end_recording(recorder);
    int ok = GEARS_OK;
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(gear), gears_needs(1)),
           .on_outcome = require_status, .user = &ok);
    REQUIRE_OK(gears_replay(scope, graph));
    gears_graph_destroy(graph);
    keep_number(1, 0);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(callbacks == 2 && read_number(gear, 0) == 123);
    SUBMIT(.code = &trap_on_gpu, .on = GEARS_CUDA, GEARS_USES(gears_update(gear)),
           .on_outcome = require_status, .user = &(int){GEARS_ERROR_DEVICE});
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, NULL);
    ck_assert_int_eq(callbacks, 3);
    stop_runtime();
}

typedef struct {
    append_frame append;
    gears_resume_point point;
} launcher_frame;

GEARS_CODE(launch_in_a_loop, launcher_frame, f) {
    GEARS_RESUMABLE(f->point) {
        for (f->append.digit = 1; f->append.digit <= 3; f->append.digit++) {
            GEARS_WAIT(gears_cuda_launch, &append_launch);
            REQUIRE(*numbers_in(ctx, 0) % 10 == f->append.digit);
        }
    }
}

TEST(a_resumable_function_launches_and_goes_on_at_the_next_line) {
    start_runtime(1);
    gears_gear *gear = make_number(0);
    SUBMIT(.code = &launch_in_a_loop, GEARS_USES(gears_update(gear)));
    ck_assert_int_eq(read_number(gear, 0), 123);
    finish_runtime();
}

GEARS_CODE(time_out_on_a_kernel, parent_frame, f) {
    gears_gear *gear = gears_slot_gear(ctx, 0);
    GEARS_RESUMABLE(f->point) {
        SUBMIT_CHILD(GPU_DIGIT(1, 20L * SLOW), GEARS_USES(gears_update(gear)));
        GEARS_WAIT(gears_try_await, gears_write(gear), 1, NULL, &f->outcome);
        REQUIRE(f->outcome.status == GEARS_ERROR_TIMEOUT);
    }
}

TEST(a_write_that_has_timed_out_leaves_the_kernels_result) {
    start_runtime(2);
    gears_gear *gear = make_number(4);
    SUBMIT(.code = &time_out_on_a_kernel, GEARS_USES(gears_update(gear)));
    ck_assert_int_eq(read_number(gear, 0), 41);
    finish_runtime();
}

GEARS_CODE(fall_back_to_cpu, parent_frame, f) {
    gears_gear *gear = gears_slot_gear(ctx, 0);
    GEARS_RESUMABLE(f->point) {
        SUBMIT_CHILD(.code = &trap_on_gpu, .on = GEARS_CUDA, GEARS_USES(gears_write(gear)));
        GEARS_WAIT(gears_try_join, GEARS_FOREVER, &f->outcome);
        REQUIRE(f->outcome.status == GEARS_ERROR_DEVICE);
        SUBMIT_CHILD(.code = &set_number, .arguments = &(int64_t){7},
                     GEARS_USES(gears_write(gear)));
    }
}

/* A parent that uses the gear itself would need what was lost with the GPU. */
TEST_EACH(after_a_fault_on_the_gpu_a_task_that_only_passes_its_gear_on_tries_again_on_the_cpu, 2) {
    start_runtime(2);
    gears_gear *gear = make_number(0);
    SUBMIT(.code = &fall_back_to_cpu,
           GEARS_USES(gears_use(gear, GEARS_UPDATE | (_i ? GEARS_ORDER_ONLY : 0))));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), _i ? GEARS_OK : GEARS_ERROR_SKIPPED, NULL);
    if (_i) {
        ck_assert_int_eq(read_number(gear, 0), 7);
    } else {
        require_poisoned(gear, "faulted");
    }
    finish_runtime();
}
