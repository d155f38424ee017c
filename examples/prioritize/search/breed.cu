/* The twin of breed_on_cpu. A block makes one child and scores it. All sums are of integers, so the
 * order in which threads add to them changes nothing. */
#include "common/bits.h"
#include "prioritize/search/birth.h"

typedef unsigned long long atomic_word; /* the type of the 64-bit atomics */

enum {
    WARP = 32,
    WARPS = BREED_THREADS / WARP,
    TEAM = 16, /* threads that share a test; most tests soon have few words that are open */
    TEAMS = BREED_THREADS / TEAM,
    LONGEST_ROUND = 512
};

/* As in matrix.h. */
struct device_matrix {
    const size_t *starts;
    const uint32_t *places;
    const uint64_t *bits;
    const uint32_t *weights;
    uint32_t tests;
    uint32_t columns;
    uint32_t words;
};

/* A block's part of the scratch. */
struct workspace {
    atomic_word *uncovered; /* as it was when the round began */
    atomic_word *claimed;   /* the columns that some test has covered, in this round too */
    uint32_t *firsts;       /* by column: the least position that covers it */
    uint32_t *raw;          /* the child before it is tidied */
    uint32_t *marks;        /* by test, whether it is taken; and later by position, its gain */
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
__device__ static void claim_columns(const device_matrix &table, const workspace &room,
                                     uint32_t position, uint32_t open_words) {
    uint32_t test = room.raw[position];
    size_t end = table.starts[test + 1];
    for (size_t entry = table.starts[test] + threadIdx.x % TEAM;
         entry < end && table.places[entry] < open_words; entry += TEAM) {
        uint32_t word = table.places[entry];
        atomic_word added = table.bits[entry] & room.uncovered[word];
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
    __shared__ uint32_t still_open;
    if (threadIdx.x == 0) {
        still_open = 0;
    }
    __syncthreads();
    for (uint32_t word = threadIdx.x; word < open_words; word += BREED_THREADS) {
        room.uncovered[word] &= ~room.claimed[word];
        if (room.uncovered[word]) {
            atomicMax(&still_open, word + 1);
        }
    }
    __syncthreads();
    open_words = still_open;
    __syncthreads(); /* the next call clears it */
    return open_words;
}

/* The positions of a round are taken in any order, and the least one wins each column. Rounds
 * start short and grow, so that few tests claim a column before it is known to be covered. */
__device__ static void find_gains(const device_matrix &table, const workspace &room) {
    for (uint32_t word = threadIdx.x; word < table.words; word += BREED_THREADS) {
        room.uncovered[word] = bits_below(word, table.columns);
        room.claimed[word] = 0;
    }
    fill(room.firsts, table.columns, UINT32_MAX);
    fill(room.marks, table.tests, 0);
    for (uint32_t begin = 0, open_words = table.words; open_words > 0 && begin < table.tests;) {
        uint32_t end = min(table.tests, begin + min(begin + TEAMS, (uint32_t)LONGEST_ROUND));
        for (uint32_t position = begin + threadIdx.x / TEAM; position < end; position += TEAMS) {
            claim_columns(table, room, position, open_words);
        }
        open_words = end_round(room, open_words);
        begin = end;
    }
    for (uint32_t column = threadIdx.x; column < table.columns; column += BREED_THREADS) {
        atomicAdd(&room.marks[room.firsts[column]], table.weights[column]);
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

__device__ static workspace workspace_for(const device_matrix &table, uint64_t *scratch) {
    workspace room;
    room.uncovered =
        (atomic_word *)scratch + blockIdx.x * scratch_words(table.tests, table.columns);
    room.claimed = room.uncovered + table.words;
    room.firsts = (uint32_t *)(room.claimed + table.words);
    room.raw = room.firsts + table.columns;
    room.marks = room.raw + table.tests;
    return room;
}

extern "C" __global__ void __launch_bounds__(BREED_THREADS)
    breed(uint32_t *pool, const birth *plans, order_score *scores, uint64_t *scratch,
          const size_t *starts, const uint32_t *places, const uint64_t *bits,
          const uint32_t *weights, size_t columns, const uint64_t *ticks, size_t tests) {
    const device_matrix table = {starts,
                                 places,
                                 bits,
                                 weights,
                                 (uint32_t)tests,
                                 (uint32_t)columns,
                                 (uint32_t)((columns + 63) / 64)};
    const workspace room = workspace_for(table, scratch);
    const birth plan = plans[blockIdx.x];
    uint32_t *child = pool + plan.child * tests;
    order_score *score = &scores[blockIdx.x];
    if (threadIdx.x == 0) {
        *score = order_score{0, 0, 0}; /* the barriers below come before any thread adds to it */
    }
    cross_and_move(&plan, pool + plan.mother * tests, pool + plan.father * tests, table.tests,
                   room.marks, room.raw);
    find_gains(table, room);
    uint32_t length = 0;
    order_score share = append(true, room.raw, room.marks, ticks, table.tests, child, &length);
    atomicAdd((atomic_word *)&score->positions, (atomic_word)share.positions);
    atomicAdd((atomic_word *)&score->ticks, (atomic_word)share.ticks);
    if (threadIdx.x == 0) {
        score->length = length;
    }
    append(false, room.raw, room.marks, ticks, table.tests, child, &length);
}
