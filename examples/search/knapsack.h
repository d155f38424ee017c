/* The knapsack problem: of some items, pack those of the most value within a weight. */
#ifndef EXAMPLES_SEARCH_KNAPSACK_H
#define EXAMPLES_SEARCH_KNAPSACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_ITEMS = 64
};

/* The items are in falling order of value for weight. */
typedef struct {
    size_t count;
    int64_t capacity;
    int64_t weights[MAX_ITEMS];
    int64_t values[MAX_ITEMS];
} knapsack;

typedef struct {
    uint64_t items; /* a bit for each */
    int64_t weight;
    int64_t value;
} packing;

/* Puts the item in, or takes it out. */
static inline packing toggle_item(const knapsack *sack, packing packed, size_t item) {
    uint64_t bit = UINT64_C(1) << item;
    int64_t sign = packed.items & bit ? -1 : 1;
    return (packing){packed.items ^ bit, packed.weight + sign * sack->weights[item],
                     packed.value + sign * sack->values[item]};
}

/* A hard kind: each value is its weight plus a constant. */
knapsack knapsack_generate(size_t count, uint64_t seed);

/* No packing that adds only items from `next` on is worth more than this. */
int64_t knapsack_bound(const knapsack *sack, packing packed, size_t next);

/* Whether the packing is what it says, fits, and is as good as dynamic programming finds. */
bool knapsack_is_best(const knapsack *sack, packing packed);

#endif
