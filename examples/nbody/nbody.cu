/* The twins of the task and the operator in forces.c. */
#include "nbody/particle.h"

#include <gears/reduce.cuh>

/* Each thread adds to particles of its own, so a pair is met once from each side. */
static __device__ void push(particle *pushed, size_t count, const particle *others,
                            size_t other_count, totals *sum) {
    for (particle *one = pushed + threadIdx.x; one < pushed + count; one += blockDim.x) {
        for (const particle *other = others; other < others + other_count; other++) {
            double force[3];
            if (one != other && meet(one, other, force, sum)) {
                for (int axis = 0; axis < 3; axis++) {
                    one->force[axis] += force[axis];
                }
            }
        }
    }
}

extern "C" __global__ void interact(particle *first, size_t first_count, particle *second,
                                    size_t second_count, totals *sum, size_t) {
    totals twice = {};
    push(first, first_count, second, second_count, &twice);
    if (first != second) {
        push(second, second_count, first, first_count, &twice);
    }
    double energy = gears::block_reduce<gears::sum>(twice.energy);
    uint64_t contacts = gears::block_reduce<gears::sum>(twice.contacts);
    if (threadIdx.x == 0) {
        sum->energy += energy / 2;
        sum->contacts += contacts / 2;
    }
}

extern "C" __global__ void add_totals(totals *into, size_t count, const totals *from, size_t) {
    for (size_t index = 0; index < count; index++) {
        into[index].energy += from[index].energy;
        into[index].contacts += from[index].contacts;
    }
}
