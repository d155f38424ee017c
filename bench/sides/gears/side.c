/* The workloads on Gears. Order is inferred from what each task declares.
 *
 * Between runs the front touches the borrowed memory without acquiring it. That is safe here: it
 * never leaves the host, and no task is pending. */
#include "cpu/bodies.h"
#include "cpu/tiles.h"
#include "measure.h"
#include "sides/gears/methods.h"
#include "twice/graph.h"

#include <unistd.h>

static gears_runtime *runtime;
gears_scope *scope;

static void create_runtime(size_t workers, uint64_t flags) {
    gears_runtime_options options = {.workers = workers, .flags = flags};
    program_check(gears_runtime_create(&options, &runtime));
    scope = gears_runtime_scope(runtime);
}

static void start(size_t workers) {
    create_runtime(workers, 0);
}

static void stop(void) {
    program_check(gears_runtime_destroy(runtime));
}

static void let_waits_run_tasks(const bench_job *job) {
    stop();
    create_runtime(job->workers, GEARS_RUNTIME_WAITS_RUN_TASKS);
}

void wait_for_all(void) {
    program_check(gears_wait(scope, GEARS_FOREVER));
}

/* ---- Tasks from one thread. */

static gears_gear *cell_gears[CELL_COUNT];

static void borrow_cells(const bench_job *job) {
    (void)job;
    for (size_t index = 0; index < CELL_COUNT; index++) {
        program_check(
            gears_borrow(scope, GEARS_VALUE(cell, &cells[index]), NULL, NULL, &cell_gears[index]));
    }
}

static cell *cell_in(gears_context *ctx, size_t slot) {
    return gears_slot(ctx, slot)->user.pointer;
}

GEARS_CODE(stand_alone, uint64_t, index) {
    independent_body(*index);
    return gears_exit(ctx);
}

GEARS_CODE(update_link, uint64_t, index) {
    chain_body(cell_in(ctx, 0), *index);
    return gears_exit(ctx);
}

GEARS_CODE(read_link, uint64_t, index) {
    reader_body(cell_in(ctx, 0), *index);
    return gears_exit(ctx);
}

GEARS_CODE(update_cell, gears_no_frame, frame) {
    stencil_body(cell_in(ctx, 0), cell_in(ctx, 1), cell_in(ctx, 2), cell_in(ctx, 3));
    return gears_exit(ctx);
}

static void run_independent(const bench_job *job) {
    for (uint64_t index = 0; index < job->tasks; index++) {
        SUBMIT(scope, .code = &stand_alone, .arguments = &index);
    }
    wait_for_all();
}

static void run_alone(uint64_t index) {
    SUBMIT(scope, .code = &stand_alone, .arguments = &index);
    wait_for_all();
}

static void run_trickle(const bench_job *job) {
    trickle(job->tasks, run_alone);
}

static void submit_chain(gears_scope *to, uint64_t tasks) {
    for (uint64_t index = 0; index < tasks; index++) {
        SUBMIT(to, .code = &update_link, .arguments = &index,
               GEARS_USES(gears_update(cell_gears[0])));
    }
}

static void submit_stencil(gears_scope *to, uint64_t tasks) {
    for (uint64_t index = 0; index < tasks; index++) {
        stencil_cells used = stencil_cells_of(index);
        SUBMIT(to, .code = &update_cell,
               GEARS_USES(gears_write(cell_gears[used.out]), gears_read(cell_gears[used.left]),
                          gears_read(cell_gears[used.middle]), gears_read(cell_gears[used.right])));
    }
}

static void run_chain(const bench_job *job) {
    submit_chain(scope, job->tasks);
    wait_for_all();
}

GEARS_CODE(dawdle, gears_no_frame, frame) {
    sleep(1);
    return gears_exit(ctx);
}

/* The submitter gets as far ahead as it can, which is the worst case for memory. */
static void run_held_chain(const bench_job *job) {
    SUBMIT(scope, .code = &dawdle, GEARS_USES(gears_update(cell_gears[0])));
    run_chain(job);
}

static void run_stencil(const bench_job *job) {
    submit_stencil(scope, job->tasks);
    wait_for_all();
}

static void run_readers(const bench_job *job) {
    for (uint64_t index = 0; index < job->tasks; index++) {
        bool writes = index % (job->size + 1) == 0;
        SUBMIT(scope, .code = writes ? &update_link : &read_link, .arguments = &index,
               GEARS_USES(gears_use(cell_gears[0], writes ? GEARS_UPDATE : GEARS_READ)));
    }
    wait_for_all();
}

/* ---- Recorded graphs. */

static gears_graph *recorded;

static void record(const bench_job *job, void (*submit)(gears_scope *to, uint64_t tasks)) {
    gears_scope *recorder = NULL;
    program_check(gears_record_begin(runtime, &recorder));
    submit(recorder, job->tasks);
    program_check(gears_record_end(recorder, &recorded));
}

static void record_chain(const bench_job *job) {
    borrow_cells(job);
    record(job, submit_chain);
}

static void record_stencil(const bench_job *job) {
    borrow_cells(job);
    record(job, submit_stencil);
}

static void record_grid(const bench_job *job) {
    borrow_grid(job);
    record(job, submit_grid);
}

static void replay(const bench_job *job) {
    (void)job;
    program_check(gears_replay(scope, recorded));
    wait_for_all();
}

/* ---- Arrays. */

static twice_graph slices;
static gears_gear **tile_gears;

static void slice_values(const bench_job *job) {
    slices = (twice_graph){.scope = scope, .slices = job->tasks};
    program_check(gears_borrow(scope, GEARS_VECTOR(uint32_t, job->values, job->size), NULL, NULL,
                               &slices.array));
    program_check(twice_slice(&slices));
}

static void run_twice(const bench_job *job) {
    (void)job;
    program_check(twice_run(&slices, 1, true));
}

static void borrow_tiles(const bench_job *job) {
    (void)job;
    tile_gears = allocate_zeros(cholesky.tile_count, sizeof(gears_gear *));
    for (size_t index = 0; index < cholesky.tile_count; index++) {
        program_check(gears_borrow(scope, GEARS_VECTOR(double, cholesky.tiles[index], TILE_LENGTH),
                                   NULL, NULL, &tile_gears[index]));
    }
}

GEARS_CODE(update_tile, tile_task, task) {
    tile_body(task);
    return gears_exit(ctx);
}

static void run_cholesky(const bench_job *job) {
    for (const tile_task *task = cholesky.tasks; task < cholesky.tasks + job->tasks; task++) {
        const gears_access accesses[] = {gears_update(tile_gears[task->tiles[0]]),
                                         gears_read(tile_gears[task->tiles[1]]),
                                         gears_read(tile_gears[task->tiles[2]])};
        SUBMIT(scope, .code = &update_tile, .arguments = task, .accesses = accesses,
               .access_count = task->tile_count);
    }
    wait_for_all();
}

/* ---- With no runtime: a lone Context, the tree and the queue. */

#define HOP(place, next)                                                                           \
    GEARS_CODE(hop_##place, hop_frame, frame) {                                                    \
        return hop_body(frame, place) ? gears_goto(ctx, &hop_##next) : gears_exit(ctx);            \
    }

static gears_code hop_0;
HOP(7, 0)
HOP(6, 7)
HOP(5, 6)
HOP(4, 5)
HOP(3, 4)
HOP(2, 3)
HOP(1, 2)
HOP(0, 1)

static void run_hops(const bench_job *job) {
    program_check(gears_run(&hop_0, &(hop_frame){.left = job->tasks}));
}

static gears_tree *map;

static void fill_map(const bench_job *job) {
    program_check(gears_tree_create(&map));
    for (uint64_t index = 0; index < job->tasks; index++) {
        program_check(gears_tree_put(map, map_key(index), as_pointer(index)));
    }
}

static void fill_map_under_snapshots(const bench_job *job) {
    program_check(gears_tree_create(&map));
    for (uint64_t index = 0; index < job->tasks; index++) {
        gears_tree *snapshot = NULL;
        program_check(gears_tree_snapshot(map, &snapshot));
        program_check(gears_tree_put(map, map_key(index), as_pointer(index)));
        gears_tree_destroy(snapshot);
    }
}

static int note_entry(gears_node entry, void *unused) {
    (void)unused;
    map_note(entry.key, (uintptr_t)entry.value);
    return 0;
}

static void empty_map(const bench_job *job) {
    (void)job;
    gears_tree_visit(map, 0, UINT64_MAX, note_entry, NULL);
    gears_tree_destroy(map);
}

static void look_up(const bench_job *job) {
    for (uint64_t index = 0; index < job->tasks; index++) {
        void *value = NULL;
        gears_tree_get(map, map_key(map_wanted(index, job->tasks)), &value);
        tally((uintptr_t)value);
    }
}

static gears_queue *queue;

static void create_queue(const bench_job *job) {
    (void)job;
    program_check(gears_queue_create(&queue));
}

static void put(void *item) {
    program_check(gears_queue_put(queue, item));
}

static bool get(void **item) {
    return gears_queue_get(queue, item);
}

static void run_queue(const bench_job *job) {
    pass_items(job->tasks, put, get);
}

static const bench_method methods[] = {
    {"fib", .run = run_fib},
    {"fib-call", .run = run_fib_call},
    {"skynet", .run = run_skynet},
    {"queens", .run = run_queens},
    {"loop", .run = run_triad},
    {"loop-waiter-runs", let_waits_run_tasks, .run = run_triad},
    {"triangle", .run = run_triangle},
    {"grid", borrow_grid, .run = run_grid},
    {"grid-again", record_grid, .run = replay},
    {"trickle", .run = run_trickle},
    {"independent", .run = run_independent},
    {"chain", borrow_cells, .run = run_chain},
    {"chain-held", borrow_cells, .run = run_held_chain},
    {"chain-again", record_chain, .run = replay},
    {"stencil", borrow_cells, .run = run_stencil},
    {"stencil-again", record_stencil, .run = replay},
    {"readers", borrow_cells, .run = run_readers},
    {"twice", slice_values, .run = run_twice},
    {"search", .run = run_search},
    {"cholesky", borrow_tiles, .run = run_cholesky},
    {"cg", borrow_cg, run_cg, renew_cg},
    {"nbody", .run = run_nbody},
    {"heat", borrow_heat, .run = run_heat},
    {"hop", .run = run_hops},
    {"map-insert", .run = fill_map, .finish = empty_map},
    {"map-snapshot", .run = fill_map_under_snapshots, .finish = empty_map},
    {"map-lookup", fill_map, .run = look_up},
    {"queue", create_queue, .run = run_queue},
    {0}};

const bench_side side = {"gears-bench", start, stop, methods};
