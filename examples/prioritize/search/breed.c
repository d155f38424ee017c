#include "prioritize/search/breed.h"
#include "common/random.h"

#include <gears/cuda.h>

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

/* The problem never changes, so the cores read it where it is. */
GEARS_CODE(breed_on_cpu, breed_frame, frame) {
    const problem *job = frame->job;
    size_t tests = job->coverage.tests;
    uint32_t *pool = gears_slot(ctx, POOL_SLOT)->array.pointer;
    const birth *plans = gears_slot(ctx, PLANS_SLOT)->array.pointer;
    order_score *scores = gears_slot(ctx, SCORES_SLOT)->array.pointer;
    bool *is_taken = program_resize(NULL, tests, sizeof *is_taken);
    tidier room = tidier_make(job);
    for (size_t index = frame->births.begin; index < frame->births.end; index++) {
        const birth *plan = &plans[index];
        cross(pool + plan->mother * tests, pool + plan->father * tests, plan->cut, tests, is_taken,
              room.raw);
        move(room.raw, plan->from, plan->to);
        scores[index] = tidy_order(&room, pool + plan->child * tests);
    }
    tidier_free(&room);
    free(is_taken);
    return gears_exit(ctx);
}

static const gears_cuda_parameter breed_parameters[] = {
    {GEARS_CUDA_POINTER, POOL_SLOT, 0},   {GEARS_CUDA_POINTER, PLANS_SLOT, 0},
    {GEARS_CUDA_POINTER, SCORES_SLOT, 0}, {GEARS_CUDA_POINTER, SCRATCH_SLOT, 0},
    {GEARS_CUDA_POINTER, STARTS_SLOT, 0}, {GEARS_CUDA_POINTER, PLACES_SLOT, 0},
    {GEARS_CUDA_POINTER, BITS_SLOT, 0},   {GEARS_CUDA_POINTER, WEIGHTS_SLOT, 0},
    {GEARS_CUDA_LENGTH, WEIGHTS_SLOT, 0}, {GEARS_CUDA_POINTER, TICKS_SLOT, 0},
    {GEARS_CUDA_LENGTH, TICKS_SLOT, 0}};

static void give_each_birth_a_block(const gears_cuda_call *call, gears_cuda_geometry *geometry) {
    geometry->grid[0] = call->arrays[PLANS_SLOT].columns;
}

static const gears_cuda_task breed_launch = {.kernel = "breed",
                                             .image = prioritize_ptx,
                                             .parameters = breed_parameters,
                                             .parameter_count =
                                                 sizeof breed_parameters / sizeof *breed_parameters,
                                             .block = {BREED_THREADS},
                                             .geometry = give_each_birth_a_block};

static gears_code breed_on_gpu = {.name = "breed_on_gpu", .cuda = &breed_launch};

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
        program_check(slot < STARTS_SLOT
                          ? gears_create(scope, &data, &place->gears[slot])
                          : gears_borrow(scope, &data, NULL, NULL, &place->gears[slot]));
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

size_t nursery_accesses(const nursery *place, unsigned pool_mode, unsigned plans_mode,
                        unsigned flags, gears_access accesses[NURSERY_GEARS]) {
    const unsigned modes[STARTS_SLOT] = {pool_mode, plans_mode, GEARS_WRITE, GEARS_WRITE};
    size_t slot = 0;
    for (; slot < NURSERY_GEARS && place->gears[slot]; slot++) {
        unsigned mode = slot < STARTS_SLOT ? modes[slot] : GEARS_READ;
        accesses[slot] = gears_use(place->gears[slot], mode | flags);
    }
    return slot;
}

int nursery_submit(gears_scope *scope, const nursery *place) {
    bool on_gpu = place->on == GEARS_CUDA;
    breed_frame frame = {{0, place->size, 0}, place->job};
    gears_task task =
        on_gpu ? (gears_task){.code = &breed_on_gpu, .on = GEARS_CUDA}
               : (gears_task){.code = &breed_on_cpu, .arguments = &frame, .flags = GEARS_LOOP};
    gears_access accesses[NURSERY_GEARS];
    task.accesses = accesses;
    task.access_count =
        nursery_accesses(place, GEARS_UPDATE, GEARS_READ, on_gpu ? GEARS_ORDER_ONLY : 0, accesses);
    return gears_submit(scope, &task);
}

void shuffle_order(uint32_t *order, size_t tests, uint64_t *random) {
    for (uint32_t test = 0; test < tests; test++) {
        size_t place = random_next(random) % (test + 1);
        order[test] = place < test ? order[place] : test;
        order[place] = test;
    }
}
