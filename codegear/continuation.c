/* Sub-chains: gears_call pushes a continuation (context/stack.h), and gears_exit pops it. */
#include "base/error.h"
#include "codegear/dispatch.h"
#include "context/stack.h"

static size_t stack_limit(const gears_context *context) {
    return context->extras ? context->extras->heap.limit : DEFAULT_HEAP_LIMIT;
}

static size_t stack_bytes_with(const gears_context *context, size_t frame_size) {
    const continuation *outer = innermost_continuation(context);
    return (outer ? outer->stack_bytes : 0) + continuation_size(frame_size);
}

/* Makes the block the innermost continuation. The caller fills its frame. */
static ALWAYS_INLINE void push(gears_context *context, continuation *block, size_t frame_size,
                               size_t stack_bytes, gears_code *next) {
    block->next = next;
    block->caller_frame = context->frame;
    block->stack_bytes = stack_bytes;
    block->caller_frame_size = context->frame_size;
    block->caller_has_children = context->has_children;
    block->caller_is_in_sub_chain = context->is_in_sub_chain;
    context->frame = block->frame;
    context->frame_size = (uint32_t)frame_size;
    context->has_children = false;
    context->is_in_sub_chain = true;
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
    size_t size = code->frame_size;
    size_t stack_bytes = stack_bytes_with(context, size);
    if (stack_bytes > stack_limit(context)) {
        return REFUSE(GEARS_ERROR_LIMIT, "%zu more bytes would pass the heap's limit of %zu",
                      continuation_size(size), stack_limit(context));
    }
    continuation *block = gears_continuation_take(context, size);
    if (!block) {
        return no_memory_for("a sub-chain's frame");
    }
    push(context, block, size, stack_bytes, next);
    frame_fill_whole(block->frame, frame, size);
    return gears_goto(context, code);
}

/* Fast path: both segments are known, the frame is small, and a spare is at hand. */
int gears_call(gears_context *ctx, gears_code *code, const void *frame, gears_code *next) {
    gears_table *table = ctx->table;
    uint16_t id = 0;
    if (UNLIKELY(!code || !next || !table_knows(table, next, &id) ||
                 !table_knows(table, code, &id) || code->frame_size > SMALL_FRAME)) {
        return call_any(ctx, code, frame, next);
    }
    size_t size = code->frame_size;
    size_t stack_bytes = stack_bytes_with(ctx, size);
    spare_list *spares = spares_for(ctx, size);
    if (UNLIKELY(!spares || !spares->first || stack_bytes > stack_limit(ctx))) {
        return call_any(ctx, code, frame, next);
    }
    continuation *block = take_spare(spares, size);
    push(ctx, block, size, stack_bytes, next);
    frame_fill_small(block->frame, frame, size);
    ctx->next = id;
    return LIKELY(--ctx->budget > 0) ? code->run(ctx, block->frame) : STEP_CONTINUE;
}

static SLOW_PATH int free_and_go_on(gears_context *context, continuation *left) {
    gears_code *next = left->next;
    gears_continuation_free(left);
    return gears_goto(context, next);
}

static inline int return_to_caller(gears_context *context, void *frame) {
    (void)frame;
    size_t frame_size = context->frame_size;
    spare_list *spares = spares_for(context, frame_size);
    continuation *left = leave_continuation(context);
    if (UNLIKELY(!spares || spares->count == MOST_SPARES)) {
        return free_and_go_on(context, left);
    }
    gears_code *next = left->next;
    give_spare(spares, left, frame_size);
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
    return ctx->is_in_sub_chain ? leave_sub_chain(ctx) : STEP_EXIT;
}

int gears_exit_to(gears_context *ctx, gears_code *next) {
    if (!next) {
        return gears_exit(ctx);
    }
    if (!ctx->is_in_sub_chain) {
        return REFUSE(GEARS_ERROR_INVALID, "there is no sub-chain to leave for '%s'",
                      code_name(next));
    }
    innermost_continuation(ctx)->next = next;
    return leave_sub_chain(ctx);
}
