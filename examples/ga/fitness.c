#include "ga/fitness.h"

#include "common/gpu.h"
#include "ga/genes.h"

/* Scores, their count, genes, and the genes of each; then exact_sum's overflows. */
static const gears_cuda_parameter parameters[] = {FROM_SLOT(POINTER, 0), FROM_SLOT(LENGTH, 0),
                                                  FROM_SLOT(POINTER, 1), FROM_SLOT(COLUMNS, 1),
                                                  FROM_SLOT(POINTER, 2)};

/* There are so few powers that a table takes the place of all the multiplying. */
static int power_sum_on_cpu(gears_context *ctx, void *frame) {
    const gears_range range = *(gears_range *)frame;
    int64_t *scores = slot_memory(ctx, 0);
    const int32_t *genes = slot_memory(ctx, 1);
    size_t genes_each = gears_slot(ctx, 1)->array.columns;
    int64_t powers[MAX_GENES][GENE_VALUES];
    for (size_t place = 0; place < genes_each; place++) {
        for (int gene = 0; gene < GENE_VALUES; gene++) {
            exact_power(gene, genes_each - 1 - place, &powers[place][gene]);
        }
    }
    for (size_t row = range.begin; row < range.end; row++) {
        int64_t sum = 0;
        for (size_t place = 0; place < genes_each; place++) {
            sum += powers[place][genes[row * genes_each + place]];
        }
        scores[row] = sum;
    }
    return gears_exit(ctx);
}

static const gears_cuda_task power_sum_on_gpu[] = {
    {"power_sum_of_few", ga_fitness_ptx, .parameters = parameters, .parameter_count = 4,
     .block = {BLOCK_THREADS}, .elements_per_thread = 2},
    {"power_sum_of_many", ga_fitness_ptx, .parameters = parameters, .parameter_count = 4,
     .block = {BLOCK_THREADS}}};

gears_code *power_sum_code(size_t genes_each) {
    static gears_code codes[] = {
        {"power_sum", power_sum_on_cpu, sizeof(gears_range), .cuda = &power_sum_on_gpu[0]},
        {"power_sum", power_sum_on_cpu, sizeof(gears_range), .cuda = &power_sum_on_gpu[1]}};
    return &codes[genes_each > MAX_GENES / 2];
}

static int exact_sum_on_cpu(gears_context *ctx, void *frame) {
    const gears_range range = *(gears_range *)frame;
    int64_t *scores = slot_memory(ctx, 0);
    const int64_t *genes = slot_memory(ctx, 1);
    size_t genes_each = gears_slot(ctx, 1)->array.columns;
    int32_t *overflows = slot_memory(ctx, 2);
    for (size_t row = range.begin; row < range.end; row++) {
        overflows[row] = exact_power_sum(genes + row * genes_each, genes_each, &scores[row]);
    }
    return gears_exit(ctx);
}

static const gears_cuda_task exact_sum_on_gpu = {"exact_sum", ga_fitness_ptx,
                                                 .parameters = parameters, .parameter_count = 5};

gears_code exact_sum_code = {"exact_sum", exact_sum_on_cpu, sizeof(gears_range),
                             .cuda = &exact_sum_on_gpu};

gears_code *module_code(const char *file, const char *kernel) {
    static gears_cuda_task launch = {.parameters = parameters, .parameter_count = 4};
    static gears_code code = {"fitness", .frame_size = sizeof(gears_range), .cuda = &launch};
    launch.file = file;
    launch.kernel = kernel;
    return &code;
}
