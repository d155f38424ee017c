/* Skynet and queens: trees of tasks in which each node sums the results of its children. */
#ifndef BENCH_CPU_TREES_H
#define BENCH_CPU_TREES_H

#include "cpu/side.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    SKYNET_FANOUT = 10,
    MOST_QUEENS = 16
};

static inline uint64_t sum_of(const uint64_t *results, size_t count) {
    uint64_t sum = 0;
    for (size_t index = 0; index < count; index++) {
        sum += results[index];
    }
    return sum;
}

/* The leaves below a node have consecutive numbers. A leaf's result is its number. */
typedef struct {
    uint64_t first;
    uint64_t leaves;
} skynet_node;

static inline skynet_node skynet_child(skynet_node parent, size_t index) {
    uint64_t leaves = parent.leaves / SKYNET_FANOUT;
    skynet_node child = {parent.first + index * leaves, leaves};
    return child;
}

skynet_node skynet_root(const bench_job *job);
void skynet_create(bench_job *job);
void skynet_expect(const bench_job *job);

/* The first `placed` rows have a queen each. A full board's result is 1. */
typedef struct {
    uint8_t size;
    uint8_t placed;
    uint8_t columns[MOST_QUEENS];
} queens_board;

/* Whether a queen may stand in `column` of the next row. If so, `child` gets a copy of the board
 * with that queen. */
bool queens_place(const queens_board *board, size_t column, queens_board *child);

queens_board queens_root(const bench_job *job);
void queens_create(bench_job *job);
void queens_expect(const bench_job *job);

#ifdef __cplusplus
}
#endif

#endif
