/* Over the ranks, the vectors are cut into blocks of rows. A task cannot submit for all the ranks,
 * so an iteration is recorded, and repeated until its last task says to stop. */
#include "cg/job.h"

#include <stdlib.h>

enum {
    BLOCKS_PER_RANK = 4 /* so that some can work while the halos of the others travel */
};

/* The grain that a loop gets by default if it reduces into one number: see docs/guide.md. */
static size_t default_grain(size_t rows) {
    size_t pieces = 256;
    while (pieces > 32 && rows / pieces < 1024) {
        pieces /= 2;
    }
    return (rows - 1) / pieces + 1;
}

/* Halves the rows as a loop does, into a power of two of blocks. So the blocks' sums combine along
 * the tree of one loop over all the rows, and have its bits. */
static void halve(size_t begin, size_t end, size_t grain, size_t *starts, size_t count) {
    starts[0] = begin;
    if (count > 1) {
        size_t middle = end - begin > grain ? begin + (end - begin) / 2 : end;
        halve(begin, middle, grain, starts, count / 2);
        halve(middle, end, grain, starts + count / 2, count / 2);
    }
}

/* The part of p that some rows of the matrix read. It is never empty. */
static gears_region halo_of(const sparse_matrix *matrix, gears_range rows) {
    size_t first = rows.begin < matrix->rows ? rows.begin : matrix->rows - 1;
    size_t end = rows.end > first ? rows.end : first + 1;
    for (size_t entry = matrix->starts[rows.begin]; entry < matrix->starts[rows.end]; entry++) {
        size_t column = matrix->columns[entry];
        first = column < first ? column : first;
        end = column < end ? end : column + 1;
    }
    return (gears_region){0, first, 1, end - first};
}

void cg_spread(cg_job *j) {
    size_t grain = default_grain(j->rows);
    size_t count = 1;
    while (count < BLOCKS_PER_RANK * spread_ranks() && (j->rows - 1) / count >= grain) {
        count *= 2;
    }
    size_t *starts = program_allocate(count + 1, sizeof *starts);
    halve(0, j->rows, grain, starts, count);
    starts[count] = j->rows;
    gears_gear *const wholes[] = {j->x, j->r, j->p, j->q};
    gears_gear **parts = program_allocate(4 * count, sizeof(gears_gear *));
    for (size_t vector = 0; vector < 4; vector++) {
        spread_cut(j->scope, wholes[vector], 1, NULL, count, starts, parts + vector * count);
    }
    j->block_count = count;
    j->blocks = program_allocate(count, sizeof *j->blocks);
    for (size_t index = 0; index < count; index++) {
        gears_range rows = {starts[index], starts[index + 1], grain};
        gears_region halo = halo_of(j->matrix, rows);
        gears_gear **own = parts + index;
        j->blocks[index] = (cg_block){{rows, rows.begin, halo.column, j->matrix},
                                      own[0],
                                      own[count],
                                      own[2 * count],
                                      .q = own[3 * count]};
        program_check(gears_view(j->scope, j->p, &halo, &j->blocks[index].halo));
    }
    free(parts);
    free(starts);
}

GEARS_CODE(decide, gears_no_frame, frame) {
    *(int32_t *)slot_memory(ctx, 4) = cg_decide(ctx, slot_memory(ctx, 3));
    return gears_exit(ctx);
}

/* The progress is the first rank's. There is always a first iteration. */
void cg_submit(const cg_job *j) {
    gears_gear *progress =
        spread_borrow(j->scope, "progress", GEARS_VALUE(cg_progress, j->progress));
    gears_gear *goes_on = spread_value(j->scope, "goes_on", GEARS_VALUE(int32_t, NULL));
    gears_task decision = {
        &decide, GEARS_USES(CG_DECISION(j), gears_update(progress), gears_write(goes_on))};
    gears_scope *recorder = NULL;
    gears_graph *iteration = NULL;
    program_check(gears_record_begin(gears_runtime_of(j->scope), &recorder));
    cg_submit_loops(recorder, j);
    program_check(gears_submit(recorder, &decision));
    program_check(gears_record_end(recorder, &iteration));

    program_check(gears_submit(j->scope, &decision));
    program_check(gears_replay_while(j->scope, iteration, goes_on, UINT64_MAX));
    gears_graph_destroy(iteration);
    program_check(gears_destroy(j->scope, progress));
    program_check(gears_destroy(j->scope, goes_on));
}
