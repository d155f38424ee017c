/* The iterations of gears-cg, on a small matrix and on a large one, in each way that a program can
 * repeat them. Each stands beside the fastest of the four ways in by_hand.h. Every run starts anew,
 * takes a few iterations that are not timed, and is checked against the plain version. */
#include "gpu/cg/by_hand.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    UNTIMED = 2,         /* iterations, which move the data and build the CUDA graphs */
    FEWER_WHEN_LARGE = 8 /* since the plain version is slow there */
};

/* ---- On Gears. */

typedef struct {
    cg_job job;
    gears_graph *iteration;
    uint64_t most; /* iterations, for the next call */
} on_gears;

static bool read_flag(const cg_job *job) {
    program_check(gears_acquire(job->scope, gears_read(job->goes_on), GEARS_FOREVER, NULL));
    bool goes_on = *(const uint32_t *)gears_data_of(job->goes_on)->user.pointer != 0;
    program_check(gears_release(job->scope, job->goes_on));
    return goes_on;
}

static void submit_each(void *state) {
    const on_gears *side = state;
    uint64_t left = side->most;
    do {
        cg_submit_iteration(side->job.scope, &side->job);
    } while (read_flag(&side->job) && --left > 0);
}

static void replay_each(void *state) {
    const on_gears *side = state;
    uint64_t left = side->most;
    do {
        program_check(gears_replay(side->job.scope, side->iteration));
    } while (read_flag(&side->job) && --left > 0);
}

typedef struct {
    gears_graph *iteration;
    uint64_t left;
} replay_frame;

GEARS_CODE(replay_and_join, replay_frame, f) {
    if (f->left == 0 || *(const uint32_t *)slot_memory(ctx, 0) == 0) {
        return gears_exit(ctx);
    }
    f->left--;
    gears_replay(gears_scope_of(ctx), f->iteration);
    return gears_join(ctx, &replay_and_join);
}

static gears_access pass_on(gears_gear *gear, unsigned mode) {
    return gears_use(gear, mode | GEARS_ORDER_ONLY);
}

static void replay_in_task(void *state) {
    const on_gears *side = state;
    const cg_job *j = &side->job;
    gears_task task = {&replay_and_join, &(replay_frame){side->iteration, side->most},
                       GEARS_USES(gears_update(j->goes_on), pass_on(j->starts, GEARS_READ),
                                  pass_on(j->columns, GEARS_READ), pass_on(j->values, GEARS_READ),
                                  pass_on(j->x, GEARS_UPDATE), pass_on(j->r, GEARS_UPDATE),
                                  pass_on(j->p, GEARS_UPDATE), pass_on(j->q, GEARS_UPDATE),
                                  pass_on(j->rr, GEARS_UPDATE), pass_on(j->pq, GEARS_UPDATE),
                                  pass_on(j->state, GEARS_UPDATE))};
    program_run(j->scope, &task);
}

static void loop_on_device(void *state) {
    const on_gears *side = state;
    program_check(
        gears_replay_while(side->job.scope, side->iteration, side->job.goes_on, side->most));
    program_check(gears_wait(side->job.scope, GEARS_FOREVER));
}

static const struct {
    const char *name;
    contest_job *run;
} forms[] = {{"submitted", submit_each},
             {"replayed", replay_each},
             {"replayed_by_task", replay_in_task},
             {"looped", loop_on_device}};

enum {
    FORMS = sizeof forms / sizeof *forms
};

/* ---- By hand. */

static const struct {
    const char *name;
    bool adds_in_last_block;
    contest_job *run;
} ways[] = {{"graphs_of_3", true, solve_by_graphs},
            {"stream_of_3", true, solve_on_stream},
            {"graphs_of_5", false, solve_by_graphs},
            {"stream_of_5", false, solve_on_stream}};

enum {
    HAND_WAYS = sizeof ways / sizeof *ways
};

/* ---- Both. */

typedef struct {
    sparse_matrix matrix;
    uint64_t timed; /* iterations */
    cg_vectors vectors;
    cg_vectors expected;
} problem;

/* With no tolerance, every side takes the same iterations. */
static cg_progress start_anew(const problem *given, uint64_t iterations) {
    cg_vectors_reset(&given->vectors, given->matrix.rows);
    return cg_start(given->matrix.rows, 0, iterations);
}

static bool is_right(const problem *given, const cg_progress *progress) {
    bool agrees = progress->iterations == UNTIMED + given->timed;
    for (size_t row = 0; row < given->matrix.rows; row++) {
        double expected = given->expected.x[row];
        agrees &= fabs(given->vectors.x[row] - expected) <= 1e-6 * fabs(expected);
    }
    return agrees;
}

/* Returns whether the result is right, as does the next. */
static bool time_on_gears(timings *runs, const problem *given, gears_runtime *runtime,
                          contest_job *form) {
    cg_progress progress = start_anew(given, UNTIMED + given->timed);
    on_gears side = {{gears_runtime_scope(runtime), GEARS_CUDA, .progress = &progress},
                     .most = UNTIMED};
    cg_borrow(&side.job, &given->matrix, &given->vectors);
    cg_begin_on_gpu(&side.job);
    gears_scope *recorder = NULL;
    program_check(gears_record_begin(runtime, &recorder));
    cg_submit_iteration(recorder, &side.job);
    program_check(gears_record_end(recorder, &side.iteration));
    form(&side);
    side.most = given->timed;
    time_job(runs, &side, form);
    gears_graph_destroy(side.iteration);
    cg_end_on_gpu(&side.job);
    cg_give_back(&side.job);
    return is_right(given, &progress);
}

static bool time_by_hand(timings *runs, const problem *given, hand_solver *solver,
                         contest_job *way) {
    cg_progress progress = start_anew(given, UNTIMED);
    hand_solver_start(solver, &given->vectors, &progress);
    way(solver);
    progress.most_iterations += given->timed;
    time_job(runs, solver, way);
    hand_solver_download(solver, given->vectors.x);
    return is_right(given, &progress);
}

typedef struct {
    gears_runtime *runtime;
    uint64_t repeats;
    json_t *result;
    bool verified;
} bench_state;

static void report(json_t *result, const char *size_name, timings *by_form, timings *by_hand,
                   double divisor) {
    size_t best = fastest_of(by_hand, HAND_WAYS);
    char key[64];
    for (size_t form = 0; form < FORMS; form++) {
        snprintf(key, sizeof key, "%s_%s", size_name, forms[form].name);
        contest_report(result, key, &(contest){by_form[form], by_hand[best]}, "us", divisor);
    }
    snprintf(key, sizeof key, "%s_best_by_hand", size_name);
    json_object_set_new(result, key, json_string(ways[best].name));
    for (size_t way = 0; way < HAND_WAYS; way++) {
        snprintf(key, sizeof key, "%s_%s_us", size_name, ways[way].name);
        json_object_set_new(result, key, json_real(timings_median(&by_hand[way]) / divisor));
    }
}

static void take_turns(bench_state *bench, const char *size_name, const problem *given) {
    hand_solver *solvers[] = {hand_solver_make(&given->matrix, false),
                              hand_solver_make(&given->matrix, true)};
    timings by_hand[HAND_WAYS] = {0};
    timings by_form[FORMS] = {0};
    for (uint64_t repeat = 0; repeat < bench->repeats; repeat++) {
        for (size_t way = 0; way < HAND_WAYS; way++) {
            bench->verified &= time_by_hand(&by_hand[way], given,
                                            solvers[ways[way].adds_in_last_block], ways[way].run);
        }
        for (size_t form = 0; form < FORMS; form++) {
            bench->verified &=
                time_on_gears(&by_form[form], given, bench->runtime, forms[form].run);
        }
    }
    report(bench->result, size_name, by_form, by_hand, (double)given->timed / 1000);
    free(solvers[0]);
    free(solvers[1]);
}

static void compare(bench_state *bench, const char *size_name, size_t side, uint64_t timed) {
    problem given = {matrix_of_poisson(side), .timed = timed};
    given.vectors = cg_vectors_allocate(given.matrix.rows);
    given.expected = cg_vectors_allocate(given.matrix.rows);
    cg_progress plain = cg_start(given.matrix.rows, 0, UNTIMED + timed);
    bench->verified &= cg_serially(&given.matrix, &given.expected, &plain);
    take_turns(bench, size_name, &given);
    cg_vectors_free(&given.vectors);
    cg_vectors_free(&given.expected);
    matrix_free(&given.matrix);
}

int main(int argc, char **argv) {
    uint64_t small = 25;
    uint64_t large = 161;
    uint64_t iterations = 200;
    bench_state bench = {.repeats = 11, .verified = true};
    const program_option options[] = {
        {"small", "the side of the small cube (default 25, for 16k rows)", &small, 16, .most = 512},
        {"large", "the side of the large one (default 161, for 4.2M rows)", &large, 16,
         .most = 512},
        {"iterations", "to time on the small one; the large gets an eighth (default 200)",
         &iterations, FEWER_WHEN_LARGE, .most = 256},
        {"repeats", "runs of each side (default 11)", &bench.repeats, 1, .most = MAX_REPEATS},
        {0}};
    const program_description program = {
        "gears-bench-cg", "Times conjugate gradients beside hand-written Driver API code.", options,
        .has_gpu_path = true};
    program_settings settings = program_start(&program, argc, argv);
    bench.runtime = hand_start(&settings);
    bench.result = json_object();
    compare(&bench, "small", small, iterations);
    compare(&bench, "large", large, iterations / FEWER_WHEN_LARGE);
    return hand_finish(&settings, bench.runtime, bench.result, bench.verified);
}
