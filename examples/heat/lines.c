/* The implicit steps: a pass by rows and then one by columns, over the same array. Before each, its
 * split is undone and it is cut the other way. Last, three reductions sum it up. */
#include "heat/plate.h"

#include "heat/rules.h"

#include <math.h>
#include <stdlib.h>

enum {
    LINES_PER_STRIP = 32
};

typedef struct {
    int32_t is_by_rows;
} pass_frame;

static const gears_cuda_task solve_on_gpu = {.kernel = "heat_solve",
                                             .image = heat_ptx,
                                             .grid = {1},
                                             .block = {LINES_PER_STRIP},
                                             PARAMETERS(FROM_SLOT(POINTER, 0), FROM_SLOT(STRIDE, 0),
                                                        FROM_SLOT(ROWS, 0), FROM_SLOT(COLUMNS, 0),
                                                        FROM_SLOT(POINTER, 1),
                                                        GEARS_CUDA_MEMBER(pass_frame, is_by_rows))};

GEARS_CODE_WITH_CUDA(solve, pass_frame, f, &solve_on_gpu) {
    const gears_array *strip = &gears_slot(ctx, 0)->array;
    double *pivots = slot_memory(ctx, 1);
    find_pivots(pivots, f->is_by_rows ? strip->columns : strip->rows);
    for (size_t row = 0; f->is_by_rows && row < strip->rows; row++) {
        solve_line((double *)strip->pointer + row * strip->stride, 1, strip->columns, pivots);
    }
    for (size_t column = 0; !f->is_by_rows && column < strip->columns; column++) {
        solve_line((double *)strip->pointer + column, strip->stride, strip->rows, pivots);
    }
    return gears_exit(ctx);
}

static const gears_cuda_task survey_on_gpu = {
    .kernel = "heat_survey",
    .image = heat_ptx,
    .elements_per_thread = 16,
    PARAMETERS(FROM_SLOT(POINTER, 0), FROM_SLOT(STRIDE, 0), FROM_SLOT(ROWS, 0),
               FROM_SLOT(COLUMNS, 0), FROM_SLOT(POINTER, 1), FROM_SLOT(POINTER, 2),
               FROM_SLOT(POINTER, 3))};

GEARS_CODE_WITH_CUDA(survey, gears_no_frame, frame, &survey_on_gpu) {
    const gears_array *strip = &gears_slot(ctx, 0)->array;
    double *coldest = slot_memory(ctx, 1);
    double *hottest = slot_memory(ctx, 2);
    double *heat = slot_memory(ctx, 3);
    for (size_t row = 0; row < strip->rows; row++) {
        for (size_t column = 0; column < strip->columns; column++) {
            double point = ((const double *)strip->pointer)[row * strip->stride + column];
            *coldest = fmin(*coldest, point);
            *hottest = fmax(*hottest, point);
            *heat += point;
        }
    }
    return gears_exit(ctx);
}

static void submit_pass(const plate *job, bool is_by_rows, gears_gear **strips, size_t count) {
    gears_gear *whole = job->grids[job->steps % 2].whole;
    spread_cut(job->scope, whole, is_by_rows ? count : 1, NULL, is_by_rows ? 1 : count, NULL,
               strips);
    for (size_t strip = 0; strip < count; strip++) {
        program_check(gears_submit(
            job->scope, &(gears_task){.code = &solve,
                                      .arguments = &(pass_frame){is_by_rows},
                                      .on = job->on,
                                      GEARS_USES(gears_update(strips[strip]),
                                                 gears_scratch(job->size * sizeof(double)))}));
    }
}

static plate_summary sum_up(const plate *job, gears_gear *const *strips, size_t count) {
    gears_scope *scope = job->scope;
    plate_summary summary = {INFINITY, -INFINITY, 0};
    gears_gear *coldest = spread_borrow(scope, "coldest", GEARS_VALUE(double, &summary.coldest));
    gears_gear *hottest = spread_borrow(scope, "hottest", GEARS_VALUE(double, &summary.hottest));
    gears_gear *heat = spread_borrow(scope, "heat", GEARS_VALUE(double, &summary.heat));
    for (size_t strip = 0; strip < count; strip++) {
        program_check(
            gears_submit(scope, &(gears_task){.code = &survey,
                                              .on = job->on,
                                              GEARS_USES(gears_read(strips[strip]),
                                                         gears_reduce(coldest, GEARS_MIN(double)),
                                                         gears_reduce(hottest, GEARS_MAX(double)),
                                                         gears_reduce(heat, GEARS_SUM(double)))}));
    }
    program_check(gears_destroy(scope, coldest));
    program_check(gears_destroy(scope, hottest));
    program_check(gears_destroy(scope, heat));
    program_check(gears_wait(scope, GEARS_FOREVER));
    return summary;
}

plate_summary plate_finish(plate *job) {
    size_t count = (job->size - 1) / LINES_PER_STRIP + 1;
    gears_gear **strips = program_allocate(count, sizeof(gears_gear *));
    submit_pass(job, true, strips, count);
    submit_pass(job, false, strips, count);
    plate_summary summary = sum_up(job, strips, count);
    free(strips);
    return summary;
}
