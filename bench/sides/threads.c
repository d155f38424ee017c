/* The grids on hand-written threads, as a bound on what a runtime can reach. Each thread is pinned
 * to a core and owns a block of columns. Before a task, it spins on the step counters of the
 * columns that the task depends on. There is no barrier between steps, and no balancing. */
#include "cpu/grid.h"
#include "measure.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    SPINS_BEFORE_YIELD = 4096
};

typedef struct {
    alignas(64) _Atomic uint64_t steps_done;
} counter;

/* The other threads' columns that must have finished the step before. */
typedef struct {
    size_t count;
    size_t columns[2 * GRID_MOST_INPUTS];
} dependency_list;

static size_t thread_count;
static pthread_t *threads;
static pthread_barrier_t run_boundary; /* all threads meet before and after a run */
static bool is_stopping;
static cpu_set_t allowed_cores;
static counter *counters;
static dependency_list *dependencies; /* GRID_PERIOD rows */

static size_t first_column(size_t thread) {
    return (thread * grid.width + thread_count - 1) / thread_count;
}

static size_t owner_of(size_t column) {
    return column * thread_count / grid.width;
}

static dependency_list *dependencies_of(uint64_t step, size_t column) {
    return &dependencies[step % GRID_PERIOD * grid.width + column];
}

static void add_dependency(uint64_t step, size_t column, size_t other) {
    dependency_list *list = dependencies_of(step, column);
    bool is_needed = owner_of(other) != owner_of(column);
    for (size_t index = 0; index < list->count; index++) {
        is_needed &= list->columns[index] != other;
    }
    if (is_needed) {
        list->columns[list->count++] = other;
    }
}

/* A task waits for the writers of its inputs, and for the readers of the cell it overwrites. */
static void list_dependencies(const bench_job *job) {
    (void)job;
    counters = allocate_zeros(grid.width, sizeof *counters);
    dependencies = allocate_zeros(GRID_PERIOD * grid.width, sizeof *dependencies);
    for (uint64_t step = 0; step < GRID_PERIOD; step++) {
        for (size_t reader = 0; reader < grid.width; reader++) {
            const grid_inputs *inputs = grid_inputs_of(step, reader);
            for (size_t index = 0; index < inputs->count; index++) {
                add_dependency(step, reader, inputs->columns[index]);
                add_dependency(step + 1, inputs->columns[index], reader);
            }
        }
    }
}

static void pause_briefly(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

/* The acquire pairs with the release in run_task. The yield is for more threads than cores. */
static void await_steps(counter *other, uint64_t steps) {
    unsigned spins = 0;
    while (atomic_load_explicit(&other->steps_done, memory_order_acquire) < steps) {
        pause_briefly();
        if (++spins % SPINS_BEFORE_YIELD == 0) {
            sched_yield();
        }
    }
}

static void run_task(uint64_t step, size_t column) {
    const dependency_list *list = dependencies_of(step, column);
    for (size_t index = 0; index < list->count; index++) {
        await_steps(&counters[list->columns[index]], step);
    }
    grid_body(step, column);
    /* Release: the task's cell is written, and its inputs are read. */
    atomic_store_explicit(&counters[column].steps_done, step + 1, memory_order_release);
}

static void run_columns(size_t thread) {
    size_t begin = first_column(thread);
    size_t end = first_column(thread + 1);
    for (uint64_t step = 0; step < grid.steps; step++) {
        for (size_t column = begin; column < end; column++) {
            run_task(step, column);
        }
    }
}

static void pin(size_t thread) {
    size_t to_skip = thread % (size_t)CPU_COUNT(&allowed_cores);
    size_t core = 0;
    while (!CPU_ISSET(core, &allowed_cores) || to_skip-- > 0) {
        core++;
    }
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(core, &own);
    if (sched_setaffinity(0, sizeof own, &own) != 0) {
        program_fail(EXIT_RUN_FAILED, "cannot pin a thread to core %zu", core);
    }
}

static void *serve(void *number) {
    size_t thread = (uintptr_t)number;
    pin(thread);
    pthread_barrier_wait(&run_boundary);
    while (!is_stopping) {
        run_columns(thread);
        pthread_barrier_wait(&run_boundary); /* this run is over */
        pthread_barrier_wait(&run_boundary); /* the next begins */
    }
    return NULL;
}

/* The calling thread is thread 0. */
static void start(size_t workers) {
    thread_count = workers;
    threads = allocate_zeros(workers, sizeof *threads);
    if (sched_getaffinity(0, sizeof allowed_cores, &allowed_cores) != 0) {
        program_fail(EXIT_RUN_FAILED, "cannot tell which cores may be used");
    }
    pthread_barrier_init(&run_boundary, NULL, (unsigned)workers);
    for (size_t thread = 1; thread < workers; thread++) {
        if (pthread_create(&threads[thread], NULL, serve, as_pointer(thread)) != 0) {
            program_fail(EXIT_RUN_FAILED, "cannot start thread %zu", thread);
        }
    }
    pin(0);
}

static void stop(void) {
    is_stopping = true;
    pthread_barrier_wait(&run_boundary);
    for (size_t thread = 1; thread < thread_count; thread++) {
        pthread_join(threads[thread], NULL);
    }
}

static void run_grid(const bench_job *job) {
    (void)job;
    pthread_barrier_wait(&run_boundary);
    run_columns(0);
    pthread_barrier_wait(&run_boundary);
}

static void reset_counters(const bench_job *job) {
    (void)job;
    for (size_t column = 0; column < grid.width; column++) {
        /* Relaxed: the barrier before the next run publishes it. */
        atomic_store_explicit(&counters[column].steps_done, 0, memory_order_relaxed);
    }
}

static const bench_method methods[] = {{"grid", list_dependencies, run_grid, reset_counters}, {0}};

const bench_side side = {"gears-bench-threads", start, stop, methods};
