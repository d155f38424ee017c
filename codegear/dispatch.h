/* Passing control from segment to segment in constant stack.
 *
 * A hop is a call through the table in tail position, which an optimising compiler makes a jump.
 * Where it does not, the stack still stays bounded: after a *budget* of at most HOP_BUDGET hops the
 * chain returns to the loop that started it. That loop is where tasks are cancelled and take turns.
 */
#ifndef GEARS_CODEGEAR_DISPATCH_H
#define GEARS_CODEGEAR_DISPATCH_H

#include "context/context.h"

enum {
    HOP_BUDGET = 32
};

/* Why a chain came back to its loop; a negative status is a failure. The values are odd on
 * purpose, so that a segment's stray `return 0` or `return 1` is caught. */
enum {
    STEP_CONTINUE = 0x6e01, /* go on at `next` */
    STEP_JOIN,              /* the same, once the children have completed */
    STEP_SUSPEND,           /* the same, once the token is resumed */
    STEP_HAND_OFF,          /* give the task to the function at the start of its frame */
    STEP_EXIT
};

/* Runs the chain from `next` for at most so many segments. */
static inline int context_run(gears_context *context, uint8_t budget) {
    GEARS_ASSERT(gears_current_code(context)->frame_size <= context->frame_size);
    context->budget = budget;
    return table_entry(context->table, context->next)->run(context, context->frame);
}

static inline int context_step(gears_context *context) {
    return context_run(context, HOP_BUDGET);
}

int gears_context_aim_slowly(gears_context *context, gears_code *next, int step);

/* Sets `next` without running it. Returns `step`, or an error. */
static inline int context_aim(gears_context *context, gears_code *next, int step) {
    uint16_t id = 0;
    if (UNLIKELY(!next || !table_knows(context->table, next, &id) ||
                 next->frame_size > context->frame_size)) {
        return gears_context_aim_slowly(context, next, step);
    }
    context->next = id;
    return step;
}

/* Whether a negative result is a status that a failure may have. */
bool gears_can_report(int status);

/* Turns a result that is no STEP_ into a status, and sets the error text with `segment` in it. */
int gears_explain_failure(const gears_code *segment, int result);

#endif
