#include "cpu/bodies.h"

#include "common/program.h"
#include "common/random.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum {
    SEARCH_FANOUT = 8,
    SEARCH_MEAN_SUBTREE = 500,
    SEARCH_HASH_STEPS = 128,
    CALIBRATION_STEPS = 1 << 18,
    CALIBRATION_TRIES = 20,
    TRICKLE_PERIOD_NS = 1000000,
    NS_PER_SECOND = 1000000000
};

/* Knuth's linear congruential generator. */
#define MULTIPLIER UINT64_C(6364136223846793005)
#define INCREMENT UINT64_C(1442695040888963407)

typedef struct {
    uint64_t steps;
    uint64_t multiplier;
    uint64_t increment;
} arithmetic;

cell cells[CELL_COUNT];

static cell sums[GEARS_MAX_WORKERS + 1]; /* the main thread has one too */
static atomic_size_t sums_in_use;
static _Thread_local cell *own_sum;
static arithmetic stencil_work;
static uint64_t last_key;

static uint64_t hash(uint64_t value) {
    return random_next(&value);
}

void tally(uint64_t amount) {
    if (!own_sum) {
        /* Relaxed: it only hands out places, and the side's wait publishes the sums. */
        own_sum = &sums[atomic_fetch_add_explicit(&sums_in_use, 1, memory_order_relaxed)];
    }
    own_sum->value += amount;
}

uint64_t take_outcome(void) {
    uint64_t outcome = 0;
    for (size_t index = 0; index < CELL_COUNT; index++) {
        outcome = hash(outcome + cells[index].value);
        cells[index].value = index;
    }
    size_t count = atomic_load_explicit(&sums_in_use, memory_order_relaxed);
    for (size_t index = 0; index < count; index++) {
        outcome += sums[index].value;
        sums[index].value = 0;
    }
    last_key = 0;
    return outcome;
}

void independent_body(uint64_t index) {
    tally(hash(index));
}

void chain_body(cell *link, uint64_t index) {
    link->value = link->value * MULTIPLIER + index + 1;
}

void reader_body(const cell *link, uint64_t index) {
    tally(hash(link->value + index));
}

void trickle(uint64_t count, void (*run_one)(uint64_t index)) {
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (uint64_t index = 0; index < count; index++) {
        run_one(index);
        due.tv_nsec += TRICKLE_PERIOD_NS;
        due.tv_sec += due.tv_nsec / NS_PER_SECOND;
        due.tv_nsec %= NS_PER_SECOND;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }
}

static uint64_t compute(arithmetic work, uint64_t value) {
    for (uint64_t step = 0; step < work.steps; step++) {
        value = value * work.multiplier + work.increment;
        __asm__ volatile("" : "+r"(value)); /* so that the compiler merges no steps */
    }
    return value;
}

void spend_steps(uint64_t steps) {
    compute((arithmetic){steps, MULTIPLIER, INCREMENT}, steps);
}

uint64_t stencil_result(uint64_t sum) {
    return compute(stencil_work, sum ^ (sum >> 29));
}

void stencil_body(cell *out, const cell *left, const cell *middle, const cell *right) {
    out->value = stencil_result(left->value + 3 * middle->value + 5 * right->value);
}

void lengthen_stencil_body(uint64_t steps) {
    stencil_work = (arithmetic){steps, MULTIPLIER, INCREMENT};
}

/* Any number of affine steps is one affine step, which two of its values determine. */
void fold_stencil_body(void) {
    uint64_t increment = compute(stencil_work, 0);
    stencil_work = (arithmetic){1, compute(stencil_work, 1) - increment, increment};
}

uint64_t steps_lasting(uint64_t nanoseconds) {
    int64_t least_ns = INT64_MAX;
    for (int attempt = 0; attempt < CALIBRATION_TRIES; attempt++) {
        gears_time time = {0};
        gears_time_start(&time);
        compute((arithmetic){CALIBRATION_STEPS, MULTIPLIER, INCREMENT}, nanoseconds);
        gears_time_stop(&time);
        least_ns = time.elapsed_ns < least_ns ? time.elapsed_ns : least_ns;
    }
    return nanoseconds * CALIBRATION_STEPS / (uint64_t)least_ns;
}

/* A node has a little under one child on average, so subtrees end, but some end very late. */
search_children search_body(uint64_t node) {
    const uint64_t fertile =
        UINT64_MAX / SEARCH_FANOUT / SEARCH_MEAN_SUBTREE * (SEARCH_MEAN_SUBTREE - 1);
    uint64_t state = hash(compute((arithmetic){SEARCH_HASH_STEPS, MULTIPLIER, INCREMENT}, node));
    tally(1);
    return (search_children){state, state < fertile ? SEARCH_FANOUT : 0};
}

uint64_t map_key(uint64_t index) {
    return hash(index);
}

uint64_t map_wanted(uint64_t index, uint64_t count) {
    return hash(~index) % count;
}

void map_note(uint64_t key, uint64_t value) {
    tally(key >= last_key ? key * (value + 1) : 0);
    last_key = key;
}

typedef struct {
    uint64_t count;
    void (*put)(void *item);
} production;

static void *produce(void *argument) {
    production order = *(production *)argument;
    for (uint64_t index = 0; index < order.count; index++) {
        order.put(as_pointer(index));
    }
    return NULL;
}

void pass_items(uint64_t count, void (*put)(void *item), bool (*get)(void **item)) {
    production order = {count, put};
    pthread_t producer;
    if (pthread_create(&producer, NULL, produce, &order) != 0) {
        program_fail(EXIT_RUN_FAILED, "cannot start the producer");
    }
    for (uint64_t taken = 0; taken < count;) {
        void *item = NULL;
        if (get(&item)) {
            chain_body(&cells[0], (uintptr_t)item);
            taken++;
        }
    }
    pthread_join(producer, NULL);
}
