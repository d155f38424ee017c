#include "cpu/workloads.h"

#include "cpu/bodies.h"
#include "cpu/plain.h"
#include "cpu/tiles.h"
#include "measure.h"

#include <pthread.h>

enum {
    MILLION = 1000000,
    STENCIL_TASKS = STENCIL_WIDTH * 10000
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

const bench_workload workloads[] = {
    {"fib", "Fibonacci number --size, with a task for every call", .size = 30, .most_size = 50,
     .create = count_calls, .expect = expect_fib},
    {"independent", "tasks that share nothing, from one thread", .tasks = MILLION,
     .expect = plain_independent},
    {"chain", "updates of one cell, built and run", .tasks = MILLION, .expect = plain_chain},
    {"chain-held", "the same behind a task of a second, for its memory", .tasks = MILLION,
     .expect = plain_chain},
    {"chain-again", "later runs of a chain that was built once", .tasks = MILLION,
     .expect = plain_chain},
    {"stencil", "a 3-point stencil on 16 cells, built and run", .tasks = STENCIL_TASKS,
     .expect = expect_stencil},
    {"stencil-again", "later runs of a stencil that was built once", .tasks = STENCIL_TASKS,
     .expect = expect_stencil},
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
