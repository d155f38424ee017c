/* Soft spheres: two at a distance r below 1 have the energy (1 - r^2)^2, and push each other apart.
 */
#ifndef EXAMPLES_NBODY_PARTICLE_H
#define EXAMPLES_NBODY_PARTICLE_H

#include "common/either.h"

#include <stdint.h>

typedef struct {
    double place[3];
    double force[3];
} particle;

typedef struct {
    double energy;
    uint64_t contacts; /* the pairs that are closer than 1 */
} totals;

/* Adds a pair to the totals, and stores the force on its first particle. Returns whether there is
 * any.
 */
ON_EITHER int meet(const particle *one, const particle *other, double force[3], totals *sum) {
    double overlap = 1;
    for (int axis = 0; axis < 3; axis++) {
        force[axis] = one->place[axis] - other->place[axis];
        overlap -= force[axis] * force[axis];
    }
    if (overlap <= 0) {
        return 0;
    }
    for (int axis = 0; axis < 3; axis++) {
        force[axis] *= 4 * overlap;
    }
    sum->energy += overlap * overlap;
    sum->contacts++;
    return 1;
}

#endif
