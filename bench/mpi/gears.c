/* The stencil on Gears::mpi. */
#include <gears/mpi.h>

#include "common/program.h"
#include "ring.h"

#include <stdlib.h>

const char side_program[] = "gears-bench-mpi";

static gears_runtime *runtime;
static gears_scope *scope;
static gears_gear **gears;
static gears_graph *graph;

static cell *cell_in(gears_context *ctx, size_t slot) {
    return gears_slot(ctx, slot)->user.pointer;
}

GEARS_CODE(update_cell, gears_no_frame, frame) {
    stencil_body(cell_in(ctx, 0), cell_in(ctx, 1), cell_in(ctx, 2), cell_in(ctx, 3));
    return gears_exit(ctx);
}

static void submit_steps(gears_scope *to, const ring *job) {
    size_t width = job->width;
    for (uint64_t step = 0; step < job->steps; step++) {
        gears_gear *const *from = gears + step % 2 * width;
        gears_gear *const *next = gears + (1 - step % 2) * width;
        for (size_t index = 0; index < width; index++) {
            program_check(gears_submit(
                to, &(gears_task){.code = &update_cell,
                                  GEARS_USES(gears_write(next[index]),
                                             gears_read(from[(index + width - 1) % width]),
                                             gears_read(from[index]),
                                             gears_read(from[(index + 1) % width]))}));
        }
    }
}

void side_start(const ring *job) {
    runtime = program_runtime(&(program_settings){.workers = 1});
    program_check(gears_mpi_open(runtime, MPI_COMM_WORLD, &scope));
    gears = program_allocate(2 * job->width, sizeof(gears_gear *));
    for (size_t place = 0; place < 2 * job->width; place++) {
        size_t index = place % job->width;
        program_check(gears_mpi_borrow(scope,
                                       GEARS_VALUE(cell, ring_cell(job, place / job->width, index)),
                                       ring_owner(job, index), NULL, NULL, &gears[place]));
    }
    if (job->replays) {
        gears_scope *recorder = NULL;
        program_check(gears_record_begin(runtime, &recorder));
        submit_steps(recorder, job);
        program_check(gears_record_end(recorder, &graph));
    }
}

void side_run(const ring *job) {
    if (graph) {
        program_check(gears_replay(scope, graph));
    } else {
        submit_steps(scope, job);
    }
    program_check(gears_wait(scope, GEARS_FOREVER));
}

void side_stop(const ring *job) {
    (void)job;
    program_check(gears_scope_close(scope));
    program_check(gears_runtime_destroy(runtime));
    free(gears);
}
