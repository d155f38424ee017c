/* Fast hashes, for tables and for noticing that bytes have changed. They are no defence against an
 * adversary. */
#ifndef GEARS_BASE_HASH_H
#define GEARS_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Fibonacci hashing, for the index of a table. It is one multiplication, so use only the high bits.
 */
static inline uint64_t hash_fibonacci(uint64_t key) {
    return key * UINT64_C(0x9e3779b97f4a7c15);
}

/* The finaliser of Steele, Lea and Flood's SplitMix64. No two inputs give the same result. */
static inline uint64_t hash_mix(uint64_t bits) {
    bits += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

static inline uint64_t hash_pair(uint64_t first, uint64_t second) {
    return hash_mix(hash_mix(first) ^ second);
}

/* Goes on from `hash`. A change within one word of 8 bytes always changes the result. */
uint64_t gears_hash_bytes(uint64_t hash, const void *bytes, size_t size);

static inline uint64_t hash_text(const char *text) {
    return gears_hash_bytes(0, text, strlen(text));
}

#endif
