/* The workloads that repeat a round or a step, on Gears: the loops and the grids. */
#include "cpu/grid.h"
#include "cpu/loops.h"
#include "measure.h"
#include "sides/gears/methods.h"

typedef struct {
    gears_range range;
    uint64_t round;
} loop_frame;

GEARS_CODE(triad_piece, loop_frame, f) {
    triad_body(f->round, f->range.begin, f->range.end);
    return gears_exit(ctx);
}

GEARS_CODE(triangle_piece, loop_frame, f) {
    triangle_body(f->round, f->range.begin, f->range.end);
    return gears_exit(ctx);
}

static void repeat_loop(const bench_job *job, gears_code *piece) {
    for (uint64_t round = 0; round < job->tasks; round++) {
        loop_frame all = {{.end = job->size}, round};
        SUBMIT(scope, .code = piece, .arguments = &all, .flags = GEARS_LOOP);
        wait_for_all();
    }
}

void run_triad(const bench_job *job) {
    repeat_loop(job, &triad_piece);
}

void run_triangle(const bench_job *job) {
    repeat_loop(job, &triangle_piece);
}

typedef struct {
    uint64_t step;
    size_t column;
} grid_frame;

static gears_gear **cell_gears;
static gears_gear **tile_gears;

void borrow_grid(const bench_job *job) {
    (void)job;
    cell_gears = allocate_zeros(2 * grid.width, sizeof(gears_gear *));
    for (size_t index = 0; index < 2 * grid.width; index++) {
        program_check(gears_borrow(scope, GEARS_VALUE(cell, &grid.cells[index]), NULL, NULL,
                                   &cell_gears[index]));
    }
    tile_gears = allocate_zeros(grid.width, sizeof(gears_gear *));
    for (size_t index = 0; grid.tiles && index < grid.width; index++) {
        program_check(gears_borrow(scope,
                                   GEARS_VECTOR(uint64_t, grid.tiles[index], grid.tile_length),
                                   NULL, NULL, &tile_gears[index]));
    }
}

GEARS_CODE(update_column, grid_frame, f) {
    grid_body(f->step, f->column);
    return gears_exit(ctx);
}

static void submit_column(gears_scope *to, uint64_t step, size_t column) {
    gears_access accesses[GRID_MOST_INPUTS + 2];
    size_t count = 0;
    accesses[count++] = gears_write(cell_gears[grid_cell_written(step, column)]);
    const grid_inputs *inputs = grid_inputs_of(step, column);
    for (size_t index = 0; index < inputs->count; index++) {
        accesses[count++] = gears_read(cell_gears[grid_cell_read(step, inputs->columns[index])]);
    }
    if (grid.tiles) {
        accesses[count++] = gears_update(tile_gears[column]);
    }
    grid_frame place = {step, column};
    SUBMIT(to, .code = &update_column, .arguments = &place, .accesses = accesses,
           .access_count = count);
}

void submit_grid(gears_scope *to, uint64_t tasks) {
    uint64_t steps = tasks / grid.width;
    for (uint64_t step = 0; step < steps; step++) {
        for (size_t column = 0; column < grid.width; column++) {
            submit_column(to, step, column);
        }
    }
}

void run_grid(const bench_job *job) {
    submit_grid(scope, job->tasks);
    wait_for_all();
}
