#include "nbody/cells.h"

#include "common/program.h"
#include "common/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each particle draws a cell; and then, cell by cell, a place in it. */
cell_list cells_make(size_t side, size_t density, uint64_t seed) {
    size_t count = side * side * side;
    program_need_memory((double)count * ((double)density * sizeof(particle) + sizeof(size_t)));
    cell_list cells = {side, count, program_allocate(count + 1, sizeof(size_t)),
                       program_allocate(count * density, sizeof(particle))};
    for (size_t index = 0; index < count * density; index++) {
        cells.starts[1 + random_next(&seed) % count]++;
    }
    for (size_t cell = 0; cell < count; cell++) {
        const size_t corner[] = {cell % side, cell / side % side, cell / side / side};
        cells.starts[cell + 1] += cells.starts[cell];
        for (size_t index = cells.starts[cell]; index < cells.starts[cell + 1]; index++) {
            for (size_t axis = 0; axis < 3; axis++) {
                cells.particles[index].place[axis] = (double)corner[axis] + random_fraction(&seed);
            }
        }
    }
    return cells;
}

void cells_clear_forces(const cell_list *cells) {
    for (size_t index = 0; index < cells->starts[cells->cell_count]; index++) {
        memset(cells->particles[index].force, 0, sizeof cells->particles[index].force);
    }
}

void cells_free(cell_list *cells) {
    free(cells->starts);
    free(cells->particles);
}

/* The 27 cells of a neighbourhood are numbered as the box's are, and the middle one is 13. A step
 * before the box wraps to beyond it. */
size_t cells_partners(const cell_list *cells, size_t cell, size_t partners[MOST_PARTNERS]) {
    size_t side = cells->side;
    size_t count = 0;
    for (size_t near = 13; near < 27; near++) {
        size_t x = cell % side + near % 3 - 1;
        size_t y = cell / side % side + near / 3 % 3 - 1;
        size_t z = cell / side / side + near / 9 - 1;
        if (x < side && y < side && z < side) {
            partners[count++] = (z * side + y) * side + x;
        }
    }
    return count;
}

void cells_interact(particle *first, size_t first_count, particle *second, size_t second_count,
                    totals *sum) {
    totals own = {0};
    for (size_t one = 0; one < first_count; one++) {
        for (size_t other = first == second ? one + 1 : 0; other < second_count; other++) {
            double force[3];
            if (meet(&first[one], &second[other], force, &own)) {
                for (size_t axis = 0; axis < 3; axis++) {
                    first[one].force[axis] += force[axis];
                    second[other].force[axis] -= force[axis];
                }
            }
        }
    }
    sum->energy += own.energy;
    sum->contacts += own.contacts;
}

void cells_interact_with_partners(const cell_list *cells, size_t cell, totals *sum) {
    const size_t *starts = cells->starts;
    size_t partners[MOST_PARTNERS];
    size_t count = cells_partners(cells, cell, partners);
    for (const size_t *other = partners; other < partners + count; other++) {
        cells_interact(cells->particles + starts[cell], starts[cell + 1] - starts[cell],
                       cells->particles + starts[*other], starts[*other + 1] - starts[*other], sum);
    }
}

totals cells_interact_serially(const cell_list *cells) {
    totals sum = {0};
    for (size_t cell = 0; cell < cells->cell_count; cell++) {
        cells_interact_with_partners(cells, cell, &sum);
    }
    return sum;
}

static bool is_near(double value, double expected) {
    return fabs(value - expected) <= 1e-9 * (1 + fabs(expected));
}

bool cells_agree(const cell_list *cells, totals sum, const cell_list *plain, totals plain_sum) {
    bool agrees = sum.contacts == plain_sum.contacts && is_near(sum.energy, plain_sum.energy);
    for (size_t index = 0; index < cells->starts[cells->cell_count]; index++) {
        for (size_t axis = 0; axis < 3; axis++) {
            agrees &=
                is_near(cells->particles[index].force[axis], plain->particles[index].force[axis]);
        }
    }
    return agrees;
}
