/* The kernels of the tasks in population.c. */
#include "ga/rules.h"

#include <gears/reduce.cuh>

extern "C" __global__ void sow_genes(generation now, int32_t *genes) {
    sow_four(now, blockIdx.x * blockDim.x + threadIdx.x, genes);
}

/* A block has a brood. A thread plans one child, and then copies single genes, so that neighbouring
 * threads store side by side. */
extern "C" __global__ void breed_genes(generation now, const int64_t *scores,
                                       const int32_t *parents, int32_t *children) {
    __shared__ pedigree plans[BROOD];
    uint32_t first = blockIdx.x * BROOD;
    uint32_t rows = min(now.count - first, (uint32_t)BROOD);
    if (threadIdx.x < rows) {
        plans[threadIdx.x] =
            plan_child(now, scores, draw_runs(now, blockIdx.x), first + threadIdx.x);
    }
    __syncthreads();
    for (uint32_t index = threadIdx.x; index < rows * now.genes_each; index += BROOD) {
        pedigree plan = plans[index / now.genes_each];
        uint32_t place = index % now.genes_each;
        children[(size_t)first * now.genes_each + index] =
            inherit(plan, place, parents[(size_t)plan.mother * now.genes_each + place],
                    parents[(size_t)plan.father * now.genes_each + place]);
    }
}

/* One block will do, since it runs once. A complement reverses the order and cannot overflow. */
extern "C" __global__ void find_best_genes(individual *best, size_t, const int32_t *genes,
                                           size_t length, const int64_t *scores, size_t count) {
    gears::indexed<int64_t> found = {~scores[0], 0};
    for (size_t row = threadIdx.x; row < count; row += blockDim.x) {
        found = gears::arg_min::combine(found, gears::indexed<int64_t>{~scores[row], row});
    }
    found = gears::block_reduce<gears::arg_min>(found);
    size_t genes_each = length / count;
    if (threadIdx.x < genes_each) {
        best->genes[threadIdx.x] = genes[found.index * genes_each + threadIdx.x];
    }
    if (threadIdx.x == 0) {
        best->score = ~found.value;
    }
}
