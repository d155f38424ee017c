#include "ga/score.h"

#include "common/gpu.h"
#include "ga/exact.h"
#include "ga/fitness.h"

#include <inttypes.h>

static gears_gear *create(gears_scope *scope, const gears_data *data) {
    const gears_array *array = &data->array;
    program_need_memory((double)(array->rows * array->columns * array->element_size));
    gears_gear *gear = NULL;
    program_check(gears_create(scope, data, &gear));
    return gear;
}

/* The gear stays where it is after the release, since no task is left to move it. */
static const void *contents_of(gears_scope *scope, gears_gear *gear) {
    const void *contents = program_acquire(scope, gears_read(gear));
    program_check(gears_release(scope, gear));
    return contents;
}

static void check_overflow(const gene_table *table, size_t row, int32_t overflow) {
    if (overflow == SUM_OVERFLOWS) {
        program_fail(EXIT_BAD_INPUT, "%s:%u: overflow: the sum does not fit in 64 bits",
                     table->path, table->lines[row]);
    }
    if (overflow != NO_OVERFLOW) {
        size_t place = (size_t)overflow - 1;
        program_fail(EXIT_BAD_INPUT,
                     "%s:%u: overflow: gene %d, %" PRId64
                     " to the power %zu, does not fit in 64 bits",
                     table->path, table->lines[row], overflow,
                     table->genes[row * table->genes_each + place], table->genes_each - 1 - place);
    }
}

const int64_t *score_exactly(gears_scope *scope, const gene_table *table, gears_processor on) {
    gears_gear *scores = create(scope, GEARS_VECTOR(int64_t, NULL, table->count));
    gears_gear *overflows = create(scope, GEARS_VECTOR(int32_t, NULL, table->count));
    gears_gear *genes = program_borrow(
        scope, "genes", GEARS_MATRIX(int64_t, table->genes, table->count, table->genes_each));
    program_run(scope, &(gears_task){.code = &exact_sum_code,
                                     .arguments = &(gears_range){.end = table->count},
                                     .on = on,
                                     .flags = loop_flags(on),
                                     GEARS_USES(gears_write(scores), gears_read(genes),
                                                gears_write(overflows))});
    program_check(gears_destroy(scope, genes));
    const int32_t *found = contents_of(scope, overflows);
    for (size_t row = 0; row < table->count; row++) {
        check_overflow(table, row, found[row]);
    }
    return contents_of(scope, scores);
}

static gears_gear *narrow_genes(gears_scope *scope, const gene_table *table) {
    gears_gear *gear = create(scope, GEARS_MATRIX(int32_t, NULL, table->count, table->genes_each));
    int32_t *narrow = program_acquire(scope, gears_write(gear));
    for (size_t index = 0; index < table->count * table->genes_each; index++) {
        int64_t gene = table->genes[index];
        if (gene < INT32_MIN || gene > INT32_MAX) {
            program_fail(EXIT_BAD_INPUT,
                         "%s:%u: %" PRId64 " does not fit in the 32 bits that --module is given",
                         table->path, table->lines[index / table->genes_each], gene);
        }
        narrow[index] = (int32_t)gene;
    }
    program_check(gears_release(scope, gear));
    return gear;
}

const int64_t *score_by_module(gears_scope *scope, const gene_table *table, gears_code *module) {
    gears_gear *genes = narrow_genes(scope, table);
    gears_gear *scores = create(scope, GEARS_VECTOR(int64_t, NULL, table->count));
    program_run(scope, &(gears_task){.code = module,
                                     .on = GEARS_CUDA,
                                     GEARS_USES(gears_write(scores), gears_read(genes))});
    return contents_of(scope, scores);
}
