/* The serial twin: the same bodies with no runtime. */
#include "cpu/bodies.h"
#include "cpu/grid.h"
#include "cpu/loops.h"
#include "cpu/plain.h"
#include "cpu/programs.h"
#include "cpu/tiles.h"
#include "cpu/trees.h"
#include "twice/body.h"

/* The volatile results keep the compiler from merging calls, so there is one for each task. */
__attribute__((noinline)) static uint64_t fib(uint64_t n) {
    if (n < 2) {
        return n;
    }
    volatile uint64_t a = fib(n - 1);
    volatile uint64_t b = fib(n - 2);
    return a + b;
}

static void run_fib(const bench_job *job) {
    tally(fib(job->size));
}

__attribute__((noinline)) static uint64_t skynet(skynet_node node) {
    if (node.leaves == 1) {
        return node.first;
    }
    uint64_t results[SKYNET_FANOUT];
    for (size_t index = 0; index < SKYNET_FANOUT; index++) {
        results[index] = skynet(skynet_child(node, index));
    }
    return sum_of(results, SKYNET_FANOUT);
}

static void run_skynet(const bench_job *job) {
    tally(skynet(skynet_root(job)));
}

static uint64_t queens(queens_board board) {
    if (board.placed == board.size) {
        return 1;
    }
    uint64_t solutions = 0;
    for (size_t column = 0; column < board.size; column++) {
        queens_board child;
        if (queens_place(&board, column, &child)) {
            solutions += queens(child);
        }
    }
    return solutions;
}

static void run_queens(const bench_job *job) {
    tally(queens(queens_root(job)));
}

static void repeat_loop(const bench_job *job, loop_body *body) {
    for (uint64_t round = 0; round < job->tasks; round++) {
        body(round, 0, job->size);
    }
}

static void run_triad(const bench_job *job) {
    repeat_loop(job, triad_body);
}

static void run_triangle(const bench_job *job) {
    repeat_loop(job, triangle_body);
}

static void run_trickle(const bench_job *job) {
    trickle(job->tasks, independent_body);
}

static void run_search(const bench_job *job) {
    plain_search(job->seed, job->search_roots);
}

static void run_twice(const bench_job *job) {
    twice_vectorised(job->values, job->size);
}

static void run_cholesky(const bench_job *job) {
    for (size_t index = 0; index < job->tasks; index++) {
        tile_body(&cholesky.tasks[index]);
    }
}

/* Volatile, so that each hop is a load and an indirect jump. */
static void (*volatile hops[HOP_CYCLE])(hop_frame *frame);

#define HOP(place)                                                                                 \
    static void hop_##place(hop_frame *frame) {                                                    \
        if (hop_body(frame, place)) {                                                              \
            hops[((place) + 1) % HOP_CYCLE](frame);                                                \
        }                                                                                          \
    }

HOP(0)
HOP(1)
HOP(2)
HOP(3)
HOP(4)
HOP(5)
HOP(6)
HOP(7)

static void (*volatile hops[HOP_CYCLE])(hop_frame *frame) = {hop_0, hop_1, hop_2, hop_3,
                                                             hop_4, hop_5, hop_6, hop_7};

static void run_hops(const bench_job *job) {
    hops[0](&(hop_frame){.left = job->tasks});
}

static void run_cg(const bench_job *job) {
    (void)job;
    cg_serially(&cg.matrix, &cg.vectors, &cg.progress);
}

static void run_nbody(const bench_job *job) {
    (void)job;
    nbody.sum = cells_interact_serially(&nbody.cells);
}

static void run_heat(const bench_job *job) {
    for (uint64_t step = 0; step < job->tasks; step++) {
        heat_step_rows(job->size, step, 0, job->size);
    }
}

static const bench_method methods[] = {{"fib", .run = run_fib},
                                       {"fib-call", .run = run_fib},
                                       {"skynet", .run = run_skynet},
                                       {"queens", .run = run_queens},
                                       {"loop", .run = run_triad},
                                       {"triangle", .run = run_triangle},
                                       {"grid", .run = grid_run_plain},
                                       {"trickle", .run = run_trickle},
                                       {"independent", .run = plain_independent},
                                       {"chain", .run = plain_chain},
                                       {"chain-again", .run = plain_chain},
                                       {"stencil", .run = plain_stencil},
                                       {"stencil-again", .run = plain_stencil},
                                       {"readers", .run = plain_readers},
                                       {"twice", .run = run_twice},
                                       {"search", .run = run_search},
                                       {"cholesky", .run = run_cholesky},
                                       {"cg", .run = run_cg},
                                       {"nbody", .run = run_nbody},
                                       {"heat", .run = run_heat},
                                       {"hop", .run = run_hops},
                                       {0}};

const bench_side side = {"gears-bench-serial", .methods = methods};
