/* The twin of the segment in breed.c. A block makes one child and scores it. All sums are of
 * integers, so the order in which threads add to them changes nothing. */
#include "common/bits.h"
#include "prioritize/search/birth.h"

#include <gears/reduce.cuh>

typedef unsigned long long atomic_word; /* the type of the 64-bit atomics */

enum {
    WARP = 32,
    WARPS = BREED_THREADS / WARP,
    TEAM = 16, /* threads that share a test; most tests soon have few words that are open */
    TEAMS = BREED_THREADS / TEAM,
    LONGEST_ROUND = 512
};

/* The coverage, as in matrix.h, and a block's part of the scratch. */
struct workspace {
    const size_t *starts;
    const uint32_t *places;
    const uint64_t *bits;
    const uint32_t *weights;
    uint32_t tests;
    uint32_t columns;
    uint32_t words = (columns + 63) / 64;
    atomic_word *uncovered{}; /* as it was when the round began */
    atomic_word *claimed{};   /* the columns that some test has covered, in this round too */
    uint32_t *firsts{};       /* by column: the least position that covers it */
    uint32_t *raw{};          /* the child before it is tidied */
    uint32_t *marks{};        /* by test, whether it is taken; and later by position, its gain */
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

__device__ static void fill(uint32_t *values, uint32_t count, uint32_t value) {
    for (uint32_t index = threadIdx.x; index < count; index += BREED_THREADS) {
        values[index] = value;
    }
    __syncthreads();
}

__device__ static void cross_and_move(const birth *plan, const uint32_t *mother,
                                      const uint32_t *father, uint32_t tests, uint32_t *is_taken,
                                      uint32_t *raw) {
    fill(is_taken, tests, 0);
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

/* A team takes the test at one position, and each of its threads a word. */
__device__ static void claim_columns(const workspace &room, uint32_t position,
                                     uint32_t open_words) {
    uint32_t test = room.raw[position];
    size_t end = room.starts[test + 1];
    for (size_t entry = room.starts[test] + threadIdx.x % TEAM;
         entry < end && room.places[entry] < open_words; entry += TEAM) {
        uint32_t word = room.places[entry];
        atomic_word added = room.bits[entry] & room.uncovered[word];
        if (added) {
            atomicOr(&room.claimed[word], added);
        }
        for (; added; added &= added - 1) {
            atomicMin(&room.firsts[lowest_bit(word, added)], position);
        }
    }
}

/* Returns the words up to the last that still has an uncovered column. */
__device__ static uint32_t end_round(const workspace &room, uint32_t open_words) {
    uint32_t still_open = 0;
    __syncthreads(); /* all claims are in */
    for (uint32_t word = threadIdx.x; word < open_words; word += BREED_THREADS) {
        room.uncovered[word] &= ~room.claimed[word];
        still_open = room.uncovered[word] ? word + 1 : still_open;
    }
    return gears::block_reduce<gears::maximum>(still_open);
}

/* The positions of a round are taken in any order, and the least one wins each column. Rounds
 * start short and grow, so that few tests claim a column before it is known to be covered. */
__device__ static void find_gains(const workspace &room) {
    for (uint32_t word = threadIdx.x; word < room.words; word += BREED_THREADS) {
        room.uncovered[word] = bits_below(word, room.columns);
        room.claimed[word] = 0;
    }
    fill(room.firsts, room.columns, UINT32_MAX);
    fill(room.marks, room.tests, 0);
    for (uint32_t begin = 0, open_words = room.words; open_words > 0 && begin < room.tests;) {
        uint32_t end = min(room.tests, begin + min(begin + TEAMS, (uint32_t)LONGEST_ROUND));
        for (uint32_t position = begin + threadIdx.x / TEAM; position < end; position += TEAMS) {
            claim_columns(room, position, open_words);
        }
        open_words = end_round(room, open_words);
        begin = end;
    }
    for (uint32_t column = threadIdx.x; column < room.columns; column += BREED_THREADS) {
        atomicAdd(&room.marks[room.firsts[column]], room.weights[column]);
    }
    __syncthreads();
}

/* Appends the tests that gain something, or else those that do not, and returns what this thread
 * adds to their score. */
__device__ static order_score append(bool gaining, const workspace &room, const uint64_t *ticks,
                                     uint32_t *child, uint32_t *length) {
    order_score share = {0, 0, 0};
    for (uint32_t first = 0; first < room.tests; first += BREED_THREADS) {
        uint32_t position = first + threadIdx.x;
        bool is_next = position < room.tests && (room.marks[position] > 0) == gaining;
        uint32_t rank = rank_among(is_next, length);
        if (is_next) {
            child[rank] = room.raw[position];
            share.positions += (uint64_t)(rank + 1) * room.marks[position];
            share.ticks += ticks[room.raw[position]];
        }
    }
    return share;
}

extern "C" __global__ void __launch_bounds__(BREED_THREADS)
    breed(uint32_t *pool, const birth *plans, order_score *scores, uint64_t *scratch,
          const size_t *starts, const uint32_t *places, const uint64_t *bits,
          const uint32_t *weights, size_t columns, const uint64_t *ticks, size_t tests) {
    workspace room = {starts, places, bits, weights, (uint32_t)tests, (uint32_t)columns};
    room.uncovered = (atomic_word *)scratch + blockIdx.x * scratch_words(tests, columns);
    room.claimed = room.uncovered + room.words;
    room.firsts = (uint32_t *)(room.claimed + room.words);
    room.raw = room.firsts + columns;
    room.marks = room.raw + tests;
    const birth plan = plans[blockIdx.x];
    uint32_t *child = pool + plan.child * tests;
    cross_and_move(&plan, pool + plan.mother * tests, pool + plan.father * tests, room.tests,
                   room.marks, room.raw);
    find_gains(room);
    uint32_t length = 0;
    order_score share = append(true, room, ticks, child, &length);
    order_score score = {gears::block_reduce<gears::sum>(share.positions),
                         gears::block_reduce<gears::sum>(share.ticks), length};
    if (threadIdx.x == 0) {
        scores[blockIdx.x] = score;
    }
    append(false, room, ticks, child, &length);
}
