/* The table of loops' histories. See history.h. */
#include "task/loop/history.h"

#include <stdlib.h>

enum {
    HISTORIES = 31,
    LEAST_PIECE_NS = 24000,
    /* So many short loops in a row halve the pieces. One long loop brings them all back. */
    LOOPS_PER_HALVING = 4
};

static size_t history_size(size_t worker_count) {
    return sizeof(loop_history) + worker_count * HOMES_PER_WORKER * sizeof(piece_home);
}

loop_history *gears_loop_histories_make(size_t worker_count) {
    return calloc(HISTORIES, history_size(worker_count));
}

static void start_afresh(loop_history *history, uint64_t key, size_t worker_count) {
    atomic_store_explicit(&history->key, key, memory_order_relaxed);
    atomic_store_explicit(&history->shortness, 0, memory_order_relaxed);
    for (size_t index = 0; index < worker_count * HOMES_PER_WORKER; index++) {
        atomic_store_explicit(&history->homes[index], 0, memory_order_relaxed);
    }
}

/* Lengths count as alike if their highest bits are the same one. */
loop_history *gears_loop_history(gears_runtime *runtime, const gears_code *code, size_t length) {
    uint64_t key = (uint64_t)code_id(code) << 8 | (uint64_t)__builtin_clzll(length);
    size_t offset = key % HISTORIES * history_size(runtime->worker_count);
    loop_history *history = (void *)((char *)runtime->sched.loop_histories + offset);
    if (atomic_load_explicit(&history->key, memory_order_relaxed) != key) {
        start_afresh(history, key, runtime->worker_count);
    }
    return history;
}

size_t gears_loop_pieces_per_worker(loop_history *history) {
    unsigned shortness = atomic_load_explicit(&history->shortness, memory_order_relaxed);
    return (size_t)MOST_PIECES_PER_WORKER >> (shortness / LOOPS_PER_HALVING);
}

/* It stores only a change, so that workers which run such loops at once share the cache line. */
void gears_loop_note_time(loop_history *history, int64_t elapsed_ns) {
    unsigned fitting = 0;
    for (int64_t pieces = MOST_PIECES_PER_WORKER;
         pieces > 1 && elapsed_ns < pieces * LEAST_PIECE_NS; pieces /= 2) {
        fitting += LOOPS_PER_HALVING;
    }
    unsigned shortness = atomic_load_explicit(&history->shortness, memory_order_relaxed);
    if (shortness != fitting) {
        atomic_store_explicit(&history->shortness, (unsigned)lesser(shortness + 1, fitting),
                              memory_order_relaxed);
    }
}
