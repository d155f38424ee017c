#include "cholesky/graph.h"

#include "cholesky/tasks.h"

typedef struct {
    gears_scope *scope;
    gears_processor on;
    size_t count;
    const spread_array *tiles;
    gears_gear **verdicts; /* of the tiles on the diagonal */
} tiled_matrix;

GEARS_CODE(check_verdict, size_t, step) {
    int verdict = *(int *)gears_slot(ctx, 0)->array.pointer;
    return verdict == 0 ? gears_exit(ctx)
                        : gears_fail(ctx, "diagonal tile %zu is not positive definite", *step);
}

#define SUBMIT(matrix, ...) program_check(gears_submit((matrix)->scope, &(gears_task){__VA_ARGS__}))

static gears_gear *tile(const tiled_matrix *matrix, size_t row, size_t column) {
    return spread_part(matrix->tiles, row, column);
}

/* The critical path runs down the diagonal. Only the column that it comes to next is on it, and an
 * earlier column comes first. */
static uint64_t precedence_of(const tiled_matrix *matrix, size_t step, size_t row, size_t column) {
    return column > step + 1 ? 0 : 2 * (matrix->count - column) + (row <= step + 1);
}

static void finish_column(const tiled_matrix *m, size_t step) {
    gears_gear *diagonal = tile(m, step, step);
    SUBMIT(m, .code = &factor_code, .on = m->on, .precedence = precedence_of(m, step, step, step),
           GEARS_USES(gears_update(diagonal), gears_write(m->verdicts[step])));
    SUBMIT(m, .code = &check_verdict, .arguments = &step,
           GEARS_USES(gears_read(m->verdicts[step])));
    for (size_t row = step + 1; row < m->count; row++) {
        SUBMIT(m, .code = &solve_code, .on = m->on, .precedence = precedence_of(m, step, row, step),
               GEARS_USES(gears_update(tile(m, row, step)), gears_read(diagonal)));
    }
}

static void update_the_rest(const tiled_matrix *m, size_t step) {
    for (size_t next = step + 1; next < m->count; next++) {
        gears_gear *right = tile(m, next, step);
        SUBMIT(m, .code = &square_code, .on = m->on,
               .precedence = precedence_of(m, step, next, next),
               GEARS_USES(gears_update(tile(m, next, next)), gears_read(right)));
        for (size_t row = next + 1; row < m->count; row++) {
            SUBMIT(m, .code = &multiply_code, .on = m->on,
                   .precedence = precedence_of(m, step, row, next),
                   GEARS_USES(gears_update(tile(m, row, next)), gears_read(tile(m, row, step)),
                              gears_read(right)));
        }
    }
}

/* The tiles go up in the order of their first use, while the GPU starts on the first. */
static void prefetch_all(const tiled_matrix *m) {
    for (size_t column = 0; column < m->count; column++) {
        for (size_t row = column; row < m->count; row++) {
            program_check(gears_prefetch(m->scope, tile(m, row, column), GEARS_CUDA, 0));
        }
    }
}

/* No later step reads the column. It comes home while the GPU works on the rest. */
static void leave_column(const tiled_matrix *m, size_t step) {
    for (size_t row = step; row < m->count; row++) {
        if (m->on != GEARS_CPU) {
            program_check(gears_prefetch(m->scope, tile(m, row, step), GEARS_CPU, 0));
        }
        spread_forget(m->scope, tile(m, row, step));
    }
}

void cholesky(gears_scope *scope, const spread_array *matrix, gears_processor on, bool prefetches) {
    size_t count = matrix->down;
    spread_array verdicts = spread_create(
        scope, gears_named("verdicts", GEARS_VECTOR(int, NULL, count)), 1, count, SPREAD_BLOCKS);
    tiled_matrix tiled = {scope, on, count, matrix, verdicts.parts};
    if (prefetches) {
        prefetch_all(&tiled);
    }
    for (size_t step = 0; step < count; step++) {
        finish_column(&tiled, step);
        update_the_rest(&tiled, step);
        leave_column(&tiled, step);
    }
    spread_destroy(scope, &verdicts);
    program_check(gears_wait(scope, GEARS_FOREVER));
}
