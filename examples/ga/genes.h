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

#endif
