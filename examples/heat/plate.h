/* A square plate, and the tasks that spread its heat. The calls exit on an error. */
#ifndef EXAMPLES_HEAT_PLATE_H
#define EXAMPLES_HEAT_PLATE_H

#include "common/gpu.h"
#include "common/spread.h"

extern const char heat_ptx[]; /* empty in a build with no nvcc */

typedef struct {
    gears_gear *whole;
    gears_gear **tiles;
    gears_gear **halos; /* views: each tile, with the points around it */
} tiled_grid;

/* Set the members down to `cpu_tiles`, and leave the rest zero. */
typedef struct {
    gears_scope *scope;
    gears_processor on;
    size_t size;
    size_t tile_rows;
    size_t tile_columns;
    size_t cpu_tiles; /* so many take their steps on the CPU, whatever `on` is */
    size_t tile_count;
    size_t tiles_across;
    uint64_t steps; /* so far; the temperatures are in grids[steps % 2] */
    tiled_grid grids[2];
    gears_graph *round;
} plate;

typedef struct {
    double coldest;
    double hottest;
    double heat;
} plate_summary;

/* ---- plate.c */

/* Room for size^2 temperatures, for free(). */
double *plate_allocate(size_t size);

/* Sets them to a hot square in a cold plate. */
void plate_heat_up(double *points, size_t size);

/* Sets the size of the tiles. */
void plate_tile_for_cores(plate *job);

/* Borrows two grids, of which the first has the temperatures, and tiles them. */
void plate_borrow(plate *job, double *const grids[2]);
void plate_give_back(plate *job);

/* ---- steps.c */

/* One step of a rectangle `to`, from `halo`: the same points and those around them, as far as the
 * plate goes. The rectangle starts `top` rows and `left` columns into the halo. */
void step_rectangle(const gears_array *to, const gears_array *halo, size_t top, size_t left);

/* Submits so many explicit steps. */
void plate_step(plate *job, uint64_t count);

/* ---- lines.c */

/* Takes an implicit step along the rows, and one along the columns; and waits. The tiles end. */
plate_summary plate_finish(plate *job);

/* ---- serial.c: the plain versions. */

/* As with a plate, the result is in grids[count % 2]. */
void step_serially(double *const grids[2], size_t size, uint64_t count);
plate_summary finish_serially(double *points, size_t size);

bool temperatures_agree(const double *values, const double *expected, size_t count);

#endif
