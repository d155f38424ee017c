/* Hashing a range of bytes. See hash.h. */
#include "base/hash.h"

#include "base/compiler.h"

/* Separate chains, so that the multiplications overlap. */
enum {
    CHAINS = 4
};

static uint64_t fold_block(uint64_t chain, const char *bytes) {
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    chain = (chain ^ word) * UINT64_C(0xbf58476d1ce4e5b9);
    chain ^= chain >> 29;
    return chain * UINT64_C(0x94d049bb133111eb);
}

uint64_t gears_hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    const char *next = bytes;
    uint64_t chains[CHAINS] = {1, 2, 3, 4};
    size_t left = size;
    for (; left >= sizeof chains; left -= sizeof chains) {
        for (size_t index = 0; index < CHAINS; index++) {
            chains[index] = fold_block(chains[index], next);
            next += sizeof *chains;
        }
    }
    for (size_t index = 0; left < size && index < CHAINS; index++) {
        hash = hash_mix(hash ^ chains[index]);
    }
    while (left > 0) {
        uint64_t word = 0;
        size_t length = lesser(left, sizeof word);
        memcpy(&word, next, length);
        hash = hash_mix(hash ^ word);
        next += length;
        left -= length;
    }
    return hash;
}
