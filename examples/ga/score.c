/* Scoring the individuals of a file. */
#include "ga/table.h"

#include "common/gpu.h"
#include "ga/fitness.h"
#include "ga/genes.h"

#include <inttypes.h>

static void check_overflow(const gene_table *table, size_t row, int32_t overflow) {
    location at = line_of(table->file, table->lines.items[row]);
    if (overflow == SUM_OVERFLOWS) {
        refuse_at(at, "overflow: the sum does not fit in 64 bits");
    }
    if (overflow != NO_OVERFLOW) {
        size_t place = (size_t)overflow - 1;
        refuse_at(at, "overflow: gene %d, %" PRId64 " to the power %zu, does not fit in 64 bits",
                  overflow, table->genes.items[row * table->genes_each + place],
                  table->genes_each - 1 - place);
    }
}

static void score_exactly(gears_scope *scope, const gene_table *table, gears_processor on,
                          gears_gear *scores) {
    size_t count = table->lines.count;
    gears_gear *overflows = program_create(scope, "overflows", GEARS_VECTOR(int32_t, NULL, count));
    gears_gear *genes = program_borrow(
        scope, "genes", GEARS_MATRIX(int64_t, table->genes.items, count, table->genes_each));
    program_run(scope, &(gears_task){.code = &exact_sum_code,
                                     .arguments = &(gears_range){.end = count},
                                     .on = on,
                                     .flags = loop_flags(on),
                                     GEARS_USES(gears_write(scores), gears_read(genes),
                                                gears_write(overflows))});
    const int32_t *found = program_acquire(scope, gears_read(overflows));
    for (size_t row = 0; row < count; row++) {
        check_overflow(table, row, found[row]);
    }
    program_check(gears_release(scope, overflows));
}

static gears_gear *narrow_genes(gears_scope *scope, const gene_table *table) {
    program_need_memory((double)(table->genes.count * sizeof(int32_t)));
    gears_gear *genes = program_create(
        scope, "genes", GEARS_MATRIX(int32_t, NULL, table->lines.count, table->genes_each));
    int32_t *narrow = program_acquire(scope, gears_write(genes));
    for (size_t index = 0; index < table->genes.count; index++) {
        int64_t gene = table->genes.items[index];
        if (gene < INT32_MIN || gene > INT32_MAX) {
            refuse_at(line_of(table->file, table->lines.items[index / table->genes_each]),
                      "%" PRId64 " does not fit in the 32 bits that --module is given", gene);
        }
        narrow[index] = (int32_t)gene;
    }
    program_check(gears_release(scope, genes));
    return genes;
}

gears_gear *score_table(gears_scope *scope, const gene_table *table, gears_processor on,
                        gears_code *module) {
    program_need_memory((double)(table->lines.count * (sizeof(int64_t) + sizeof(int32_t))));
    gears_gear *scores =
        program_create(scope, "scores", GEARS_VECTOR(int64_t, NULL, table->lines.count));
    if (module) {
        gears_gear *genes = narrow_genes(scope, table);
        program_run(scope, &(gears_task){.code = module,
                                         .on = on,
                                         GEARS_USES(gears_write(scores), gears_read(genes))});
    } else {
        score_exactly(scope, table, on, scores);
    }
    return scores;
}
