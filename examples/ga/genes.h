/* What the C and the CUDA sources agree on. A population is a matrix with a row for each
 * individual and no gaps between rows. */
#ifndef EXAMPLES_GA_GENES_H
#define EXAMPLES_GA_GENES_H

#include "common/either.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    GENE_VALUES = 10, /* in evolution, a gene is from 0 to 9 */
    MAX_GENES = 20,   /* and 9^20 would not fit in a score */
    BLOCK_THREADS = 256
};

typedef struct {
    int64_t score;
    int32_t genes[MAX_GENES];
} individual;

/* ---- The power sum of any 64-bit genes, or the knowledge that it does not fit. */

/* Any other overflow is the number, from 1, of the first gene whose power does not fit. */
enum {
    NO_OVERFLOW = 0,
    SUM_OVERFLOWS = -1
};

ON_EITHER bool exact_power(int64_t base, size_t exponent, int64_t *power) {
    bool is_negative = base < 0 && exponent % 2 == 1;
    uint64_t factor = base < 0 ? 0 - (uint64_t)base : (uint64_t)base;
    uint64_t magnitude = factor == 0 && exponent > 0 ? 0 : 1;
    if (factor > 1) {
        uint64_t most = ((uint64_t)INT64_MAX + (is_negative ? 1 : 0)) / factor;
        for (size_t left = exponent; left > 0; left--) {
            if (magnitude > most) {
                return false;
            }
            magnitude *= factor;
        }
    }
    *power = (int64_t)(is_negative ? 0 - magnitude : magnitude);
    return true;
}

/* Returns the overflow. A partial sum may wrap, as long as a later one wraps back. */
ON_EITHER int32_t exact_power_sum(const int64_t *genes, size_t genes_each, int64_t *score) {
    int64_t sum = 0;
    int64_t wraps = 0;
    *score = 0;
    for (size_t place = 0; place < genes_each; place++) {
        int64_t power = 0;
        if (!exact_power(genes[place], genes_each - 1 - place, &power)) {
            return (int32_t)place + 1;
        }
        int64_t next = (int64_t)((uint64_t)sum + (uint64_t)power);
        wraps += (power > 0 && next < sum) - (power < 0 && next > sum);
        sum = next;
    }
    *score = sum;
    return wraps == 0 ? NO_OVERFLOW : SUM_OVERFLOWS;
}

#endif
