#include "cpu/trees.h"

#include "cpu/bodies.h"

static uint64_t queens_solutions;

skynet_node skynet_root(const bench_job *job) {
    skynet_node root = {0, 1};
    for (uint64_t level = 0; level < job->size; level++) {
        root.leaves *= SKYNET_FANOUT;
    }
    return root;
}

void skynet_create(bench_job *job) {
    job->tasks = (skynet_root(job).leaves * SKYNET_FANOUT - 1) / (SKYNET_FANOUT - 1);
}

void skynet_expect(const bench_job *job) {
    uint64_t leaves = skynet_root(job).leaves;
    tally(leaves / 2 * (leaves - 1));
}

bool queens_place(const queens_board *board, size_t column, queens_board *child) {
    for (size_t row = 0; row < board->placed; row++) {
        size_t other = board->columns[row];
        size_t distance = board->placed - row;
        if (other == column || other + distance == column || other == column + distance) {
            return false;
        }
    }
    *child = *board;
    child->columns[child->placed++] = (uint8_t)column;
    return true;
}

queens_board queens_root(const bench_job *job) {
    return (queens_board){.size = (uint8_t)job->size};
}

/* Returns the number of nodes, and counts the solutions. It searches with masks of the free columns
 * and the attacked diagonals, so the check does not rest on queens_place. */
static uint64_t count_placements(uint32_t columns, uint32_t rising, uint32_t falling) {
    uint64_t nodes = 1;
    queens_solutions += columns == 0;
    for (uint32_t safe = columns & ~(rising | falling); safe; safe &= safe - 1) {
        uint32_t queen = safe & -safe;
        nodes += count_placements(columns ^ queen, (rising | queen) << 1, (falling | queen) >> 1);
    }
    return nodes;
}

void queens_create(bench_job *job) {
    job->tasks = count_placements((UINT32_C(1) << job->size) - 1, 0, 0);
}

void queens_expect(const bench_job *job) {
    (void)job;
    tally(queens_solutions);
}
