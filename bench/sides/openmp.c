/* The workloads on OpenMP, for libgomp and for LLVM's libomp. The loops and the grids are `omp
 * for`, and the rest are tasks, whose order is inferred from depend clauses. One thread of the team
 * makes the tasks, and the region's end waits for them. */
#include "cpu/bodies.h"
#include "cpu/grid.h"
#include "cpu/loops.h"
#include "cpu/programs.h"
#include "cpu/side.h"
#include "cpu/tiles.h"
#include "cpu/trees.h"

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

static uint64_t fib_call(uint64_t n) {
    if (n < 2) {
        return n;
    }
    uint64_t a = 0;
#pragma omp task shared(a)
    a = fib_call(n - 1);
    uint64_t b = fib_call(n - 2);
#pragma omp taskwait
    return a + b;
}

static void run_fib_call(const bench_job *job) {
#pragma omp parallel
#pragma omp single
    tally(fib_call(job->size));
}

static uint64_t skynet(skynet_node node) {
    if (node.leaves == 1) {
        return node.first;
    }
    uint64_t results[SKYNET_FANOUT];
    for (size_t index = 0; index < SKYNET_FANOUT; index++) {
#pragma omp task shared(results)
        results[index] = skynet(skynet_child(node, index));
    }
#pragma omp taskwait
    return sum_of(results, SKYNET_FANOUT);
}

static void run_skynet(const bench_job *job) {
#pragma omp parallel
#pragma omp single
    tally(skynet(skynet_root(job)));
}

static uint64_t queens(queens_board board) {
    if (board.placed == board.size) {
        return 1;
    }
    uint64_t results[MOST_QUEENS];
    size_t count = 0;
    for (size_t column = 0; column < board.size; column++) {
        queens_board child;
        if (queens_place(&board, column, &child)) {
            uint64_t *out = &results[count++];
#pragma omp task
            *out = queens(child);
        }
    }
#pragma omp taskwait
    return sum_of(results, count);
}

static void run_queens(const bench_job *job) {
#pragma omp parallel
#pragma omp single
    tally(queens(queens_root(job)));
}

/* A static schedule gives each thread one block of indices. The loop is over those blocks, so that
 * a thread calls the shared body once, and not for each element. */
static void run_triad(const bench_job *job) {
    size_t blocks = job->workers;
    size_t size = job->size;
    for (uint64_t round = 0; round < job->tasks; round++) {
#pragma omp parallel for schedule(static)
        for (size_t block = 0; block < blocks; block++) {
            triad_body(round, block * size / blocks, (block + 1) * size / blocks);
        }
    }
}

static void run_triangle(const bench_job *job) {
    for (uint64_t round = 0; round < job->tasks; round++) {
#pragma omp parallel for schedule(dynamic)
        for (size_t index = 0; index < job->size; index++) {
            triangle_body(round, index, index + 1);
        }
    }
}

/* The barrier that ends each `omp for` orders the steps. */
static void run_grid(const bench_job *job) {
    (void)job;
#pragma omp parallel
    for (uint64_t step = 0; step < grid.steps; step++) {
#pragma omp for schedule(static)
        for (size_t column = 0; column < grid.width; column++) {
            grid_body(step, column);
        }
    }
}

static void run_alone(uint64_t index) {
#pragma omp parallel
#pragma omp single nowait
#pragma omp task
    independent_body(index);
}

static void run_trickle(const bench_job *job) {
    trickle(job->tasks, run_alone);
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

/* ---- The twins of the examples. */

static void run_cg(const bench_job *job) {
    size_t bands = job->workers;
    sparse_matrix a = cg.matrix;
    cg_vectors v = cg.vectors;
    double rr = cg.progress.rr;
    double beta = 0;
    while (cg_goes_on(&cg.progress, rr)) {
#pragma omp parallel for schedule(static) firstprivate(v, beta)
        for (size_t i = 0; i < a.rows; i++) {
            v.p[i] = v.r[i] + beta * v.p[i];
        }
        double pq = 0;
#pragma omp parallel for schedule(static) firstprivate(a, v) reduction(+ : pq)
        for (size_t band = 0; band < bands; band++) {
            gears_range rows = {.begin = band * a.rows / bands, .end = (band + 1) * a.rows / bands};
            pq += multiply_rows(a, v.p, v.q, rows);
        }
        double alpha = rr / pq;
        rr = 0;
#pragma omp parallel for schedule(static) firstprivate(v, alpha) reduction(+ : rr)
        for (size_t i = 0; i < a.rows; i++) {
            v.x[i] += alpha * v.p[i];
            v.r[i] -= alpha * v.q[i];
            rr += v.r[i] * v.r[i];
        }
        beta = rr / cg.progress.rr;
    }
}

/* A cell's partners lie in a box of 3 by 3 by 2. So the cells of one of 18 colours share none. */
static void run_nbody(const bench_job *job) {
    size_t across = job->size;
    double energy = 0;
    uint64_t contacts = 0;
#pragma omp parallel reduction(+ : energy, contacts)
    for (size_t colour = 0; colour < 18; colour++) {
#pragma omp for collapse(3) schedule(dynamic)
        for (size_t z = colour / 9; z < across; z += 2) {
            for (size_t y = colour / 3 % 3; y < across; y += 3) {
                for (size_t x = colour % 3; x < across; x += 3) {
                    totals own = {0};
                    cells_interact_with_partners(&nbody.cells, (z * across + y) * across + x, &own);
                    energy += own.energy;
                    contacts += own.contacts;
                }
            }
        }
    }
    nbody.sum = (totals){energy, contacts};
}

static void run_heat(const bench_job *job) {
    size_t bands = job->workers;
#pragma omp parallel
    for (uint64_t step = 0; step < job->tasks; step++) {
#pragma omp for schedule(static)
        for (size_t band = 0; band < bands; band++) {
            heat_step_rows(job->size, step, band * job->size / bands,
                           (band + 1) * job->size / bands);
        }
    }
}

static const bench_method methods[] = {{"fib", .run = run_fib},
                                       {"fib-call", .run = run_fib_call},
                                       {"skynet", .run = run_skynet},
                                       {"queens", .run = run_queens},
                                       {"loop", .run = run_triad},
                                       {"triangle", .run = run_triangle},
                                       {"grid", .run = run_grid},
                                       {"trickle", .run = run_trickle},
                                       {"independent", .run = run_independent},
                                       {"chain", .run = run_chain},
                                       {"stencil", .run = run_stencil},
                                       {"search", .run = run_search},
                                       {"cholesky", .run = run_cholesky},
                                       {"cg", .run = run_cg},
                                       {"nbody", .run = run_nbody},
                                       {"heat", .run = run_heat},
                                       {0}};

const bench_side side = {PROGRAM, start, .methods = methods};
