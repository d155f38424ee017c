/* The two grids of a plate, with their tiles and halos. */
#include "heat/plate.h"

#include <stdlib.h>

enum {
    WIDEST_TILE = 1024,
    POINTS_PER_TILE = 1 << 14
};

double *plate_allocate(size_t size) {
    return program_allocate(size * size, sizeof(double));
}

/* A slight grain makes each point differ from its neighbours, so that a wrong halo shows. */
void plate_heat_up(double *points, size_t size) {
    for (size_t row = 0; row < size; row++) {
        for (size_t column = 0; column < size; column++) {
            bool is_hot = row * 4 / size == 1 && column * 4 / size == 2;
            points[row * size + column] =
                (is_hot ? 100 : 10) + (double)((7 * row + 3 * column) % 11);
        }
    }
}

/* A core is quickest on long rows. Each worker gets as many tiles, of up to 2^14 points. */
void plate_tile_for_cores(plate *job) {
    size_t workers = spread_ranks() * gears_runtime_workers(gears_runtime_of(job->scope));
    size_t across = (job->size - 1) / WIDEST_TILE + 1;
    job->tile_columns = (job->size - 1) / across + 1;
    size_t rows = POINTS_PER_TILE / job->tile_columns;
    size_t down = ((job->size - 1) / rows / workers + 1) * workers;
    job->tile_rows = (job->size - 1) / down + 1;
}

/* The last band is what is left. */
static size_t *bands_of(size_t width, size_t count) {
    size_t *starts = program_allocate(count, sizeof *starts);
    for (size_t band = 0; band < count; band++) {
        starts[band] = band * width;
    }
    return starts;
}

static gears_region halo_around(gears_region tile, size_t size) {
    size_t top = tile.row > 0;
    size_t left = tile.column > 0;
    size_t bottom = tile.row + tile.rows < size;
    size_t right = tile.column + tile.columns < size;
    return (gears_region){tile.row - top, tile.column - left, top + tile.rows + bottom,
                          left + tile.columns + right};
}

static void tile(plate *job, tiled_grid *grid) {
    size_t down = (job->size - 1) / job->tile_rows + 1;
    size_t across = (job->size - 1) / job->tile_columns + 1;
    size_t *rows = bands_of(job->tile_rows, down);
    size_t *columns = bands_of(job->tile_columns, across);
    job->tile_count = down * across;
    job->tiles_across = across;
    grid->tiles = program_allocate(job->tile_count, sizeof(gears_gear *));
    grid->halos = program_allocate(job->tile_count, sizeof(gears_gear *));
    spread_cut(job->scope, grid->whole, down, rows, across, columns, grid->tiles);
    for (size_t index = 0; index < job->tile_count; index++) {
        gears_region halo = halo_around(gears_region_of(grid->tiles[index]), job->size);
        program_check(gears_view(job->scope, grid->whole, &halo, &grid->halos[index]));
    }
    free(rows);
    free(columns);
}

void plate_borrow(plate *job, double *const grids[2]) {
    for (size_t index = 0; index < 2; index++) {
        job->grids[index].whole =
            spread_borrow(job->scope, index ? "odd" : "even",
                          GEARS_MATRIX(double, grids[index], job->size, job->size));
        tile(job, &job->grids[index]);
    }
}

void plate_give_back(plate *job) {
    gears_graph_destroy(job->round);
    for (size_t index = 0; index < 2; index++) {
        program_check(gears_destroy(job->scope, job->grids[index].whole));
        free(job->grids[index].tiles);
        free(job->grids[index].halos);
    }
    program_check(gears_wait(job->scope, GEARS_FOREVER));
}
