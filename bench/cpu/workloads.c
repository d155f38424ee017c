#include "cpu/workloads.h"

#include "cpu/bodies.h"
#include "cpu/grid.h"
#include "cpu/loops.h"
#include "cpu/plain.h"
#include "cpu/programs.h"
#include "cpu/tiles.h"
#include "cpu/trees.h"
#include "measure.h"

#include <pthread.h>

enum {
    MILLION = 1000000,
    STENCIL_TASKS = STENCIL_WIDTH * 10000,
    RING_TASKS = 6400,
    RING_TILE_BYTES = 256 << 10
};

static uint64_t fibonacci(uint64_t n) {
    uint64_t last_two[2] = {0, 1};
    for (uint64_t index = 2; index <= n; index++) {
        last_two[index % 2] = last_two[0] + last_two[1];
    }
    return last_two[n % 2];
}

static void count_calls(bench_job *job) {
    job->tasks = 2 * fibonacci(job->size + 1) - 1;
}

static void expect_fib(const bench_job *job) {
    tally(fibonacci(job->size));
}

/* The root gets children until the tree is large enough. */
static void count_nodes(bench_job *job) {
    uint64_t nodes = 0;
    while (nodes < job->tasks) {
        nodes += plain_search(job->seed + job->search_roots++, 1);
    }
    job->tasks = nodes;
}

static void expect_nodes(const bench_job *job) {
    tally(job->tasks);
}

static void expect_stencil(const bench_job *job) {
    fold_stencil_body();
    plain_stencil(job);
}

static void create_values(bench_job *job) {
    if (job->tasks > job->size) {
        program_fail(EXIT_BAD_INPUT, "--tasks is more than --size");
    }
    job->values = allocate_zeros(job->size, sizeof(uint32_t));
    fill_values(job->values, job->size);
}

/* The values tell how often they were doubled, and to read them takes longer than a run. */
static bool check_values(const bench_job *job, unsigned runs_done, bool is_last) {
    return !is_last || values_are_doubled(job->values, job->size, runs_done);
}

static void create_matrix(bench_job *job) {
    cholesky_create(job->size, job->seed);
    job->tasks = cholesky.task_count;
}

static bool check_factor(const bench_job *job, unsigned runs_done, bool is_last) {
    (void)job;
    (void)runs_done;
    (void)is_last;
    return cholesky_check();
}

static void expect_hops(const bench_job *job) {
    tally((job->tasks - 1) % HOP_CYCLE + 1);
}

static void expect_entries(const bench_job *job) {
    for (uint64_t index = 0; index < job->tasks; index++) {
        tally(map_key(index) * (index + 1));
    }
}

static void expect_found(const bench_job *job) {
    for (uint64_t index = 0; index < job->tasks; index++) {
        tally(map_wanted(index, job->tasks));
    }
}

static void *spin(void *unused) {
    for (;;) {
        __asm__ volatile("");
    }
    return unused;
}

static void keep_a_core_busy(bench_job *job) {
    (void)job;
    pthread_t spinner;
    if (pthread_create(&spinner, NULL, spin, NULL) != 0) {
        program_fail(EXIT_RUN_FAILED, "cannot start the thread that keeps a core busy");
    }
}

static void create_busy_triad(bench_job *job) {
    triad_create(job);
    keep_a_core_busy(job);
}

static bool check_triad(const bench_job *job, unsigned runs_done, bool is_last) {
    (void)runs_done;
    (void)is_last;
    return triad_check(job);
}

static void create_ring(bench_job *job) {
    job->tiles = job->tiles ? job->tiles : job->workers;
    grid_create(job, GRID_NEIGHBOURS_3, job->tiles);
}

static void create_busy_ring(bench_job *job) {
    create_ring(job);
    keep_a_core_busy(job);
}

static void create_neighbours_3(bench_job *job) {
    grid_create(job, GRID_NEIGHBOURS_3, STENCIL_WIDTH);
}

static void create_butterfly(bench_job *job) {
    grid_create(job, GRID_BUTTERFLY, STENCIL_WIDTH);
}

static void create_neighbours_5(bench_job *job) {
    grid_create(job, GRID_NEIGHBOURS_5, STENCIL_WIDTH);
}

static void create_spread_5(bench_job *job) {
    grid_create(job, GRID_SPREAD_5, STENCIL_WIDTH);
}

static bool check_grid(const bench_job *job, unsigned runs_done, bool is_last) {
    (void)job;
    (void)runs_done;
    (void)is_last;
    return grid_check();
}

/* The members that the workloads of a family have in common. */
#define TRIAD .most_size = UINT32_MAX, .check = check_triad
#define GRID .expect = grid_expect, .check = check_grid
#define RING                                                                                       \
    .tasks = RING_TASKS, .size = RING_TILE_BYTES, .most_size = UINT32_MAX, .takes_tiles = true, GRID
#define PATTERN .tasks = STENCIL_TASKS, .takes_body = true, GRID

const bench_workload workloads[] = {
    {"fib", "Fibonacci number --size, with a task for every call", .size = 30, .most_size = 50,
     .create = count_calls, .expect = expect_fib},
    {"fib-call", "the same, with one child spawned and the other called", .size = 30,
     .most_size = 50, .create = count_calls, .expect = expect_fib},
    {"skynet", "summing 10^--size leaves, with 10 children a node", .size = 7, .most_size = 9,
     .create = skynet_create, .expect = skynet_expect},
    {"queens", "placing --size queens, with a task for every placement", .size = 13,
     .most_size = MOST_QUEENS, .create = queens_create, .expect = queens_expect},
    {"loop", "--tasks rounds of a parallel triad on --size doubles", .tasks = 2000, .size = 1 << 14,
     .create = triad_create, TRIAD},
    {"loop-waiter-runs", "the same, and the waiting thread may run tasks", .tasks = 2000,
     .size = 1 << 14, .create = triad_create, TRIAD},
    {"loop-busy", "loop, beside a thread that spins", "loop", .tasks = 200, .size = 1 << 18,
     .create = create_busy_triad, TRIAD},
    {"triangle", "--tasks rounds of a loop in which index i costs i", .tasks = 5, .size = 4096,
     .most_size = 1 << 20, .expect = triangle_expect},
    {"ring", "a 3-point ring of tasks that sweep tiles of --size bytes", "grid",
     .create = create_ring, RING},
    {"ring-again", "later runs of a ring that was built once", "grid-again", .create = create_ring,
     RING},
    {"ring-busy", "ring, beside a thread that spins", "grid", .create = create_busy_ring, RING},
    {"neighbours-3", "16 columns of tasks that read the 3 nearest", "grid",
     .create = create_neighbours_3, PATTERN},
    {"neighbours-3-again", "later runs of the same, built once", "grid-again",
     .create = create_neighbours_3, PATTERN},
    {"butterfly", "16 columns of tasks that read 2, as in an FFT", "grid",
     .create = create_butterfly, PATTERN},
    {"butterfly-again", "later runs of the same, built once", "grid-again",
     .create = create_butterfly, PATTERN},
    {"neighbours-5", "16 columns of tasks that read the 5 nearest", "grid",
     .create = create_neighbours_5, PATTERN},
    {"neighbours-5-again", "later runs of the same, built once", "grid-again",
     .create = create_neighbours_5, PATTERN},
    {"spread-5", "16 columns of tasks that read 5 that are far apart", "grid",
     .create = create_spread_5, PATTERN},
    {"spread-5-again", "later runs of the same, built once", "grid-again",
     .create = create_spread_5, PATTERN},
    {"trickle", "CPU time for an empty task each millisecond", .tasks = 300,
     .expect = plain_independent},
    {"independent", "tasks that share nothing, from one thread", .tasks = MILLION,
     .expect = plain_independent},
    {"chain", "updates of one cell, built and run", .tasks = MILLION, .expect = plain_chain},
    {"chain-held", "the same behind a task of a second, for its memory", .tasks = MILLION,
     .expect = plain_chain},
    {"chain-again", "later runs of a chain that was built once", .tasks = MILLION,
     .expect = plain_chain},
    {"stencil", "a 3-point stencil on 16 cells, built and run", .tasks = STENCIL_TASKS,
     .takes_body = true, .expect = expect_stencil},
    {"stencil-again", "later runs of a stencil that was built once", .tasks = STENCIL_TASKS,
     .takes_body = true, .expect = expect_stencil},
    {"readers", "--size readers of one cell between writers", .tasks = MILLION, .size = 100000,
     .most_size = UINT32_MAX, .expect = plain_readers},
    {"idle", "CPU time in the 300 ms after a burst of tasks", "independent", .tasks = 10000,
     .measures_idling = true, .expect = plain_independent},
    {"twice", "doubling --size int32", .tasks = 2048, .size = 1 << 27, .most_size = UINT32_MAX,
     .create = create_values, .check = check_values},
    {"search", "an unbalanced tree of --tasks nodes or more", .tasks = 500000,
     .create = count_nodes, .expect = expect_nodes},
    {"cholesky", "factoring --size rows in tiles of 128", .size = 3072, .most_size = 1 << 16,
     .create = create_matrix, .check = check_factor},
    {"cg", "conjugate gradients on --size^3 points", .size = 48, .most_size = 1024,
     .create = cg_create, .check = cg_check},
    {"nbody", "pair forces and their energy in --size^3 cells", .size = 16, .most_size = 256,
     .create = nbody_create, .check = nbody_check},
    {"heat", "--tasks steps of a stencil on --size^2 points", .tasks = 512, .size = 1024,
     .most_size = 1 << 16, .create = heat_create, .check = heat_check},
    {"hop", "hops round a cycle of 8 segments", .tasks = 20000000, .needs_no_workers = true,
     .expect = expect_hops},
    {"map-insert", "inserting random keys into an ordered map", .tasks = MILLION,
     .needs_no_workers = true, .expect = expect_entries},
    {"map-snapshot", "the same, with a snapshot held over each insert", .tasks = MILLION,
     .needs_no_workers = true, .expect = expect_entries},
    {"map-lookup", "looking those keys up", .tasks = MILLION, .needs_no_workers = true,
     .expect = expect_found},
    {"queue", "items from one producer to one consumer", .tasks = MILLION, .needs_no_workers = true,
     .expect = plain_chain},
    {"queue-busy", "the same, beside a thread that spins", "queue", .tasks = MILLION,
     .needs_no_workers = true, .create = keep_a_core_busy, .expect = plain_chain},
    {0}};
