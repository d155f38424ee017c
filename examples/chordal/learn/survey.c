/*     list -> complete         a sub-chain
 *       |
 *   score_gains                a parallel loop, or a kernel */
#include "chordal/learn/neighbours.h"

#include "common/gpu.h"

enum {
    QUESTIONS_SLOT,
    MEMBERS_SLOT,
    SCRATCH_SLOT,
    PRODUCTS_SLOT,
    GRAIN_ENTRIES = 2048 /* of factors, for a piece of the loop: some 20 microseconds */
};

static const gears_cuda_task gain_launch = {
    "score_gains", chordal_gain_ptx,
    PARAMETERS(FROM_SLOT(POINTER, QUESTIONS_SLOT), FROM_SLOT(LENGTH, QUESTIONS_SLOT),
               FROM_SLOT(POINTER, MEMBERS_SLOT), FROM_SLOT(POINTER, SCRATCH_SLOT),
               FROM_SLOT(POINTER, PRODUCTS_SLOT), FROM_SLOT(COLUMNS, PRODUCTS_SLOT)),
    .block = {32}}; /* there are few questions, and so they spread over the multiprocessors */

GEARS_CODE_WITH_CUDA(score_gains, gears_range, range, &gain_launch) {
    gain_question *questions = slot_memory(ctx, QUESTIONS_SLOT);
    const uint32_t *members = slot_memory(ctx, MEMBERS_SLOT);
    double *scratch = slot_memory(ctx, SCRATCH_SLOT);
    const gears_array *products = &gears_slot(ctx, PRODUCTS_SLOT)->array;
    for (size_t index = range->begin; index < range->end; index++) {
        answer_gain((posterior){products->pointer, products->columns}, members, scratch,
                    &questions[index]);
    }
    return gears_exit(ctx);
}

GEARS_CODE(complete, neighbourhood *, near) {
    if (!neighbourhood_complete(*near)) {
        return gears_fail(ctx, "a Cholesky factorisation failed: the data are too nearly singular");
    }
    return gears_exit(ctx);
}

/* The gears are destroyed in order, which brings the answers back and leaves the scratch behind. */
static void submit_questions(gears_context *ctx, const neighbourhood *near) {
    gears_scope *scope = gears_scope_of(ctx);
    gears_gear *gears[PRODUCTS_SLOT] = {
        program_borrow(scope, "questions",
                       GEARS_VECTOR(gain_question, near->questions.items, near->questions.count)),
        program_borrow(scope, "members",
                       GEARS_VECTOR(uint32_t, near->members.items, near->members.count)),
        program_create(scope, "scratch", GEARS_VECTOR(double, NULL, near->scratch_length))};
    gears_range all = {0, near->questions.count,
                       1 + GRAIN_ENTRIES * near->questions.count / near->scratch_length};
    gears_submit(scope, &(gears_task){.code = &score_gains,
                                      .arguments = &all,
                                      .on = near->on,
                                      .flags = loop_flags(near->on),
                                      GEARS_USES(gears_update(gears[QUESTIONS_SLOT]),
                                                 gears_read(gears[MEMBERS_SLOT]),
                                                 gears_write(gears[SCRATCH_SLOT]),
                                                 gears_read(gears_slot_gear(ctx, 0)))});
    for (size_t slot = 0; slot < PRODUCTS_SLOT; slot++) {
        program_check(gears_destroy(scope, gears[slot]));
    }
}

GEARS_CODE(list, neighbourhood *, near) {
    neighbourhood_list(*near);
    if ((*near)->questions.count > 0) {
        submit_questions(ctx, *near);
    }
    return gears_join(ctx, &complete);
}

int survey(gears_context *ctx, neighbourhood *near, gears_code *next) {
    return gears_call(ctx, &list, &near, next);
}
