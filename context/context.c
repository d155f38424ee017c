/* What a segment may ask of its Context (slots, heap and cleanups), and the end of a Context. */
#include "context/context.h"

#include "base/error.h"
#include "context/stack.h"
#include "context/token.h"

#include <stdlib.h>

context_extras *gears_context_extras(gears_context *context) {
    if (context->extras) {
        return context->extras;
    }
    context->extras = malloc(sizeof *context->extras);
    if (!context->extras) {
        no_memory_for("a Context's heap");
        return NULL;
    }
    *context->extras = (context_extras){.heap = bump_heap_make(DEFAULT_HEAP_LIMIT)};
    return context->extras;
}

static void end_extras(gears_context *context) {
    context_extras *extras = context->extras;
    if (extras->token) {
        gears_token_abandon(context);
    }
    while (extras->cleanups) {
        cleanup_record *cleanup = extras->cleanups;
        extras->cleanups = cleanup->earlier;
        cleanup->run(cleanup->argument);
        free(cleanup);
    }
    if (extras->note) {
        gears_meta_forget(extras->note);
    }
    attachment_release(extras->attachment);
    gears_heap_clear(&extras->heap);
    free(extras);
    context->extras = NULL;
}

/* The cleanups come first, since they may point into a sub-chain's frame. */
void gears_context_end(gears_context *context) {
    if (context->extras) {
        end_extras(context);
    }
    if (context->is_in_sub_chain || !context->is_task) {
        gears_stack_end(context);
    }
}

gears_data *gears_slot(gears_context *ctx, size_t index) {
    return index < ctx->slot_count ? ctx->slots[index] : NULL;
}

const gears_code *gears_current_code(const gears_context *ctx) {
    return table_entry(ctx->table, context_next(ctx));
}

int gears_defer(gears_context *ctx, gears_cleanup *cleanup, void *argument) {
    if (!cleanup) {
        return refuse_null("the cleanup");
    }
    context_extras *extras = gears_context_extras(ctx);
    cleanup_record *record = extras ? malloc(sizeof *record) : NULL;
    if (!record) {
        cleanup(argument);
        return no_memory_for("a cleanup");
    }
    *record = (cleanup_record){extras->cleanups, cleanup, argument};
    extras->cleanups = record;
    return GEARS_OK;
}

int gears_allocate(gears_context *ctx, size_t count, size_t size, void **memory) {
    if (CLEAR_HANDLE(memory) != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    context_extras *extras = gears_context_extras(ctx);
    if (!extras) {
        return GEARS_ERROR_MEMORY;
    }
    return gears_heap_allocate(&extras->heap, count, size, FRAME_ALIGNMENT, memory);
}

size_t gears_mark(gears_context *ctx) {
    return ctx->extras ? bump_heap_mark(&ctx->extras->heap) : 0;
}

void gears_rewind(gears_context *ctx, size_t mark) {
    if (ctx->extras) {
        gears_heap_rewind(&ctx->extras->heap, mark);
    }
}

int gears_limit_heap(gears_context *ctx, size_t bytes) {
    context_extras *extras = gears_context_extras(ctx);
    if (!extras) {
        return GEARS_ERROR_MEMORY;
    }
    extras->heap.limit = bytes;
    return GEARS_OK;
}
