/* The workloads as OpenMP tasks, for libgomp and for LLVM's libomp. Order is inferred from depend
 * clauses. One thread of the team makes the tasks, and the region's end waits for them. */
#include "cpu/bodies.h"
#include "cpu/side.h"
#include "cpu/tiles.h"

#include <omp.h>

static void start(size_t workers) {
    omp_set_num_threads((int)workers);
}

static uint64_t fib(uint64_t n) {
    if (n < 2) {
        return n;
    }
    uint64_t a = 0;
    uint64_t b = 0;
#pragma omp task shared(a)
    a = fib(n - 1);
#pragma omp task shared(b)
    b = fib(n - 2);
#pragma omp taskwait
    return a + b;
}

static void run_fib(const bench_job *job) {
#pragma omp parallel
#pragma omp single
    tally(fib(job->size));
}

static void search_below(search_children children) {
    for (uint64_t index = 0; index < children.count; index++) {
#pragma omp task
        search_below(search_body(children.first + index));
    }
    if (children.count > 0) {
#pragma omp taskwait
    }
}

static void run_search(const bench_job *job) {
#pragma omp parallel
#pragma omp single
    search_below((search_children){job->seed, job->search_roots});
}

static void run_independent(const bench_job *job) {
#pragma omp parallel
#pragma omp single
    for (uint64_t index = 0; index < job->tasks; index++) {
#pragma omp task
        independent_body(index);
    }
}

static void run_chain(const bench_job *job) {
#pragma omp parallel
#pragma omp single
    for (uint64_t index = 0; index < job->tasks; index++) {
#pragma omp task depend(inout : cells[0])
        chain_body(&cells[0], index);
    }
}

static void submit_stencil(cell *out, const cell *left, const cell *middle, const cell *right) {
#pragma omp task depend(out : out[0]) depend(in : left[0], middle[0], right[0])
    stencil_body(out, left, middle, right);
}

static void run_stencil(const bench_job *job) {
#pragma omp parallel
#pragma omp single
    for (uint64_t index = 0; index < job->tasks; index++) {
        stencil_cells used = stencil_cells_of(index);
        submit_stencil(&cells[used.out], &cells[used.left], &cells[used.middle],
                       &cells[used.right]);
    }
}

#define TILE(number) cholesky.tiles[task->tiles[number]][0]

/* A tile may be named twice, and then the stronger mode holds. */
static void submit_tile_task(const tile_task *task) {
#pragma omp task depend(inout : TILE(0)) depend(in : TILE(1), TILE(2))
    tile_body(task);
}

static void run_cholesky(const bench_job *job) {
#pragma omp parallel
#pragma omp single
    for (uint64_t index = 0; index < job->tasks; index++) {
        submit_tile_task(&cholesky.tasks[index]);
    }
}

static const bench_method methods[] = {{"fib", .run = run_fib},
                                       {"independent", .run = run_independent},
                                       {"chain", .run = run_chain},
                                       {"stencil", .run = run_stencil},
                                       {"search", .run = run_search},
                                       {"cholesky", .run = run_cholesky},
                                       {0}};

const bench_side side = {PROGRAM, start, .methods = methods};
