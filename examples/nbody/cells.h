/* A cell list: a box of unit cubes, and one array of the particles in the order of their cubes. So
 * a particle meets only those of its own cell and of the 26 around it. */
#ifndef EXAMPLES_NBODY_CELLS_H
#define EXAMPLES_NBODY_CELLS_H

#include "nbody/particle.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    MOST_PARTNERS = 14
};

typedef struct {
    size_t side;
    size_t cell_count;
    size_t *starts; /* of each cell's particles, and then their end */
    particle *particles;
} cell_list;

/* Scatters `density` particles a cell over the box, with no forces. It exits on an error. */
cell_list cells_make(size_t side, size_t density, uint64_t seed);
void cells_clear_forces(const cell_list *cells);
void cells_free(cell_list *cells);

/* Stores the cell itself and its later neighbours, and returns how many those are. */
size_t cells_partners(const cell_list *cells, size_t cell, size_t partners[MOST_PARTNERS]);

/* Adds the forces between the particles of two cells, which may be the same one. */
void cells_interact(particle *first, size_t first_count, particle *second, size_t second_count,
                    totals *sum);

/* The same for a cell and each of its partners. */
void cells_interact_with_partners(const cell_list *cells, size_t cell, totals *sum);

/* The plain version. */
totals cells_interact_serially(const cell_list *cells);

/* Whether two results are the same, but for the order of their sums. */
bool cells_agree(const cell_list *cells, totals sum, const cell_list *plain, totals plain_sum);

#endif
