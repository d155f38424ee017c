/* The workloads on StarPU, with its default scheduler. Order is inferred from access modes. Its
 * tasks cannot wait for children, so it has no fork and join. */
#include "common/program.h"
#include "cpu/bodies.h"
#include "cpu/side.h"
#include "cpu/tiles.h"
#include "measure.h"
#include "twice/body.h"

#include <starpu.h>

static starpu_data_handle_t *handles;
static size_t handle_count;

static void check(int status) {
    if (status != 0) {
        program_fail(EXIT_RUN_FAILED, "StarPU: %s", strerror(-status));
    }
}

static void start(size_t workers) {
    if (workers > STARPU_MAXCPUS) {
        program_fail(EXIT_BAD_INPUT, "this StarPU is built for at most %d workers", STARPU_MAXCPUS);
    }
    setenv("STARPU_SILENT", "1", 1);
    /* It would bind its workers to cores of its own choice, outside the process's affinity. */
    setenv("STARPU_WORKERS_NOBIND", "1", 1);
    struct starpu_conf configuration;
    check(starpu_conf_init(&configuration));
    configuration.ncpus = (int)workers;
    configuration.ncuda = 0;
    configuration.nopencl = 0;
    check(starpu_init(&configuration));
}

static void stop(void) {
    for (size_t index = 0; index < handle_count; index++) {
        starpu_data_unregister(handles[index]);
    }
    starpu_shutdown();
}

/* As vectors of nearly equal length. They stay in main memory, where the front reads them. */
static void register_pieces(void *memory, size_t length, size_t element_size, size_t pieces) {
    handles = allocate_zeros(pieces, sizeof(starpu_data_handle_t));
    handle_count = pieces;
    for (size_t piece = 0; piece < pieces; piece++) {
        size_t begin = piece * length / pieces;
        size_t end = (piece + 1) * length / pieces;
        starpu_vector_data_register(&handles[piece], STARPU_MAIN_RAM,
                                    (uintptr_t)memory + begin * element_size,
                                    (uint32_t)(end - begin), element_size);
    }
}

static void register_cells(const bench_job *job) {
    (void)job;
    register_pieces(cells, CELL_COUNT, sizeof(cell), CELL_COUNT);
}

static void register_values(const bench_job *job) {
    register_pieces(job->values, job->size, sizeof(uint32_t), job->tasks);
}

static void register_tiles(const bench_job *job) {
    (void)job;
    register_pieces(cholesky.tiles, cholesky.tile_count * TILE_LENGTH, sizeof(double),
                    cholesky.tile_count);
}

/* This spares the packing of arguments that starpu_task_insert does. */
static void submit(struct starpu_codelet *codelet, void *argument, const size_t *pieces,
                   size_t count) {
    struct starpu_task *task = starpu_task_create();
    task->cl = codelet;
    task->cl_arg = argument;
    for (size_t index = 0; index < count; index++) {
        task->handles[index] = handles[pieces[index]];
    }
    check(starpu_task_submit(task));
}

static void *memory_of(void *buffer) {
    return as_pointer(STARPU_VECTOR_GET_PTR(buffer));
}

static void independent(void **buffers, void *index) {
    (void)buffers;
    independent_body((uintptr_t)index);
}

static void run_independent(const bench_job *job) {
    static struct starpu_codelet codelet = {.cpu_funcs = {independent}};
    for (uint64_t index = 0; index < job->tasks; index++) {
        submit(&codelet, as_pointer(index), NULL, 0);
    }
    check(starpu_task_wait_for_all());
}

static void update_link(void **buffers, void *index) {
    chain_body(memory_of(buffers[0]), (uintptr_t)index);
}

static void run_chain(const bench_job *job) {
    static struct starpu_codelet codelet = {
        .cpu_funcs = {update_link}, .nbuffers = 1, .modes = {STARPU_RW}};
    for (uint64_t index = 0; index < job->tasks; index++) {
        submit(&codelet, as_pointer(index), &(size_t){0}, 1);
    }
    check(starpu_task_wait_for_all());
}

static void stencil(void **buffers, void *unused) {
    (void)unused;
    stencil_body(memory_of(buffers[0]), memory_of(buffers[1]), memory_of(buffers[2]),
                 memory_of(buffers[3]));
}

static void run_stencil(const bench_job *job) {
    static struct starpu_codelet codelet = {
        .cpu_funcs = {stencil}, .nbuffers = 4, .modes = {STARPU_W, STARPU_R, STARPU_R, STARPU_R}};
    for (uint64_t index = 0; index < job->tasks; index++) {
        stencil_cells used = stencil_cells_of(index);
        submit(&codelet, NULL, (size_t[]){used.out, used.left, used.middle, used.right}, 4);
    }
    check(starpu_task_wait_for_all());
}

static void twice(void **buffers, void *unused) {
    (void)unused;
    twice_vectorised(memory_of(buffers[0]), STARPU_VECTOR_GET_NX(buffers[0]));
}

static void run_twice(const bench_job *job) {
    static struct starpu_codelet codelet = {
        .cpu_funcs = {twice}, .nbuffers = 1, .modes = {STARPU_RW}};
    for (size_t piece = 0; piece < job->tasks; piece++) {
        submit(&codelet, NULL, &piece, 1);
    }
    check(starpu_task_wait_for_all());
}

static void update_tile(void **buffers, void *task) {
    (void)buffers;
    tile_body(task);
}

static void run_cholesky(const bench_job *job) {
    static struct starpu_codelet codelets[] = {
        {.cpu_funcs = {update_tile}, .nbuffers = 1, .modes = {STARPU_RW}},
        {.cpu_funcs = {update_tile}, .nbuffers = 2, .modes = {STARPU_RW, STARPU_R}},
        {.cpu_funcs = {update_tile}, .nbuffers = 3, .modes = {STARPU_RW, STARPU_R, STARPU_R}}};
    for (tile_task *task = cholesky.tasks; task < cholesky.tasks + job->tasks; task++) {
        submit(&codelets[task->tile_count - 1], task, task->tiles, task->tile_count);
    }
    check(starpu_task_wait_for_all());
}

static const bench_method methods[] = {
    {"independent", .run = run_independent},           {"chain", register_cells, .run = run_chain},
    {"stencil", register_cells, .run = run_stencil},   {"twice", register_values, .run = run_twice},
    {"cholesky", register_tiles, .run = run_cholesky}, {0}};

const bench_side side = {"gears-bench-starpu", start, stop, methods};
