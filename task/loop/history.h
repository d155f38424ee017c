/* What is remembered of earlier loops, by their segment and their rough length.
 *
 * A loop that has been short gets few pieces, since each piece costs time and there is little to
 * balance. A long loop remembers which worker stole each of its pieces. If the last two thefts
 * of a piece were by one worker, the piece is sent there, until it is stolen again. A single
 * theft may be chance, and if each counted, the pieces would end up scattered over the workers.
 *
 * Relaxed throughout: these are hints, and any values that they could have are safe. */
#ifndef GEARS_TASK_LOOP_HISTORY_H
#define GEARS_TASK_LOOP_HISTORY_H

#include "task/worker.h"

enum {
    MOST_PIECES_PER_WORKER = 16,
    /* A halving may give nearly twice as many nodes as were asked for. */
    HOMES_PER_WORKER = 2 * MOST_PIECES_PER_WORKER
};

/* 1 more than the index of the worker that last stole a piece, or 0; with STOLEN_TWICE. */
typedef _Atomic uint16_t piece_home;

enum {
    STOLEN_TWICE = 1 << 15
};

_Static_assert((int)GEARS_MAX_WORKERS < STOLEN_TWICE, "a home has room for any worker");

struct loop_history {
    _Atomic uint64_t key;
    atomic_uint shortness; /* the recent short loops; each few of them halve the pieces */
    piece_home homes[];
};

/* Returns NULL if there is no memory. The result is for free(). */
loop_history *gears_loop_histories_make(size_t worker_count);

/* The history of such loops. It may take the place of another's. */
loop_history *gears_loop_history(gears_runtime *runtime, const gears_code *code, size_t length);

/* From 1 to MOST_PIECES_PER_WORKER. */
size_t gears_loop_pieces_per_worker(loop_history *history);

void gears_loop_note_time(loop_history *history, int64_t elapsed_ns);

/* The frame of the parent of a task with TASK_HAS_PIECE_HOME starts with a pointer to the homes,
 * and the task's sequence number is its place among them. */
static inline void loop_note_theft(const worker *thief, const task_record *task) {
    if (task->flags & TASK_HAS_PIECE_HOME) {
        piece_home *homes = *(piece_home **)(void *)task_of_scope(task->parent)->frame;
        size_t number = thief->index + 1;
        bool is_again =
            atomic_load_explicit(&homes[task->sequence], memory_order_relaxed) == number;
        atomic_store_explicit(&homes[task->sequence],
                              (uint16_t)(number | (is_again ? STOLEN_TWICE : 0)),
                              memory_order_relaxed);
    }
}

/* The worker that a piece is to be sent to, or NULL. */
static inline worker *loop_home(gears_runtime *runtime, piece_home *home) {
    size_t noted = atomic_load_explicit(home, memory_order_relaxed);
    return noted & STOLEN_TWICE ? &runtime->workers[noted - STOLEN_TWICE - 1] : NULL;
}

#endif
