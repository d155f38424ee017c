/* What the tasks do. It is compiled once, so that no side can inline what another has to call. */
#ifndef BENCH_CPU_BODIES_H
#define BENCH_CPU_BODIES_H

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Where results go: into the cells, or into a sum. */

typedef struct {
    alignas(64) uint64_t value;
} cell;

enum {
    STENCIL_WIDTH = 16,
    CELL_COUNT = 2 * STENCIL_WIDTH
};

extern cell cells[CELL_COUNT];

/* Each thread has its own part of the sum, so tasks share no cache line through it. */
void tally(uint64_t amount);

/* Returns a digest of the cells and the sum, and resets them. No task may be running. */
uint64_t take_outcome(void);

/* ---- Independent tasks, the chain, and readers of the chain's cell. */

void independent_body(uint64_t index);
void chain_body(cell *link, uint64_t index);
void reader_body(const cell *link, uint64_t index);

/* Calls `run_one` for each index below `count`, one each millisecond, and sleeps in between. */
void trickle(uint64_t count, void (*run_one)(uint64_t index));

/* ---- The stencil: a ring of cells, whose steps write the two halves of `cells` in turn. */

typedef struct {
    size_t out;
    size_t left;
    size_t middle;
    size_t right;
} stencil_cells;

static inline stencil_cells stencil_cells_of(uint64_t task) {
    size_t out = task % CELL_COUNT;
    size_t other_half = out < STENCIL_WIDTH ? STENCIL_WIDTH : 0;
    stencil_cells used = {out, other_half + (task + STENCIL_WIDTH - 1) % STENCIL_WIDTH,
                          other_half + task % STENCIL_WIDTH,
                          other_half + (task + 1) % STENCIL_WIDTH};
    return used;
}

/* What the stencil's body computes from the sum of its inputs. */
uint64_t stencil_result(uint64_t sum);

void stencil_body(cell *out, const cell *left, const cell *middle, const cell *right);

/* The same, for a side that does not pass data to its tasks. */
static inline void stencil_task(uint64_t task) {
    stencil_cells used = stencil_cells_of(task);
    stencil_body(&cells[used.out], &cells[used.left], &cells[used.middle], &cells[used.right]);
}

/* Adds `steps` multiplications, each of which needs the last, to the stencil's body. */
void lengthen_stencil_body(uint64_t steps);

/* Gives the body the same results in one step, so that a long one is quick to check. */
void fold_stencil_body(void);

/* Takes as long as so many steps of the stencil's body. */
void spend_steps(uint64_t steps);

/* How many steps take that long on this machine. */
uint64_t steps_lasting(uint64_t nanoseconds);

/* ---- The tree search: the binomial tree of Olivier and others' UTS benchmark, with a cheaper hash
 * than its SHA-1. A node has eight children or none, and nothing tells the size of its subtree. */

typedef struct {
    uint64_t first; /* the others are the numbers that follow */
    uint64_t count;
} search_children;

/* Counts the node in the sum. */
search_children search_body(uint64_t node);

/* ---- The cycle of hops. A call would cost as much as the hop, so both sides inline this. */

enum {
    HOP_CYCLE = 8
};

typedef struct {
    uint64_t left;
} hop_frame;

/* Returns whether to go on. It only notes where the hops end: more would hide their cost. */
static inline bool hop_body(hop_frame *frame, uint64_t place) {
    if (--frame->left == 0) {
        tally(place + 1);
        return false;
    }
    return true;
}

/* ---- The map, which binds map_key(index) to the index, and the queue, which carries indices. */

uint64_t map_key(uint64_t index);

/* Which of `count` entries to look up. In the order of insertion they would be adjacent. */
uint64_t map_wanted(uint64_t index, uint64_t count);

/* Adds key * (value + 1) to the sum, unless the key is below the last one. */
void map_note(uint64_t key, uint64_t value);

static inline void *as_pointer(uint64_t number) {
    return (void *)(uintptr_t)number; /* NOLINT(performance-no-int-to-ptr): it is never followed */
}

/* A thread puts `count` items, while this one polls for them and gives them to chain_body. */
void pass_items(uint64_t count, void (*put)(void *item), bool (*get)(void **item));

#ifdef __cplusplus
}
#endif

#endif
