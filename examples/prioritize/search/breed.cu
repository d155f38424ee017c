/* The twin of breed_on_cpu. A block makes one child and scores it. All sums are of integers, so the
 * order in which threads add to them changes nothing. */
#include "prioritize/search/birth.h"

typedef unsigned long long sum_type; /* atomicAdd's 64 bits */

enum {
    WARP = 32,
    WARPS = BREED_THREADS / WARP,
    LOADS_IN_FLIGHT = 8
};

/* Returns `*total` plus the threads before this one whose flag is set, and adds all such threads to
 * `*total`. Every thread of the block calls it. */
__device__ static uint32_t rank_among(bool flag, uint32_t *total) {
    __shared__ uint32_t counts[WARPS];
    uint32_t own_warp = threadIdx.x / WARP;
    uint32_t lane = threadIdx.x % WARP;
    uint32_t ballot = __ballot_sync(0xffffffff, flag);
    if (lane == 0) {
        counts[own_warp] = (uint32_t)__popc(ballot);
    }
    __syncthreads();
    uint32_t rank = *total + (uint32_t)__popc(ballot & ((1U << lane) - 1));
    for (uint32_t warp = 0; warp < WARPS; warp++) {
        rank += warp < own_warp ? counts[warp] : 0;
        *total += counts[warp];
    }
    __syncthreads(); /* the next call writes `counts` again */
    return rank;
}

__device__ static void clear(uint32_t *values, uint32_t count) {
    for (uint32_t index = threadIdx.x; index < count; index += BREED_THREADS) {
        values[index] = 0;
    }
    __syncthreads();
}

__device__ static void cross_and_move(const birth *plan, const uint32_t *mother,
                                      const uint32_t *father, uint32_t tests, uint32_t *is_taken,
                                      uint32_t *raw) {
    clear(is_taken, tests);
    for (uint32_t position = threadIdx.x; position < plan->cut; position += BREED_THREADS) {
        raw[moved(plan, position)] = mother[position];
        is_taken[mother[position]] = 1;
    }
    __syncthreads();
    uint32_t length = plan->cut;
    for (uint32_t first = 0; first < tests; first += BREED_THREADS) {
        uint32_t position = first + threadIdx.x;
        bool is_new = position < tests && !is_taken[father[position]];
        uint32_t rank = rank_among(is_new, &length);
        if (is_new) {
            raw[moved(plan, rank)] = father[position];
        }
    }
    __syncthreads();
}

__device__ static uint32_t weigh(const uint32_t *weights, uint64_t bits) {
    uint32_t sum = 0;
    for (; bits; bits &= bits - 1) {
        sum += weights[__ffsll((long long)bits) - 1];
    }
    return sum;
}

/* A thread follows one word of the rows down the order, until all its columns are covered. So a
 * warp reads neighbouring words, and no thread waits for another. */
__device__ static void follow_word(const uint64_t *words, size_t stride, uint64_t uncovered,
                                   const uint32_t *weights, const uint32_t *raw, uint32_t tests,
                                   uint32_t *gains) {
    for (uint32_t first = 0; uncovered && first < tests; first += LOADS_IN_FLIGHT) {
        uint64_t loaded[LOADS_IN_FLIGHT];
        for (uint32_t step = 0; step < LOADS_IN_FLIGHT; step++) {
            loaded[step] = words[raw[min(first + step, tests - 1)] * stride];
        }
        for (uint32_t step = 0; step < LOADS_IN_FLIGHT; step++) {
            uint64_t added = loaded[step] & uncovered; /* none, if the last test is seen again */
            if (added) {
                atomicAdd(&gains[first + step], weigh(weights, added));
                uncovered ^= added;
            }
        }
    }
}

__device__ static void find_gains(const uint64_t *rows, const uint32_t *weights, size_t columns,
                                  const uint32_t *raw, uint32_t tests, uint32_t *gains) {
    size_t words = (columns + 63) / 64;
    clear(gains, tests);
    for (size_t word = threadIdx.x; word < words; word += BREED_THREADS) {
        size_t left = columns - 64 * word;
        uint64_t all = left < 64 ? (UINT64_C(1) << left) - 1 : UINT64_MAX;
        follow_word(rows + word, words, all, weights + 64 * word, raw, tests, gains);
    }
    __syncthreads();
}

/* Appends the tests that gain something, or else those that do not, and returns what this thread
 * adds to their score. */
__device__ static order_score append(bool gaining, const uint32_t *raw, const uint32_t *gains,
                                     const uint64_t *ticks, uint32_t tests, uint32_t *child,
                                     uint32_t *length) {
    order_score share = {0, 0, 0};
    for (uint32_t first = 0; first < tests; first += BREED_THREADS) {
        uint32_t position = first + threadIdx.x;
        bool is_next = position < tests && (gains[position] > 0) == gaining;
        uint32_t rank = rank_among(is_next, length);
        if (is_next) {
            child[rank] = raw[position];
            share.positions += (uint64_t)(rank + 1) * gains[position];
            share.ticks += ticks[raw[position]];
        }
    }
    return share;
}

extern "C" __global__ void __launch_bounds__(BREED_THREADS)
    breed(uint32_t *pool, const birth *plans, order_score *scores, const uint64_t *rows,
          const uint32_t *weights, size_t columns, const uint64_t *ticks, size_t test_count,
          uint32_t *scratch) {
    const birth plan = plans[blockIdx.x];
    uint32_t tests = (uint32_t)test_count;
    uint32_t *raw = scratch + 2 * test_count * blockIdx.x;
    uint32_t *marks = raw + tests; /* by test, whether it is taken; then by position, its gain */
    uint32_t *child = pool + plan.child * test_count;
    order_score *score = &scores[blockIdx.x];
    if (threadIdx.x == 0) {
        *score = order_score{0, 0, 0}; /* the barriers below come before any thread adds to it */
    }
    cross_and_move(&plan, pool + plan.mother * test_count, pool + plan.father * test_count, tests,
                   marks, raw);
    find_gains(rows, weights, columns, raw, tests, marks);
    uint32_t length = 0;
    order_score share = append(true, raw, marks, ticks, tests, child, &length);
    atomicAdd((sum_type *)&score->positions, (sum_type)share.positions);
    atomicAdd((sum_type *)&score->ticks, (sum_type)share.ticks);
    if (threadIdx.x == 0) {
        score->length = length;
    }
    append(false, raw, marks, ticks, tests, child, &length);
}
