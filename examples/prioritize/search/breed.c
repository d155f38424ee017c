#include "prioritize/search/breed.h"
#include "common/gpu.h"
#include "common/random.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    gears_range births;
    const problem *job;
} breed_frame;

/* Branch-free: a test that is taken is written too, and the next one overwrites it. So `raw` has
 * room for one more. */
static void cross(const uint32_t *mother, const uint32_t *father, size_t cut, size_t tests,
                  bool *is_taken, uint32_t *raw) {
    if (cut == 0) {
        memcpy(raw, father, tests * sizeof *raw);
        return;
    }
    memset(is_taken, 0, tests);
    for (size_t position = 0; position < cut; position++) {
        raw[position] = mother[position];
        is_taken[mother[position]] = true;
    }
    for (size_t position = 0, length = cut; position < tests; position++) {
        raw[length] = father[position];
        length += !is_taken[father[position]];
    }
}

static void move(uint32_t *order, size_t from, size_t to) {
    uint32_t test = order[from];
    if (from < to) {
        memmove(order + from, order + from + 1, (to - from) * sizeof *order);
    } else {
        memmove(order + to + 1, order + to, (from - to) * sizeof *order);
    }
    order[to] = test;
}

static void give_each_birth_a_block(const gears_cuda_call *call, gears_cuda_geometry *geometry) {
    geometry->grid[0] = call->arrays[PLANS_SLOT].columns;
}

static const gears_cuda_task breed_launch = {
    "breed", prioritize_ptx,
    PARAMETERS(FROM_SLOT(POINTER, POOL_SLOT), FROM_SLOT(POINTER, PLANS_SLOT),
               FROM_SLOT(POINTER, SCORES_SLOT), FROM_SLOT(POINTER, SCRATCH_SLOT),
               FROM_SLOT(POINTER, STARTS_SLOT), FROM_SLOT(POINTER, PLACES_SLOT),
               FROM_SLOT(POINTER, BITS_SLOT), FROM_SLOT(POINTER, WEIGHTS_SLOT),
               FROM_SLOT(LENGTH, WEIGHTS_SLOT), FROM_SLOT(POINTER, TICKS_SLOT),
               FROM_SLOT(LENGTH, TICKS_SLOT)),
    .block = {BREED_THREADS}, .geometry = give_each_birth_a_block};

/* The problem never changes, so the cores read it where it is. */
GEARS_CODE_WITH_CUDA(breed, breed_frame, frame, &breed_launch) {
    const problem *job = frame->job;
    size_t tests = job->coverage.tests;
    uint32_t *pool = slot_memory(ctx, POOL_SLOT);
    const birth *plans = slot_memory(ctx, PLANS_SLOT);
    order_score *scores = slot_memory(ctx, SCORES_SLOT);
    tidier room = tidier_make(job);
    bool *is_taken = arena_reserve(&room.memory, tests, sizeof *is_taken);
    for (size_t index = frame->births.begin; index < frame->births.end; index++) {
        const birth *plan = &plans[index];
        cross(pool + plan->mother * tests, pool + plan->father * tests, plan->cut, tests, is_taken,
              room.raw);
        move(room.raw, plan->from, plan->to);
        scores[index] = tidy_order(&room, pool + plan->child * tests);
    }
    arena_free(&room.memory);
    return gears_exit(ctx);
}

static gears_data data_in(size_t slot, const problem *job, size_t size) {
    const matrix *table = &job->coverage;
    size_t entries = table->starts[table->tests];
    const gears_data *data[NURSERY_GEARS] = {
        GEARS_VECTOR(uint32_t, NULL, 2 * size * table->tests),
        GEARS_VECTOR(birth, NULL, size),
        GEARS_VECTOR(order_score, NULL, size),
        GEARS_VECTOR(uint64_t, NULL, size * scratch_words(table->tests, table->columns)),
        GEARS_VECTOR(size_t, table->starts, table->tests + 1),
        GEARS_VECTOR(uint32_t, table->places, entries),
        GEARS_VECTOR(uint64_t, table->bits, entries),
        GEARS_VECTOR(uint32_t, table->weights, table->columns),
        GEARS_VECTOR(uint64_t, job->ticks, table->tests)};
    return *data[slot];
}

void nursery_open(gears_scope *scope, nursery *place) {
    for (size_t slot = 0; slot < (place->on == GEARS_CUDA ? NURSERY_GEARS : SCRATCH_SLOT); slot++) {
        gears_data data = data_in(slot, place->job, place->size);
        place->gears[slot] =
            (slot < STARTS_SLOT ? program_create : program_borrow)(scope, NULL, &data);
    }
}

size_t nursery_gpu_bytes(const problem *job, size_t size) {
    size_t bytes = 0;
    for (size_t slot = 0; slot < NURSERY_GEARS; slot++) {
        gears_array array = data_in(slot, job, size).array;
        bytes += array.columns * array.element_size;
    }
    return bytes;
}

size_t nursery_accesses(const nursery *place, unsigned plans_mode, unsigned flags,
                        gears_access accesses[NURSERY_GEARS]) {
    const unsigned modes[STARTS_SLOT] = {GEARS_UPDATE, plans_mode, GEARS_WRITE, GEARS_WRITE};
    size_t slot = 0;
    for (; slot < NURSERY_GEARS && place->gears[slot]; slot++) {
        unsigned mode = slot < STARTS_SLOT ? modes[slot] : GEARS_READ;
        accesses[slot] = gears_use(place->gears[slot], mode | flags);
    }
    return slot;
}

int nursery_submit(gears_scope *scope, const nursery *place) {
    gears_access accesses[NURSERY_GEARS];
    unsigned flags = place->on == GEARS_CUDA ? GEARS_ORDER_ONLY : 0;
    size_t count = nursery_accesses(place, GEARS_READ, flags, accesses);
    return gears_submit(scope,
                        &(gears_task){.code = &breed,
                                      .arguments = &(breed_frame){{0, place->size, 0}, place->job},
                                      .accesses = accesses,
                                      .access_count = count,
                                      .on = place->on,
                                      .flags = loop_flags(place->on)});
}

void shuffle_order(uint32_t *order, size_t tests, uint64_t *random) {
    for (uint32_t test = 0; test < tests; test++) {
        size_t place = random_next(random) % (test + 1);
        order[test] = place < test ? order[place] : test;
        order[place] = test;
    }
}
