/* In one process: a round of sweeps is recorded, with a last task that judges the residual. One
 * call then replays it for as long as that task says so. */
#include "jacobi/solve.h"
#include "common/gpu.h"
#include "jacobi/sweep.h"

typedef struct {
    uint64_t sweeps;
    double residual;
} jacobi_progress;

typedef struct {
    uint64_t sweeps; /* of the round */
    double tolerance;
} judge_frame;

typedef struct {
    gears_gear *progress;
    gears_gear *goes_on;
} verdict_gears;

static const gears_cuda_task judge_on_gpu = {
    .kernel = "judge",
    .image = jacobi_ptx,
    .grid = {1},
    PARAMETERS(FROM_SLOT(POINTER, 0), FROM_SLOT(LENGTH, 0), FROM_SLOT(POINTER, 1),
               FROM_SLOT(POINTER, 2), GEARS_CUDA_MEMBER(judge_frame, sweeps),
               GEARS_CUDA_MEMBER(judge_frame, tolerance))};

GEARS_CODE_WITH_CUDA(judge, judge_frame, f, &judge_on_gpu) {
    jacobi_progress *progress = slot_memory(ctx, 1);
    progress->sweeps += f->sweeps;
    progress->residual = jacobi_largest(&gears_slot(ctx, 0)->array, 0);
    *(uint32_t *)slot_memory(ctx, 2) = progress->residual >= f->tolerance;
    return gears_exit(ctx);
}

/* The judge reads the changes of all the strips, for which a tight budget may have no room. */
static gears_processor place_of_judge(gears_scope *scope, const jacobi_job *job) {
    size_t bytes = job->strip_count * CHANGES_PER_STRIP * sizeof(double);
    return job->on == GEARS_CUDA && bytes < program_budget(gears_runtime_of(scope)) / 2 ? GEARS_CUDA
                                                                                        : GEARS_CPU;
}

static int submit_judged_round(gears_scope *scope, const jacobi_job *job, verdict_gears verdict,
                               uint64_t sweeps) {
    jacobi_submit_round(scope, job, sweeps);
    return gears_submit(scope, &(gears_task){.code = &judge,
                                             .arguments = &(judge_frame){sweeps, job->tolerance},
                                             .on = place_of_judge(scope, job),
                                             GEARS_USES(gears_read(job->changes.whole),
                                                        gears_update(verdict.progress),
                                                        gears_write(verdict.goes_on))});
}

static void loop_over_rounds(gears_scope *scope, const jacobi_job *job, verdict_gears verdict) {
    gears_scope *recorder = NULL;
    gears_graph *round = NULL;
    program_check(gears_record_begin(gears_runtime_of(scope), &recorder));
    submit_judged_round(recorder, job, verdict, SWEEPS_PER_ROUND);
    program_check(gears_record_end(recorder, &round));
    uint64_t most_rounds = job->most_sweeps / SWEEPS_PER_ROUND;
    program_check(gears_replay_while(scope, round, verdict.goes_on, most_rounds));
    gears_graph_destroy(round);
}

static void await_progress(gears_scope *scope, jacobi_job *job, gears_gear *gear) {
    program_check(gears_wait(scope, GEARS_FOREVER));
    program_acquire(scope, gears_read(gear));
    const jacobi_progress *progress = gears_data_of(gear)->array.pointer;
    job->sweeps = progress->sweeps;
    job->residual = progress->residual;
    program_check(gears_release(scope, gear));
}

/* Only a last round that is cut short is submitted anew. */
int jacobi_solve(gears_scope *scope, jacobi_job *job) {
    verdict_gears verdict;
    jacobi_progress start = {.residual = job->tolerance};
    program_check(gears_create(scope,
                               gears_named("progress", GEARS_VECTOR(jacobi_progress, &start, 1)),
                               &verdict.progress));
    program_check(gears_create(scope, gears_named("goes on", GEARS_VECTOR(uint32_t, NULL, 1)),
                               &verdict.goes_on));
    loop_over_rounds(scope, job, verdict);
    await_progress(scope, job, verdict.progress);
    if (!jacobi_is_done(job)) {
        program_check(submit_judged_round(scope, job, verdict, job->most_sweeps - job->sweeps));
        await_progress(scope, job, verdict.progress);
    }
    program_check(gears_destroy(scope, verdict.progress));
    program_check(gears_destroy(scope, verdict.goes_on));
    return gears_wait(scope, GEARS_FOREVER);
}
