/*     start -> start_clock -> advance -> finish
 *                              ^   |
 *                              +---+ once a generation
 *
 * These segments only pass the gears on to their children, so the population stays on the device
 * that the children run on. A refusal needs no check: it fails the task at its next join. */

#include "common/gpu.h"
#include "ga/fitness.h"
#include "ga/population.h"

enum {
    GRAIN = 4096, /* individuals: far more work than a task costs */
    BEST_SLOT = 3
};

static gears_gear *current_genes(const evolution *job) {
    return job->genes[job->now.number % 2];
}

static void submit_fitness(gears_context *ctx, const evolution *job) {
    gears_submit(
        gears_scope_of(ctx),
        &(gears_task){.code = job->fitness,
                      .arguments = &(gears_range){0, job->now.count, GRAIN},
                      .on = job->on,
                      .flags = loop_flags(job->on),
                      GEARS_USES(gears_write(job->scores), gears_read(current_genes(job)))});
}

GEARS_CODE(finish, evolution *, frame) {
    evolution *job = *frame;
    gears_time_stop(&job->time);
    gears_submit(
        gears_scope_of(ctx),
        &(gears_task){.code = &find_best_code,
                      .on = job->on,
                      GEARS_USES(gears_write(gears_slot_gear(ctx, BEST_SLOT)),
                                 gears_read(current_genes(job)), gears_read(job->scores))});
    return gears_exit(ctx);
}

GEARS_CODE(advance, evolution *, frame) {
    evolution *job = *frame;
    if (job->now.number == job->generations) {
        return gears_goto(ctx, &finish);
    }
    gears_gear *parents = current_genes(job);
    size_t broods = (job->now.count + BROOD - 1) / BROOD;
    job->now.number++;
    gears_submit(
        gears_scope_of(ctx),
        &(gears_task){.code = &breed_code,
                      .arguments = &(generation_frame){{0, broods, GRAIN / BROOD}, job->now},
                      .on = job->on,
                      .flags = loop_flags(job->on),
                      GEARS_USES(gears_read(job->scores), gears_read(parents),
                                 gears_write(current_genes(job)))});
    submit_fitness(ctx, job);
    return gears_join(ctx, &advance);
}

GEARS_CODE(start_clock, evolution *, frame) {
    gears_time_start(&(*frame)->time);
    return gears_goto(ctx, &advance);
}

GEARS_CODE(start, evolution *, frame) {
    const evolution *job = *frame;
    size_t fours = ((size_t)job->now.count * job->now.genes_each + 3) / 4;
    gears_submit(gears_scope_of(ctx),
                 &(gears_task){.code = &sow_code,
                               .arguments = &(generation_frame){{0, fours, GRAIN}, job->now},
                               .on = job->on,
                               .flags = loop_flags(job->on),
                               GEARS_USES(gears_write(current_genes(job)))});
    submit_fitness(ctx, job);
    return gears_join(ctx, &start_clock);
}

static gears_access pass_on(gears_gear *gear) {
    return gears_use(gear, GEARS_WRITE | GEARS_ORDER_ONLY);
}

void evolve(gears_scope *scope, evolution *job) {
    gears_data *genes = GEARS_MATRIX(int32_t, NULL, job->now.count, job->now.genes_each);
    job->genes[0] = program_create(scope, "even genes", genes);
    job->genes[1] = program_create(scope, "odd genes", genes);
    job->scores = program_create(scope, "scores", GEARS_VECTOR(int64_t, NULL, job->now.count));
    gears_gear *best = program_borrow(scope, "best", GEARS_VALUE(individual, &job->best));
    program_check(
        gears_submit(scope, &(gears_task){.code = &start,
                                          .arguments = &job,
                                          GEARS_USES(pass_on(job->genes[0]), pass_on(job->genes[1]),
                                                     pass_on(job->scores), pass_on(best))}));
    program_check(gears_destroy(scope, best)); /* in order: it brings the best back */
    program_check(gears_wait(scope, GEARS_FOREVER));
}
