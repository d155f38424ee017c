/* A Context's stack of sub-chains. Each has a *continuation*: one block that holds the sub-chain's
 * frame, and how to go on with its caller. codegear/continuation.c pushes and pops them.
 *
 * The blocks of small continuations are kept as *spares*, so that a call needs no malloc. A worker
 * keeps them for all its tasks, and a lone Context keeps its own. */
#ifndef GEARS_CONTEXT_STACK_H
#define GEARS_CONTEXT_STACK_H

#include "allocator/poison.h"
#include "context/context.h"

typedef struct continuation {
    union {
        gears_code *next;
        struct continuation *next_spare;
    };
    void *caller_frame;
    size_t stack_bytes; /* of this continuation and the outer ones */
    uint32_t caller_frame_size;
    bool caller_has_children;
    bool caller_is_in_sub_chain;
    alignas(FRAME_ALIGNMENT) char frame[];
} continuation;

enum {
    LARGEST_SPARE_FRAME = 256,
    SPARE_SIZES = LARGEST_SPARE_FRAME / FRAME_ALIGNMENT + 1,
    MOST_SPARES = 64, /* of each size */
    SPARES_OFFSET = 80
};

typedef struct {
    continuation *first;
    size_t count;
} spare_list;

/* Zero is none. */
typedef struct {
    spare_list by_size[SPARE_SIZES];
} spare_continuations;

/* The word at SPARES_OFFSET from a running Context points to the spares that it uses, or is NULL.
 * In a task that word is its worker, which starts with its spares. This is quicker to reach than a
 * thread-local variable, and a task's header has no room for another pointer. */
static inline spare_continuations *spares_of(const gears_context *context) {
    spare_continuations *spares = NULL;
    memcpy(&spares, (const char *)context + SPARES_OFFSET, sizeof(void *));
    return spares;
}

static inline size_t continuation_size(size_t frame_size) {
    return sizeof(continuation) + round_up(frame_size, FRAME_ALIGNMENT);
}

/* NULL outside a sub-chain. */
static inline continuation *innermost_continuation(const gears_context *context) {
    return context->is_in_sub_chain ? CONTAINER_OF(context->frame, continuation, frame) : NULL;
}

/* NULL if no spares are kept for such a frame. */
static inline spare_list *spares_for(const gears_context *context, size_t frame_size) {
    spare_continuations *spares = spares_of(context);
    return spares && frame_size <= LARGEST_SPARE_FRAME
               ? &spares->by_size[(frame_size + FRAME_ALIGNMENT - 1) / FRAME_ALIGNMENT]
               : NULL;
}

/* For a list that has one. */
static inline continuation *take_spare(spare_list *list, size_t frame_size) {
    continuation *block = list->first;
    list->first = block->next_spare;
    list->count--;
    ASAN_UNPOISON_MEMORY_REGION(block->frame, frame_size);
    return block;
}

static inline void give_spare(spare_list *list, continuation *block, size_t frame_size) {
    ASAN_POISON_MEMORY_REGION(block->frame, round_up(frame_size, FRAME_ALIGNMENT));
    block->next_spare = list->first;
    list->first = block;
    list->count++;
}

/* Makes the caller's frame the current one again. Returns the continuation, which is then free. */
static inline continuation *leave_continuation(gears_context *context) {
    GEARS_ASSERT(context->is_in_sub_chain);
    continuation *left = CONTAINER_OF(context->frame, continuation, frame);
    context->frame = left->caller_frame;
    context->frame_size = left->caller_frame_size;
    context->has_children = left->caller_has_children;
    context->is_in_sub_chain = left->caller_is_in_sub_chain;
    return left;
}

/* Returns a spare or a new block, or NULL if there is no memory. */
continuation *gears_continuation_take(gears_context *context, size_t frame_size);

void gears_continuation_free(continuation *block);
void gears_spares_clear(spare_continuations *spares);

/* Leaves every sub-chain, and frees a lone Context's spares. */
void gears_stack_end(gears_context *context);

#endif
