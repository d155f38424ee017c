#include "ga/population.h"

#include "common/gpu.h"

#include <string.h>

static int sow_on_cpu(gears_context *ctx, void *frame) {
    const generation_frame own = *(generation_frame *)frame;
    int32_t *genes = slot_memory(ctx, 0);
    for (size_t four = own.range.begin; four < own.range.end; four++) {
        sow_four(own.now, (uint32_t)four, genes);
    }
    return gears_exit(ctx);
}

static const gears_cuda_task sow_on_gpu = {
    "sow_genes", ga_population_ptx,
    PARAMETERS(GEARS_CUDA_MEMBER(generation_frame, now), FROM_SLOT(POINTER, 0)),
    .elements_per_thread = 4};

gears_code sow_code = {"sow", sow_on_cpu, sizeof(generation_frame), .cuda = &sow_on_gpu};

typedef struct {
    generation now;
    const int64_t *scores;
    const int32_t *parents;
    int32_t *children;
} breeding;

static inline void make_child(int32_t *restrict child, const int32_t *parents, uint32_t genes_each,
                              pedigree plan) {
    const int32_t *mother = parents + (size_t)plan.mother * genes_each;
    const int32_t *father = parents + (size_t)plan.father * genes_each;
    for (uint32_t place = 0; place < genes_each; place++) {
        child[place] = inherit(plan, place, mother[place], father[place]);
    }
}

/* The plans come first, in a loop of their own, which has a child in each lane of a vector. */
static inline void breed_brood(breeding job, uint32_t brood) {
    uint32_t first = brood * BROOD;
    uint32_t count = job.now.count - first < BROOD ? job.now.count - first : BROOD;
    philox4x32_ctr_t runs = draw_runs(job.now, brood);
    pedigree plans[BROOD];
    for (uint32_t index = 0; index < count; index++) {
        plans[index] = plan_child(job.now, job.scores, runs, first + index);
    }
    for (uint32_t index = 0; index < count; index++) {
        make_child(job.children + (size_t)(first + index) * job.now.genes_each, job.parents,
                   job.now.genes_each, plans[index]);
    }
}

static inline void breed_range(breeding job, gears_range range) {
    for (size_t brood = range.begin; brood < range.end; brood++) {
        breed_brood(job, (uint32_t)brood);
    }
}

/* The same code, inlined and vectorised for wider registers. */
#if defined(__x86_64__)
__attribute__((flatten, target("avx512vl"))) static void breed_avx512(breeding job,
                                                                      gears_range range) {
    breed_range(job, range);
}

__attribute__((flatten, target("avx2"))) static void breed_avx2(breeding job, gears_range range) {
    breed_range(job, range);
}
#endif

static int breed_on_cpu(gears_context *ctx, void *frame) {
    const generation_frame *own = frame;
    breeding job = {own->now, slot_memory(ctx, 0), slot_memory(ctx, 1), slot_memory(ctx, 2)};
    void (*widest)(breeding, gears_range) = breed_range;
#if defined(__x86_64__)
    widest = __builtin_cpu_supports("avx2") ? breed_avx2 : widest;
    widest = __builtin_cpu_supports("avx512vl") ? breed_avx512 : widest;
#endif
    widest(job, own->range);
    return gears_exit(ctx);
}

/* The default grid has a thread for each element of slot 0, and so for each child. */
static const gears_cuda_task breed_on_gpu = {
    "breed_genes", ga_population_ptx,
    PARAMETERS(GEARS_CUDA_MEMBER(generation_frame, now), FROM_SLOT(POINTER, 0),
               FROM_SLOT(POINTER, 1), FROM_SLOT(POINTER, 2)),
    .block = {BROOD}};

gears_code breed_code = {"breed", breed_on_cpu, sizeof(generation_frame), .cuda = &breed_on_gpu};

static int find_best_on_cpu(gears_context *ctx, void *frame) {
    (void)frame;
    individual *best = slot_memory(ctx, 0);
    const gears_array *genes = &gears_slot(ctx, 1)->array;
    const int64_t *scores = slot_memory(ctx, 2);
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
