/*     number -> test -> judge
 *       |        |
 *   pack_rows  test_rows     parallel loops, which the next segment waits for
 *
 * A refusal needs no check: it fails the task at its next join. */
#include "chordal/numbering.h"

#include <stdatomic.h>

typedef struct {
    gears_range rows; /* all of them, or those of a piece of a loop */
    const graph *input;
    analysis *result;
    _Atomic uint32_t *first_flaw;
} analysis_frame;

size_t grain_for(const graph *input) {
    return 1 + 2048 * (size_t)input->vertices / (1 + (size_t)input->vertices + input->edges);
}

static void for_each_row(gears_context *ctx, gears_code *code, analysis_frame *job) {
    gears_submit(gears_scope_of(ctx),
                 &(gears_task){.code = code, .arguments = job, .flags = GEARS_LOOP});
}

GEARS_CODE(pack_rows, analysis_frame, job) {
    numbering_pack(&job->result->order, job->rows.begin, job->rows.end);
    return gears_exit(ctx);
}

/* Relaxed: only the least value matters, and the join comes before it is read. */
GEARS_CODE(test_rows, analysis_frame, job) {
    uint32_t flaw = numbering_find_flaw(&job->result->order, job->rows.begin, job->rows.end);
    uint32_t least = NO_VERTEX;
    while (flaw < least &&
           !atomic_compare_exchange_weak_explicit(job->first_flaw, &least, flaw,
                                                  memory_order_relaxed, memory_order_relaxed)) {
    }
    return gears_exit(ctx);
}

GEARS_CODE(judge, analysis_frame, job) {
    uint32_t flaw = atomic_load_explicit(job->first_flaw, memory_order_relaxed);
    if (flaw != NO_VERTEX) {
        job->result->proof = trace_cycle(&job->result->order, flaw);
    }
    return gears_exit(ctx);
}

GEARS_CODE(test, analysis_frame, job) {
    for_each_row(ctx, &test_rows, job);
    return gears_join(ctx, &judge);
}

GEARS_CODE(number, analysis_frame, job) {
    job->result->order = numbering_make(job->input);
    for_each_row(ctx, &pack_rows, job);
    return gears_join(ctx, &test);
}

analysis analyse(gears_scope *scope, const graph *input) {
    analysis result = {0};
    _Atomic uint32_t first_flaw = NO_VERTEX;
    analysis_frame job = {{0, input->vertices, grain_for(input)}, input, &result, &first_flaw};
    program_run(scope, &(gears_task){.code = &number, .arguments = &job});
    return result;
}
