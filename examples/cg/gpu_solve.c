/* The solver on a GPU. The scalars stay there too, so an iteration is three kernels (cg.cu) that
 * need nothing of the host. It is recorded once, and the GPU repeats it until it has converged. */
#include "cg/job.h"

#include <string.h>

#define POINTER_TO(slot) FROM_SLOT(POINTER, slot)

static gears_code multiply = {
    .name = "multiply",
    .cuda = &(const gears_cuda_task){.kernel = "cg_multiply",
                                     .image = cg_ptx,
                                     PARAMETERS(FROM_SLOT(LENGTH, 0), POINTER_TO(0), POINTER_TO(1),
                                                POINTER_TO(2), POINTER_TO(3), POINTER_TO(4),
                                                POINTER_TO(5), POINTER_TO(6), POINTER_TO(7))}};

static gears_code advance = {
    .name = "advance",
    .cuda = &(const gears_cuda_task){.kernel = "cg_advance",
                                     .image = cg_ptx,
                                     PARAMETERS(FROM_SLOT(LENGTH, 0), POINTER_TO(0), POINTER_TO(1),
                                                POINTER_TO(2), POINTER_TO(3), POINTER_TO(4),
                                                POINTER_TO(5), POINTER_TO(6))}};

static gears_code turn = {
    .name = "turn",
    .cuda = &(const gears_cuda_task){.kernel = "cg_turn",
                                     .image = cg_ptx,
                                     PARAMETERS(FROM_SLOT(LENGTH, 0), POINTER_TO(0), POINTER_TO(1),
                                                POINTER_TO(2), POINTER_TO(3), POINTER_TO(4),
                                                POINTER_TO(5))}};

#define LAUNCH(scope, segment, ...)                                                                \
    program_check(gears_submit(                                                                    \
        scope, &(gears_task){.code = &(segment), .on = GEARS_CUDA, GEARS_USES(__VA_ARGS__)}))

static void submit_turn(gears_scope *scope, const cg_job *j) {
    LAUNCH(scope, turn, gears_update(j->p), gears_read(j->r), gears_read(j->rr),
           gears_read(j->state), gears_write(j->pq), gears_write(j->goes_on));
}

void cg_submit_iteration(gears_scope *scope, const cg_job *j) {
    const gears_operator *sum = GEARS_SUM(double);
    LAUNCH(scope, multiply, gears_write(j->q), gears_read(j->p), gears_reduce(j->pq, sum),
           gears_read(j->starts), gears_read(j->columns), gears_read(j->values),
           gears_update(j->rr), gears_update(j->state));
    LAUNCH(scope, advance, gears_update(j->x), gears_update(j->r), gears_reduce(j->rr, sum),
           gears_read(j->p), gears_read(j->q), gears_read(j->pq), gears_read(j->state));
    submit_turn(scope, j);
}

void cg_begin_on_gpu(cg_job *j) {
    gears_data *state = gears_named("state", GEARS_VALUE(cg_progress, j->progress));
    program_check(gears_create(j->scope, state, &j->state));
    program_check(
        gears_create(j->scope, gears_named("goes on", GEARS_VALUE(uint32_t, NULL)), &j->goes_on));
    submit_turn(j->scope, j);
}

static void read_value(gears_scope *scope, gears_gear *gear, void *value, size_t size) {
    program_acquire(scope, gears_read(gear));
    memcpy(value, gears_data_of(gear)->user.pointer, size);
    program_check(gears_release(scope, gear));
}

void cg_end_on_gpu(cg_job *j) {
    program_check(gears_wait(j->scope, GEARS_FOREVER));
    read_value(j->scope, j->state, j->progress, sizeof *j->progress);
    read_value(j->scope, j->rr, &j->progress->rr, sizeof j->progress->rr);
    program_check(gears_destroy(j->scope, j->state));
    program_check(gears_destroy(j->scope, j->goes_on));
}

void cg_solve_on_gpu(cg_job *j) {
    gears_scope *recorder = NULL;
    gears_graph *iteration = NULL;
    cg_begin_on_gpu(j);
    program_check(gears_record_begin(gears_runtime_of(j->scope), &recorder));
    cg_submit_iteration(recorder, j);
    program_check(gears_record_end(recorder, &iteration));
    program_check(
        gears_replay_while(j->scope, iteration, j->goes_on, j->progress->most_iterations));
    gears_graph_destroy(iteration);
    cg_end_on_gpu(j);
}
