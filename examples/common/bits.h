/* Bitsets, as arrays of 64-bit words. */
#ifndef EXAMPLES_COMMON_BITS_H
#define EXAMPLES_COMMON_BITS_H

#include "common/either.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t words_for(size_t bits) {
    return (bits + 63) / 64;
}

/* Within its word. */
ON_EITHER uint64_t bit_of(size_t bit) {
    return UINT64_C(1) << bit % 64;
}

static inline void bit_set(uint64_t *words, size_t bit) {
    words[bit / 64] |= bit_of(bit);
}

static inline bool bit_is_set(const uint64_t *words, size_t bit) {
    return words[bit / 64] >> bit % 64 & 1;
}

ON_EITHER uint32_t count_bits(uint64_t bits) {
#ifdef __CUDACC__
    return (uint32_t)__popcll(bits);
#else
    return (uint32_t)__builtin_popcountll(bits);
#endif
}

/* The number in the whole set of the lowest of `bits`, which are some of word number `word`. */
ON_EITHER size_t lowest_bit(size_t word, uint64_t bits) {
#ifdef __CUDACC__
    return 64 * word + (size_t)__ffsll((long long)bits) - 1;
#else
    return 64 * word + (size_t)__builtin_ctzll(bits);
#endif
}

/* Those bits of word number `word` whose numbers are below `limit`. */
ON_EITHER uint64_t bits_below(size_t word, size_t limit) {
    if (limit / 64 != word) {
        return limit / 64 > word ? ~UINT64_C(0) : 0;
    }
    return bit_of(limit) - 1;
}

#endif
