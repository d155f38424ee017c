#include "cpu/loops.h"

#include "cpu/bodies.h"
#include "measure.h"

enum {
    TRIAD_SCALAR = 3,
    TRIANGLE_STEPS_PER_INDEX = 4
};

static double *sums[2];
static double *addends;

void triad_body(uint64_t round, size_t begin, size_t end) {
    double *restrict a = sums[(round + 1) % 2];
    const double *restrict b = sums[round % 2];
    const double *restrict c = addends;
    for (size_t index = begin; index < end; index++) {
        a[index] = b[index] + TRIAD_SCALAR * c[index];
    }
}

static void reset_sums(size_t length) {
    for (size_t index = 0; index < length; index++) {
        sums[0][index] = (double)index;
        sums[1][index] = 0;
    }
}

void triad_create(bench_job *job) {
    program_need_memory(3.0 * sizeof(double) * (double)job->size);
    sums[0] = allocate_zeros(job->size, sizeof(double));
    sums[1] = allocate_zeros(job->size, sizeof(double));
    addends = allocate_zeros(job->size, sizeof(double));
    for (size_t index = 0; index < job->size; index++) {
        addends[index] = (double)(index % 7 + 1);
    }
    reset_sums(job->size);
}

/* All values are whole numbers below 2^53, so the arithmetic is exact. */
bool triad_check(const bench_job *job) {
    const double *last = sums[job->tasks % 2];
    double factor = TRIAD_SCALAR * (double)job->tasks;
    bool is_right = true;
    for (size_t index = 0; index < job->size; index++) {
        is_right &= last[index] == (double)index + factor * addends[index];
    }
    reset_sums(job->size);
    return is_right;
}

static void note_index(uint64_t round, size_t index) {
    independent_body(round << 32 | index);
}

void triangle_body(uint64_t round, size_t begin, size_t end) {
    for (size_t index = begin; index < end; index++) {
        spend_steps(TRIANGLE_STEPS_PER_INDEX * index);
        note_index(round, index);
    }
}

void triangle_expect(const bench_job *job) {
    for (uint64_t round = 0; round < job->tasks; round++) {
        for (size_t index = 0; index < job->size; index++) {
            note_index(round, index);
        }
    }
}
