#include "ga/population.h"

#include <gears/cuda.h>

#include <string.h>

enum {
    BATCH = 64 /* children whose loads are in flight together */
};

static int sow_on_cpu(gears_context *ctx, void *frame) {
    const generation_frame own = *(generation_frame *)frame;
    int32_t *genes = gears_slot(ctx, 0)->array.pointer;
    for (size_t four = own.range.begin; four < own.range.end; four++) {
        sow_four(own.now, (uint32_t)four, genes);
    }
    return gears_exit(ctx);
}

static const gears_cuda_parameter sow_parameters[] = {GEARS_CUDA_MEMBER(generation_frame, now),
                                                      {GEARS_CUDA_POINTER, 0, 0}};

static const gears_cuda_task sow_on_gpu = {"sow_genes", ga_population_ptx,
                                           .parameters = sow_parameters, .parameter_count = 2,
                                           .elements_per_thread = 4};

gears_code sow_code = {"sow", sow_on_cpu, sizeof(generation_frame), .cuda = &sow_on_gpu};

static void make_child(int32_t *restrict child, const int32_t *parents, size_t genes_each,
                       pedigree plan) {
    const int32_t *mother = parents + plan.mother * genes_each;
    const int32_t *father = parents + plan.father * genes_each;
    for (size_t place = 0; place < genes_each; place++) {
        child[place] = (plan.from_father >> place & 1 ? father : mother)[place];
    }
    if (plan.mutated_place < genes_each) {
        child[plan.mutated_place] = plan.mutated_gene;
    }
}

static void breed_batch(generation now, uint32_t first, uint32_t count, const int64_t *scores,
                        const int32_t *parents, int32_t *children) {
    philox4x32_ctr_t rivals[BATCH];
    philox4x32_ctr_t variations[BATCH];
    pedigree plans[BATCH];
    size_t genes_each = now.genes_each;
    for (uint32_t index = 0; index < BATCH; index++) {
        rivals[index] = draw(now, FOR_RIVALS, first + index);
        variations[index] = draw(now, FOR_VARIATION, first + index);
    }
    for (uint32_t index = 0; index < count; index++) {
        plans[index] = plan_child(now, first + index, scores, rivals[index], variations[index]);
        __builtin_prefetch(parents + plans[index].mother * genes_each);
        __builtin_prefetch(parents + plans[index].father * genes_each);
    }
    for (uint32_t index = 0; index < count; index++) {
        make_child(children + (first + index) * genes_each, parents, genes_each, plans[index]);
    }
}

static int breed_on_cpu(gears_context *ctx, void *frame) {
    const generation_frame own = *(generation_frame *)frame;
    for (size_t first = own.range.begin; first < own.range.end; first += BATCH) {
        size_t left = own.range.end - first;
        breed_batch(own.now, (uint32_t)first, left < BATCH ? (uint32_t)left : BATCH,
                    gears_slot(ctx, 0)->array.pointer, gears_slot(ctx, 1)->array.pointer,
                    gears_slot(ctx, 2)->array.pointer);
    }
    return gears_exit(ctx);
}

static const gears_cuda_parameter breed_parameters[] = {GEARS_CUDA_MEMBER(generation_frame, now),
                                                        {GEARS_CUDA_POINTER, 0, 0},
                                                        {GEARS_CUDA_POINTER, 1, 0},
                                                        {GEARS_CUDA_POINTER, 2, 0}};

/* The default grid has a thread for each element of slot 0, and so for each child. */
static const gears_cuda_task breed_on_gpu = {"breed_genes", ga_population_ptx,
                                             .parameters = breed_parameters, .parameter_count = 4,
                                             .block = {BLOCK_THREADS}};

gears_code breed_code = {"breed", breed_on_cpu, sizeof(generation_frame), .cuda = &breed_on_gpu};

static int find_best_on_cpu(gears_context *ctx, void *frame) {
    (void)frame;
    individual *best = gears_slot(ctx, 0)->user.pointer;
    const gears_array *genes = &gears_slot(ctx, 1)->array;
    const int64_t *scores = gears_slot(ctx, 2)->array.pointer;
    size_t found = 0;
    for (size_t row = 1; row < genes->rows; row++) {
        found = scores[row] > scores[found] ? row : found;
    }
    best->score = scores[found];
    memcpy(best->genes, (const int32_t *)genes->pointer + found * genes->columns,
           genes->columns * sizeof(int32_t));
    return gears_exit(ctx);
}

static const gears_cuda_task find_best_on_gpu = {"find_best_genes", ga_population_ptx, .grid = {1},
                                                 .block = {BLOCK_THREADS}};

gears_code find_best_code = {"find_best", find_best_on_cpu, .cuda = &find_best_on_gpu};
