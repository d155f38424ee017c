#include "prioritize/search/seeds.h"

#include <stdlib.h>
#include <string.h>

/* In 64ths of greedy's length, for each seed that is a cover. */
static const uint64_t kept_shares[SEEDS - FIRST_COVER_SEED] = {0, 0, 0, 0,  0,  0, 1,
                                                               2, 4, 8, 16, 32, 48};

typedef struct {
    seed_bed *bed;
    size_t number;
} seed_frame;

static uint32_t *order_of(const seed_bed *bed, size_t number) {
    return bed->orders + number * bed->job->coverage.tests;
}

static void order_a_cover(const seed_bed *bed, size_t number, uint32_t *order) {
    const matrix *table = &bed->job->coverage;
    size_t kept =
        (kept_shares[number - FIRST_COVER_SEED] * bed->scores[GREEDY_SEED].length + 63) / 64;
    bool *chosen = program_allocate(table->tests, sizeof *chosen);
    memcpy(order, order_of(bed, GREEDY_SEED), kept * sizeof *order);
    for (size_t position = 0; position < kept; position++) {
        chosen[order[position]] = true;
    }
    cover_search(&bed->cover, bed->job->ticks, bed->seed * SEEDS + number, chosen);
    greedy_complete(table, (greedy_rule){.preferred = chosen}, order, kept);
    free(chosen);
}

GEARS_CODE(grow_one, seed_frame, frame) {
    seed_bed *bed = frame->bed;
    const problem *job = bed->job;
    tidier room = tidier_make(job);
    if (frame->number >= FIRST_COVER_SEED) {
        order_a_cover(bed, frame->number, room.raw);
    } else if (frame->number == GIVEN_SEED) {
        order_as_given(room.raw, job->coverage.tests);
    } else {
        greedy_rule rule = {.ticks = frame->number == THRIFTY_SEED ? job->ticks : NULL};
        greedy_complete(&job->coverage, rule, room.raw, 0);
    }
    bed->scores[frame->number] = tidy_order(&room, order_of(bed, frame->number));
    arena_free(&room.memory);
    return gears_exit(ctx);
}

GEARS_CODE(reduce, seed_bed *, bed) {
    (*bed)->cover = cover_reduce(&(*bed)->job->coverage);
    return gears_exit(ctx);
}

GEARS_CODE(grow_covers, seed_bed *, bed) {
    for (size_t number = FIRST_COVER_SEED; number < SEEDS; number++) {
        gears_spawn(ctx, &grow_one, &(seed_frame){*bed, number});
    }
    return gears_exit(ctx);
}

GEARS_CODE(grow_first, seed_bed *, bed) {
    for (size_t number = 0; number < FIRST_COVER_SEED; number++) {
        gears_spawn(ctx, &grow_one, &(seed_frame){*bed, number});
    }
    gears_spawn(ctx, &reduce, bed);
    return gears_join(ctx, &grow_covers);
}

void grow_seeds(gears_scope *scope, seed_bed *bed) {
    program_run(scope, &(gears_task){.code = &grow_first, .arguments = &bed});
    arena_free(&bed->cover.memory);
}
