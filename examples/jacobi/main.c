/* gears-jacobi: the steady heat in a square plate, by Jacobi's method. */
#include "common/gpu.h"
#include "jacobi/solve.h"
#include "jacobi/sweep.h"

#include <math.h>

enum {
    CELLS_PER_STRIP = 1 << 15 /* fits in a core's cache, and dwarfs the cost of a task */
};

typedef struct {
    program_settings settings;
    uint64_t size;
    uint64_t digits;
    uint64_t sweeps;
    uint64_t strips;
} jacobi_options;

static jacobi_options read_options(int argc, char **argv) {
    jacobi_options given = {.size = 1024, .digits = 4, .sweeps = 1000000};
    const program_option options[] = {
        {"size", "points on a side (default 1024)", &given.size, 1, .most = 1 << 20},
        {"digits", "stop when no point changes by 10^-N (default 4)", &given.digits, .most = 15},
        {"sweeps", "stop after this many at most (default 1000000)", &given.sweeps, 1,
         .most = INT32_MAX},
        {"strips", "tasks a sweep (default: to suit the device)", &given.strips, 1,
         .most = MAX_STRIPS},
        {0}};
    const program_description program = {
        PROGRAM_NAME,
        "Finds the steady heat in a plate with one hot edge, and checks the last sweep.", options,
        .has_gpu_path = true};
    given.settings = program_start(&program, argc, argv);
    if (given.strips > given.size) {
        program_fail(EXIT_BAD_INPUT, "--strips is more than --size");
    }
    return given;
}

/* The change falls as a quarter over the sweeps, until the heat has crossed the plate. A core does
 * about 10^9 points a second, memory feeds about five cores, and the GPU takes about a second to
 * start. */
static bool gpu_is_faster(const jacobi_options *given, size_t workers) {
    double cells = (double)given->size * (double)given->size;
    double sweeps =
        fmin(fmin(pow(10, (double)given->digits) / 4, 4 * cells), (double)given->sweeps);
    return sweeps * (cells / 1e9 / fmin((double)workers, 5) - 1e-5) > 1;
}

/* On the GPU one strip will do, unless the budget is too small for the four that a task has. */
static size_t suited_strips(const jacobi_options *given, gears_runtime *runtime,
                            gears_processor on) {
    if (given->strips != 0) {
        return given->strips;
    }
    size_t cells = given->size * given->size;
    size_t strips = cells / CELLS_PER_STRIP + 1;
    if (on == GEARS_CUDA) {
        size_t budget = program_budget(runtime);
        size_t bytes = cells * sizeof(double);
        strips = 3 * bytes < budget ? 1 : 8 * bytes / budget + 1;
    }
    strips = strips > spread_ranks() ? strips : spread_ranks();
    size_t most = given->size < MAX_STRIPS ? given->size : MAX_STRIPS;
    return strips < most ? strips : most;
}

/* A sweep writes one strip and reads up to three. A measure has two, and its changes. */
static size_t task_bytes(size_t size, size_t strips) {
    size_t strip_bytes = ((size - 1) / strips + 1) * size * sizeof(double);
    return (strips < 3 ? strips + 1 : 4) * strip_bytes + CHANGES_PER_STRIP * sizeof(double);
}

/* If one rank cannot use its GPU, none does. */
static gears_processor choose_device(const jacobi_options *given, gears_runtime *runtime) {
    gears_processor on = program_choose(&given->settings, runtime, lack_of_kernels(jacobi_ptx),
                                        gpu_is_faster(given, gears_runtime_workers(runtime)));
    gpu_needs needs = {jacobi_ptx,
                       .task_bytes = task_bytes(given->size, suited_strips(given, runtime, on))};
    on = program_fall_back(&given->settings, runtime, on, needs);
    return spread_agree(on == GEARS_CPU) ? GEARS_CPU : GEARS_CUDA;
}

int main(int argc, char **argv) {
    jacobi_options given = read_options(argc, argv);
    gears_scope *scope = spread_start(&given.settings);
    gears_runtime *runtime = gears_runtime_of(scope);
    program_need_memory(2.0 * sizeof(double) * (double)given.size * (double)given.size /
                        (double)spread_ranks());
    jacobi_job job = {.size = given.size,
                      .tolerance = pow(10, -(double)given.digits),
                      .most_sweeps = given.sweeps};
    job.on = choose_device(&given, runtime);
    job.strip_count = spread_agree(suited_strips(&given, runtime, job.on));
    jacobi_create(scope, &job);

    gears_time time = {0};
    gears_time_start(&time);
    program_check(jacobi_solve(scope, &job));
    gears_time_stop(&time);

    json_t *result = program_describe(runtime, job.on); /* before the check brings the grids back */
    double mean = 0;
    bool is_verified = jacobi_check(scope, &job, &mean);
    jacobi_destroy(scope, &job);
    /* clang-format off */
    json_object_update_new(result, json_pack("{sI sI sI sf sb sf sf sb}",
        "size", (json_int_t)given.size,
        "strips", (json_int_t)job.strip_count,
        "sweeps", (json_int_t)job.sweeps,
        "residual", job.residual,
        "converged", job.residual < job.tolerance,
        "mean", mean,
        "ms", milliseconds(time),
        "verified", is_verified));
    /* clang-format on */
    return spread_finish(&given.settings, scope, result);
}
