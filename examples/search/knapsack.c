#include "search/knapsack.h"

#include "common/program.h"
#include "common/random.h"

#include <stdlib.h>

enum {
    MAX_WEIGHT = 10000
};

static int compare_weights(const void *a, const void *b) {
    return (int)(*(const int64_t *)a - *(const int64_t *)b);
}

knapsack knapsack_generate(size_t count, uint64_t seed) {
    knapsack sack = {.count = count};
    for (size_t item = 0; item < count; item++) {
        sack.weights[item] = 1 + (int64_t)(random_next(&seed) % MAX_WEIGHT);
        sack.capacity += sack.weights[item];
    }
    sack.capacity /= 2;
    qsort(sack.weights, count, sizeof *sack.weights, compare_weights);
    for (size_t item = 0; item < count; item++) {
        sack.values[item] = sack.weights[item] + MAX_WEIGHT / 10;
    }
    return sack;
}

/* Dantzig's: the items are taken in order, and a fraction of the first that does not fit. */
int64_t knapsack_bound(const knapsack *sack, packing packed, size_t next) {
    int64_t room = sack->capacity - packed.weight;
    int64_t value = packed.value;
    for (; next < sack->count && sack->weights[next] <= room; next++) {
        room -= sack->weights[next];
        value += sack->values[next];
    }
    return next < sack->count ? value + room * sack->values[next] / sack->weights[next] : value;
}

static int64_t best_value(const knapsack *sack) {
    int64_t *best = program_allocate((size_t)sack->capacity + 1, sizeof *best);
    for (size_t item = 0; item < sack->count; item++) {
        for (int64_t room = sack->capacity; room >= sack->weights[item]; room--) {
            int64_t with = best[room - sack->weights[item]] + sack->values[item];
            best[room] = with > best[room] ? with : best[room];
        }
    }
    int64_t value = best[sack->capacity];
    free(best);
    return value;
}

bool knapsack_is_best(const knapsack *sack, packing packed) {
    packing counted = {0};
    for (size_t item = 0; item < sack->count; item++) {
        counted = packed.items >> item & 1 ? toggle_item(sack, counted, item) : counted;
    }
    return counted.weight == packed.weight && counted.value == packed.value &&
           packed.weight <= sack->capacity && packed.value == best_value(sack);
}
