#include "cpu/grid.h"

#include "measure.h"

#include <string.h>

enum {
    BUTTERFLY_STAGES = 4,
    SPREAD_PERIOD = 3
};

_Static_assert(1 << BUTTERFLY_STAGES == STENCIL_WIDTH, "the butterfly must span the columns");

typedef struct {
    uint64_t cell;
    uint64_t tile; /* all of a tile's elements are equal */
} column_result;

grid_problem grid;
static column_result *expected;

static void sweep(uint64_t *tile, size_t length, uint64_t amount) {
    for (size_t index = 0; index < length; index++) {
        tile[index] += amount;
    }
}

void grid_body(uint64_t step, size_t column) {
    const grid_inputs *inputs = grid_inputs_of(step, column);
    uint64_t sum = step + column;
    for (size_t index = 0; index < inputs->count; index++) {
        sum = 3 * sum + grid.cells[grid_cell_read(step, inputs->columns[index])].value;
    }
    uint64_t value = stencil_result(sum);
    if (grid.tiles) {
        sweep(grid.tiles[column], grid.tile_length, value);
    }
    grid.cells[grid_cell_written(step, column)].value = value;
}

/* In a narrow ring, two neighbours may be the same column. */
static void add_input(grid_inputs *inputs, size_t unwrapped) {
    size_t column = unwrapped % grid.width;
    for (size_t index = 0; index < inputs->count; index++) {
        if (inputs->columns[index] == column) {
            return;
        }
    }
    inputs->columns[inputs->count++] = column;
}

static void add_neighbours(grid_inputs *inputs, size_t column, size_t reach) {
    for (size_t distance = 1; distance <= reach; distance++) {
        add_input(inputs, column + grid.width - distance);
        add_input(inputs, column + distance);
    }
}

static grid_inputs list_inputs(grid_pattern pattern, size_t step, size_t column) {
    grid_inputs inputs = {1, {column}};
    switch (pattern) {
    case GRID_NEIGHBOURS_3:
        add_neighbours(&inputs, column, 1);
        break;
    case GRID_BUTTERFLY:
        add_input(&inputs, column ^ ((size_t)1 << step % BUTTERFLY_STAGES));
        break;
    case GRID_NEIGHBOURS_5:
        add_neighbours(&inputs, column, 2);
        break;
    case GRID_SPREAD_5:
        for (size_t part = 1; part < GRID_MOST_INPUTS; part++) {
            size_t distance = part * grid.width / GRID_MOST_INPUTS + step % SPREAD_PERIOD;
            add_input(&inputs, column + distance);
        }
        break;
    }
    return inputs;
}

static void create_tiles(size_t bytes) {
    if (bytes % sizeof(uint64_t) != 0) {
        program_fail(EXIT_BAD_INPUT, "--size: a tile's bytes must be a multiple of 8");
    }
    program_need_memory((double)grid.width * (double)bytes);
    grid.tile_length = bytes / sizeof(uint64_t);
    grid.tiles = allocate_zeros(grid.width, sizeof *grid.tiles);
    for (size_t column = 0; column < grid.width; column++) {
        grid.tiles[column] = allocate_zeros(grid.tile_length, sizeof(uint64_t));
    }
}

void grid_create(bench_job *job, grid_pattern pattern, size_t width) {
    grid.width = width;
    grid.steps = (job->tasks + width - 1) / width;
    job->tasks = grid.steps * width;
    grid.cells = allocate_zeros(2 * width, sizeof(cell));
    grid.inputs = allocate_zeros(GRID_PERIOD * width, sizeof(grid_inputs));
    for (size_t index = 0; index < GRID_PERIOD * width; index++) {
        grid.inputs[index] = list_inputs(pattern, index / width, index % width);
    }
    if (job->size) {
        create_tiles(job->size);
    }
    expected = allocate_zeros(width, sizeof *expected);
}

void grid_run_plain(const bench_job *job) {
    (void)job;
    for (uint64_t step = 0; step < grid.steps; step++) {
        for (size_t column = 0; column < grid.width; column++) {
            grid_body(step, column);
        }
    }
}

static void reset(void) {
    memset(grid.cells, 0, 2 * grid.width * sizeof(cell));
    for (size_t column = 0; grid.tiles && column < grid.width; column++) {
        memset(grid.tiles[column], 0, grid.tile_length * sizeof(uint64_t));
    }
}

static uint64_t last_value(size_t column) {
    return grid.cells[grid_cell_read(grid.steps, column)].value;
}

/* To sweep one element of each tile is enough, and quick. */
void grid_expect(const bench_job *job) {
    size_t tile_length = grid.tile_length;
    grid.tile_length = 1;
    fold_stencil_body();
    grid_run_plain(job);
    grid.tile_length = tile_length;
    for (size_t column = 0; column < grid.width; column++) {
        expected[column].cell = last_value(column);
        expected[column].tile = grid.tiles ? grid.tiles[column][0] : 0;
    }
    reset();
}

bool grid_check(void) {
    bool is_right = true;
    for (size_t column = 0; column < grid.width; column++) {
        is_right &= last_value(column) == expected[column].cell;
        for (size_t index = 0; index < grid.tile_length; index++) {
            is_right &= grid.tiles[column][index] == expected[column].tile;
        }
    }
    reset();
    return is_right;
}
