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

static inline size_t continuation_size(const gears_code *code) {
    return sizeof(continuation) + round_up(code->frame_size, FRAME_ALIGNMENT);
}

/* Fills in a continuation that was allocated at `mark`, and makes its frame the current one. */
static ALWAYS_INLINE void enter(gears_context *context, continuation *pushed, size_t mark,
                                frame_source source, gears_code *next) {
    pushed->outer = context->extras->innermost;
    pushed->next = next;
    pushed->caller_frame = context->frame;
    pushed->mark = mark;
    pushed->caller_frame_size = context->frame_size;
    pushed->caller_has_children = context->has_children;
    context->extras->innermost = pushed;
    context->frame = pushed->frame;
    context->frame_size = (uint32_t)source.frame_size;
    context->has_children = false;
    frame_fill_fast(pushed->frame, &source);
}

static SLOW_PATH int call_any(gears_context *context, gears_code *code, const void *frame,
                              gears_code *next) {
    int status = table_enter(context->table, code);
    if (status == GEARS_OK) {
        status = table_enter(context->table, next);
    }
    if (status != GEARS_OK) {
        return status;
    }
    context_extras *extras = gears_context_extras(context);
    if (!extras) {
        return GEARS_ERROR_MEMORY;
    }
    size_t mark = bump_heap_mark(&extras->stack);
    void *memory = NULL;
    status =
        gears_heap_allocate(&extras->stack, 1, continuation_size(code), FRAME_ALIGNMENT, &memory);
    if (status != GEARS_OK) {
        return status;
    }
    enter(context, memory, mark, whole_frame(code, frame), next);
    return gears_goto(context, code);
}

/* Fast path: both segments are known, the frame is small, and the stack has room for it. */
int gears_call(gears_context *ctx, gears_code *code, const void *frame, gears_code *next) {
    bool is_usual = code && next && code->frame_size <= SMALL_FRAME &&
                    table_known_id(ctx->table, code) && table_known_id(ctx->table, next);
    context_extras *extras = is_usual ? context_extras_at_hand(ctx) : NULL;
    size_t mark = extras ? bump_heap_mark(&extras->stack) : 0;
    continuation *pushed =
        extras ? bump_heap_take_quickly(&extras->stack, continuation_size(code)) : NULL;
    if (UNLIKELY(!pushed)) {
        return call_any(ctx, code, frame, next);
    }
    enter(ctx, pushed, mark, whole_frame(code, frame), next);
    return gears_goto(ctx, code);
}

static int return_to_caller(gears_context *context, void *frame) {
    (void)frame;
    context_extras *extras = context->extras;
    const continuation *popped = extras->innermost;
    gears_code *next = popped->next;
    extras->innermost = popped->outer;
    context->frame = popped->caller_frame;
    context->frame_size = popped->caller_frame_size;
    context->has_children = popped->caller_has_children;
    bump_heap_rewind(&extras->stack, popped->mark);
    return gears_goto(context, next);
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
