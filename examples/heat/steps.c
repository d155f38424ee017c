/* Explicit steps. A task writes a tile of one grid from its halo in the other. The halo is a view,
 * so only its own points move between the host and a GPU. */
#include "heat/plate.h"

#include "heat/rules.h"

enum {
    STEPS_PER_ROUND = 64 /* even, so that every round starts from the same grid */
};

/* `before` and `after` are the points beyond the row's ends. */
static void step_row(double *restrict next, const double *above, const double *own,
                     const double *below, size_t length, double before, double after) {
    size_t last = length - 1;
    for (size_t column = 1; column < last; column++) {
        next[column] =
            stepped(own[column], above[column], below[column], own[column - 1], own[column + 1]);
    }
    next[0] = stepped(own[0], above[0], below[0], before, last > 0 ? own[1] : after);
    next[last] =
        stepped(own[last], above[last], below[last], last > 0 ? own[last - 1] : before, after);
}

void step_rectangle(const gears_array *to, const gears_array *halo, size_t top, size_t left) {
    size_t length = to->columns;
    size_t right = halo->columns - left - length;
    for (size_t row = 0; row < to->rows; row++) {
        const double *own = (const double *)halo->pointer + (top + row) * halo->stride + left;
        const double *above = top + row > 0 ? own - halo->stride : own;
        const double *below = top + row + 1 < halo->rows ? own + halo->stride : own;
        step_row((double *)to->pointer + row * to->stride, above, own, below, length, *(own - left),
                 own[length - 1 + right]);
    }
}

static const gears_cuda_task step_on_gpu = {.kernel = "heat_step",
                                            .image = heat_ptx,
                                            .flags = GEARS_CUDA_GRID_2D | GEARS_CUDA_PASS_FRAME,
                                            PARAMETERS(FROM_SLOT(POINTER, 0), FROM_SLOT(STRIDE, 0),
                                                       FROM_SLOT(ROWS, 0), FROM_SLOT(COLUMNS, 0),
                                                       FROM_SLOT(POINTER, 1), FROM_SLOT(STRIDE, 1),
                                                       FROM_SLOT(ROWS, 1), FROM_SLOT(COLUMNS, 1))};

GEARS_CODE_WITH_CUDA(step, step_frame, f, &step_on_gpu) {
    step_rectangle(&gears_slot(ctx, 0)->array, &gears_slot(ctx, 1)->array, f->top, f->left);
    return gears_exit(ctx);
}

static void submit_step(gears_scope *scope, const plate *job, uint64_t number) {
    for (size_t index = 0; index < job->tile_count; index++) {
        gears_gear *tile = job->grids[1 - number % 2].tiles[index];
        gears_region place = gears_region_of(tile);
        program_check(gears_submit(
            scope, &(gears_task){.code = &step,
                                 .arguments = &(step_frame){place.row > 0, place.column > 0},
                                 .on = index < job->cpu_tiles ? GEARS_CPU : job->on,
                                 GEARS_USES(gears_write(tile),
                                            gears_read(job->grids[number % 2].halos[index]))}));
    }
}

static void record_round(plate *job) {
    gears_scope *recorder = NULL;
    program_check(gears_record_begin(gears_runtime_of(job->scope), &recorder));
    for (uint64_t number = 0; number < STEPS_PER_ROUND; number++) {
        submit_step(recorder, job, number);
    }
    program_check(gears_record_end(recorder, &job->round));
}

void plate_step(plate *job, uint64_t count) {
    for (uint64_t end = job->steps + count; job->steps < end;) {
        if (job->steps % 2 != 0 || end - job->steps < STEPS_PER_ROUND) {
            submit_step(job->scope, job, job->steps++);
            continue;
        }
        if (!job->round) {
            record_round(job);
        }
        program_check(gears_replay(job->scope, job->round));
        job->steps += STEPS_PER_ROUND;
    }
}
