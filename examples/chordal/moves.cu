/* The twins of the segments in moves.c. No thread waits for another. */
#include "chordal/rules.h"

typedef unsigned long long atomic_word; /* the type of the 64-bit atomics */
typedef uint32_t row_rule(const chordal_tables *, uint32_t, row_share, uint32_t *);

/* A thread counts its share of a row. That tells how much of the list to claim. */
template <row_rule rule>
static __device__ void apply(const chordal_tables &tables, atomic_word *tallies, uint32_t *list,
                             size_t rows) {
    uint32_t thread = blockIdx.x * MOVE_THREADS + threadIdx.x;
    uint32_t row = thread / ROW_THREADS;
    row_share share = {thread % ROW_THREADS, ROW_THREADS};
    uint32_t count = row < rows ? rule(&tables, row, share, nullptr) : 0;
    if (count > 0) {
        atomic_word first = atomicAdd(&tallies[row], (atomic_word)count);
        if (list) {
            rule(&tables, row, share, list + first);
        }
    }
}

extern "C" __global__ void can_delete(uint32_t *starts, uint32_t *places, uint64_t *bits,
                                      uint64_t *firsts, clique *cliques, step *steps,
                                      atomic_word *tallies, uint32_t *list, size_t rows) {
    apply<find_deletable>({starts, places, bits, firsts, cliques, steps}, tallies, list, rows);
}

extern "C" __global__ void can_add(uint32_t *starts, uint32_t *places, uint64_t *bits,
                                   uint64_t *firsts, clique *cliques, step *steps,
                                   atomic_word *tallies, uint32_t *list, size_t rows) {
    apply<find_addable>({starts, places, bits, firsts, cliques, steps}, tallies, list, rows);
}

extern "C" __global__ void can_move(uint32_t *starts, uint32_t *places, uint64_t *bits,
                                    uint64_t *firsts, clique *cliques, step *steps,
                                    pair_question *pairs, uint32_t *, size_t count) {
    const chordal_tables tables = {starts, places, bits, firsts, cliques, steps};
    size_t index = (size_t)blockIdx.x * MOVE_THREADS + threadIdx.x;
    if (index < count) {
        answer_pair(&tables, &pairs[index]);
    }
}
