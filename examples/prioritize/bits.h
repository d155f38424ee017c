/* Bitsets, as arrays of 64-bit words. */
#ifndef EXAMPLES_PRIORITIZE_BITS_H
#define EXAMPLES_PRIORITIZE_BITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t words_for(size_t bits) {
    return (bits + 63) / 64;
}

static inline void bit_set(uint64_t *words, size_t bit) {
    words[bit / 64] |= UINT64_C(1) << bit % 64;
}

static inline bool bit_is_set(const uint64_t *words, size_t bit) {
    return words[bit / 64] >> bit % 64 & 1;
}

/* The number in the whole set of the lowest of `bits`, which are some of word number `word`. */
static inline size_t lowest_bit(size_t word, uint64_t bits) {
    return 64 * word + (size_t)__builtin_ctzll(bits);
}

/* Stores the numbers of the bits that are set, and returns how many there are. */
static inline size_t bits_list(const uint64_t *words, size_t word_count, uint32_t *list) {
    size_t count = 0;
    for (size_t word = 0; word < word_count; word++) {
        for (uint64_t bits = words[word]; bits; bits &= bits - 1) {
            list[count++] = (uint32_t)lowest_bit(word, bits);
        }
    }
    return count;
}

#endif
