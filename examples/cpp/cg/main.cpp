/* gears-cg-cpp: gears-cg, written on <gears/gears.hpp>. The solver is in solve.cpp, and for a GPU
 * in solve.cu. */
#include "cpp/cg/solve.hpp"

#include "cg/job.h"

#include <cmath>

namespace {

struct cg_options {
    program_settings settings{};
    uint64_t side = 48;
    uint64_t digits = 8;
};

program_option count_option(const char *name, const char *help, uint64_t *number, uint64_t most) {
    return {name, help, number, 1, most, {}, {}, {}, {}, {}, {}};
}

cg_options read_options(int argc, char **argv) {
    cg_options given;
    const program_option options[] = {
        count_option("size", "solve Poisson's equation on N^3 points (default 48)", &given.side,
                     1024),
        count_option("digits", "stop at a residual of 10^-N (default 8)", &given.digits, 15),
        {}};
    program_description program{};
    program.name = "gears-cg-cpp";
    program.summary =
        "Solves A x = 1 by conjugate gradients, and checks that against a plain loop.";
    program.options = options;
    program.has_gpu_path = true;
    given.settings = program_start(&program, argc, argv);
    return given;
}

/* It takes the GPU only on request. */
json_t *solve(const program_settings &settings, const sparse_matrix &matrix, double *x,
              cg_progress &progress) {
    gears_runtime_options options{};
    options.workers = settings.workers;
    options.device_budget = settings.budget_mib << 20;
    gears::runtime runtime(options);
    const char *lack = HAS_GPU_SOLVER ? nullptr : "this program was built without nvcc";
    gears_processor on = program_choose(&settings, gears_runtime_of(runtime.handle()), lack, false);
    cg_gears gears = make_cg_gears(runtime, x, matrix.rows);
    gears_time time{};
    gears_time_start(&time);
    if (on == GEARS_CPU) {
        submit_on_cores(runtime, matrix, gears, progress);
    } else if constexpr (HAS_GPU_SOLVER) {
        solve_on_gpu(runtime, matrix, gears, progress);
    }
    runtime.wait();
    gears_time_stop(&time);
    json_t *result = program_describe(gears_runtime_of(runtime.handle()), on);
    json_object_set_new(result, "ms", json_real(milliseconds(time)));
    return result;
}

} // namespace

int main(int argc, char **argv) try {
    cg_options given = read_options(argc, argv);
    sparse_matrix matrix = matrix_of_poisson(given.side);
    cg_progress progress = cg_start(matrix.rows, std::pow(10, -double(given.digits)), 100000);
    cg_progress plain = progress;
    cg_vectors expected = cg_vectors_allocate(matrix.rows);
    cg_serially(&matrix, &expected, &plain);

    std::vector<double> x(matrix.rows);
    json_t *result = solve(given.settings, matrix, x.data(), progress);
    /* clang-format off */
    json_object_update_new(result, json_pack("{sI sI sf sb}",
        "rows", json_int_t(matrix.rows),
        "iterations", json_int_t(progress.iterations),
        "residual", std::sqrt(progress.rr / double(matrix.rows)),
        "verified", int(cg_agrees(&matrix, x.data(), expected.x, &plain))));
    /* clang-format on */
    cg_vectors_free(&expected);
    matrix_free(&matrix);
    return program_finish(&given.settings, result);
} catch (const std::exception &error) {
    program_fail(EXIT_RUN_FAILED, "%s", error.what());
}
