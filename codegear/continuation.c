/* Sub-chains: gears_call pushes a continuation, which says how the caller goes on, and gears_exit
 * pops it. */
#include "base/error.h"
#include "codegear/dispatch.h"

/* How to go on with the caller. The sub-chain's frame follows it on the Context's stack. */
struct continuation {
    continuation *outer;
    gears_code *next;
    void *caller_frame;
    size_t mark;
    uint32_t caller_frame_size;
    bool caller_has_children;
    alignas(FRAME_ALIGNMENT) char frame[];
};

int gears_call(gears_context *ctx, gears_code *code, const void *frame, gears_code *next) {
    int status = table_enter(ctx->table, code);
    if (status == GEARS_OK) {
        status = table_enter(ctx->table, next);
    }
    if (status != GEARS_OK) {
        return status;
    }
    context_extras *extras = gears_context_extras(ctx);
    if (!extras) {
        return GEARS_ERROR_MEMORY;
    }
    size_t mark = bump_heap_mark(&extras->stack);
    void *memory = NULL;
    status = gears_heap_allocate(&extras->stack, 1, sizeof(continuation) + code->frame_size,
                                 FRAME_ALIGNMENT, &memory);
    if (status != GEARS_OK) {
        return status;
    }
    continuation *pushed = memory;
    *pushed = (continuation){.outer = extras->innermost,
                             .next = next,
                             .caller_frame = ctx->frame,
                             .mark = mark,
                             .caller_frame_size = ctx->frame_size,
                             .caller_has_children = ctx->has_children};
    frame_source source = whole_frame(code, frame);
    frame_fill(pushed->frame, &source);
    extras->innermost = pushed;
    ctx->frame = pushed->frame;
    ctx->frame_size = (uint32_t)code->frame_size;
    ctx->has_children = false;
    return gears_goto(ctx, code);
}

static int return_to_caller(gears_context *context, void *frame) {
    (void)frame;
    context_extras *extras = context->extras;
    continuation popped = *extras->innermost;
    gears_heap_rewind(&extras->stack, popped.mark);
    extras->innermost = popped.outer;
    context->frame = popped.caller_frame;
    context->frame_size = popped.caller_frame_size;
    context->has_children = popped.caller_has_children;
    return gears_goto(context, popped.next);
}

static gears_code return_code = {LIBRARY_SEGMENT(return_code), .name = "return",
                                 .run = return_to_caller};

/* Children may point into the sub-chain's frame, so it outlives them. */
static SLOW_PATH int leave_sub_chain(gears_context *context) {
    if (context->has_children) {
        context->has_children = false;
        return context_aim(context, &return_code, STEP_JOIN);
    }
    return return_to_caller(context, NULL);
}

int gears_exit(gears_context *ctx) {
    return context_in_sub_chain(ctx) ? leave_sub_chain(ctx) : STEP_EXIT;
}

int gears_exit_to(gears_context *ctx, gears_code *next) {
    if (!next) {
        return gears_exit(ctx);
    }
    if (!context_in_sub_chain(ctx)) {
        return REFUSE(GEARS_ERROR_INVALID, "there is no sub-chain to leave for '%s'",
                      code_name(next));
    }
    ctx->extras->innermost->next = next;
    return leave_sub_chain(ctx);
}
