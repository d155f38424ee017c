/* A task for each pair of cells, in their natural order. Forces add up in any order, so its updates
 * of the two cells commute. The totals are a reduction, with an operator of our own. */
#include "nbody/forces.h"

#include <stdlib.h>

static void add_totals(void *into, const void *from, size_t count, void *user) {
    (void)user;
    for (size_t index = 0; index < count; index++) {
        ((totals *)into)[index].energy += ((const totals *)from)[index].energy;
        ((totals *)into)[index].contacts += ((const totals *)from)[index].contacts;
    }
}

static const gears_operator sum_of_totals = {
    .name = "sum of totals",
    .size = sizeof(totals),
    .identity = &(const totals){0},
    .combine = add_totals,
    .cuda = &(const gears_cuda_task){.kernel = "add_totals", .image = nbody_ptx, .block = {1}}};

static const gears_cuda_task interact_on_gpu = {
    .kernel = "interact", .image = nbody_ptx, .grid = {1}, .block = {64}};

GEARS_CODE_WITH_CUDA(interact, gears_no_frame, frame, &interact_on_gpu) {
    const gears_array *first = &gears_slot(ctx, 0)->array;
    const gears_array *second = &gears_slot(ctx, 1)->array;
    cells_interact(first->pointer, first->columns, second->pointer, second->columns,
                   slot_memory(ctx, 2));
    return gears_exit(ctx);
}

static void submit_pairs(gears_scope *scope, gears_processor on, const cell_list *cells,
                         gears_gear *const *parts, gears_gear *total) {
    for (size_t cell = 0; cell < cells->cell_count; cell++) {
        size_t partners[MOST_PARTNERS];
        size_t count = cells_partners(cells, cell, partners);
        for (const size_t *other = partners; other < partners + count; other++) {
            program_check(gears_submit(
                scope,
                &(gears_task){.code = &interact,
                              .on = on,
                              GEARS_USES(gears_commute(parts[cell]), gears_commute(parts[*other]),
                                         gears_reduce(total, &sum_of_totals))}));
        }
    }
}

totals forces_compute(gears_scope *scope, gears_processor on, const cell_list *cells) {
    totals sum = {0};
    size_t count = cells->cell_count;
    gears_gear *total = program_borrow(scope, "totals", GEARS_VALUE(totals, &sum));
    gears_gear *particles = program_borrow(
        scope, "particles", GEARS_VECTOR(particle, cells->particles, cells->starts[count]));
    gears_gear **parts = program_allocate(count, sizeof(gears_gear *));
    program_check(gears_cut(scope, particles, 1, NULL, count, cells->starts, parts));
    submit_pairs(scope, on, cells, parts, total);
    program_check(gears_destroy(scope, particles));
    program_check(gears_destroy(scope, total));
    program_check(gears_wait(scope, GEARS_FOREVER));
    free(parts);
    return sum;
}
