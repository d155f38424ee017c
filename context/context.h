/* The insides of a Context, which is the whole state of one chain of segments, and the filling of
 * its frame. A Context runs alone (codegear/alone.h) or as the first member of a task
 * (task/task.h). */
#ifndef GEARS_CONTEXT_CONTEXT_H
#define GEARS_CONTEXT_CONTEXT_H

#include <gears/context.h>

#include "allocator/heap.h"
#include "base/assert.h"
#include "base/compiler.h"
#include "context/meta.h"
#include "context/table.h"

#include <stdalign.h>
#include <string.h>

/* An entry in a stack of cleanups, which run newest first. */
typedef struct cleanup_record {
    struct cleanup_record *earlier;
    gears_cleanup *run;
    void *argument;
} cleanup_record;

typedef struct outcome_state outcome_state;

/* What most chains never need, and so is made at first use. */
typedef struct {
    bump_heap heap;
    cleanup_record *cleanups;
    gears_token *token;
    context_note *note;
    gears_attachment *attachment; /* from gears_fail_with, until a failure takes it */
    outcome_state *outcome_state; /* a task's: see task/cancel/join.h */
} context_extras;

enum {
    DEFAULT_HEAP_LIMIT = 1 << 30
};

/* Invariant: the table has an entry for context_next, whose frame fits in `frame_size`. While a
 * segment runs, that is the segment. */
struct gears_context {
    void *frame;
    gears_table *table;
    uint32_t frame_size;
    uint16_t next;
    uint8_t budget; /* hops left until the chain returns to its loop, and the stack unwinds */
    uint8_t turns;  /* times that the loop has started the chain, modulo 256 */
    context_extras *extras;
    gears_data **slots;
    uint16_t slot_count;
    uint8_t library_next; /* if `next` is 0: see table.h */
    bool is_task : 1;
    bool has_children : 1;    /* spawned by the current sub-chain since its last join */
    bool is_in_sub_chain : 1; /* then `frame` lies in a continuation: see stack.h */

    /* The rest is for a task, and only task/ changes it. It lies here because a task's header has
     * no other room. */
    unsigned weight_class : 5; /* see task/wait/throttle.h */
    uint8_t device;            /* the GPU that it launches on */
    uint8_t size_class;        /* of the block that it lies in */
    uint8_t phase;             /* a task_phase */
    uint8_t route;             /* a task_route */
};

#define IS_IN_HEAD(member) (offsetof(gears_context, member) == offsetof(gears_context_head, member))
_Static_assert(IS_IN_HEAD(frame) && IS_IN_HEAD(table) && IS_IN_HEAD(frame_size) &&
                   IS_IN_HEAD(next) && IS_IN_HEAD(budget),
               "users' programs have gears_goto compiled in");

static inline segment_id context_next(const gears_context *context) {
    return context->next != 0 ? context->next
                              : FIRST_LIBRARY_ID + (segment_id)context->library_next;
}

static inline void context_set_next(gears_context *context, segment_id id) {
    if (LIKELY(id < FIRST_LIBRARY_ID)) {
        context->next = (uint16_t)id;
    } else {
        context->next = 0;
        context->library_next = (uint8_t)(id - FIRST_LIBRARY_ID);
    }
}

enum {
    FRAME_ALIGNMENT = alignof(max_align_t),
    SMALL_FRAME = 64
};

/* What a new Context starts from. */
typedef struct {
    const void *arguments;
    size_t argument_size;
    size_t frame_size;
} frame_source;

static inline void frame_fill(void *frame, const frame_source *source) {
    if (source->arguments) {
        memcpy(frame, source->arguments, source->argument_size);
    }
    if (source->argument_size < source->frame_size) {
        memset((char *)frame + source->argument_size, 0,
               source->frame_size - source->argument_size);
    }
}

/* The caller has just stored the arguments member by member, and a load that spans two of those
 * stores defeats store forwarding. So the compiler is kept from widening this load. */
static inline void copy_piece_of_frame(char *to, const char *from, size_t size) {
    uint64_t word = 0;
    memcpy(&word, from, size);
    __asm__("" : "+r"(word));
    memcpy(to, &word, size);
}

/* Copies from `half` to twice that many bytes, as two halves that may overlap. */
static inline void copy_halves(char *to, const char *from, size_t size, size_t half) {
    size_t step = lesser(half, sizeof(uint64_t));
    for (size_t offset = 0; offset < half; offset += step) {
        copy_piece_of_frame(to + offset, from + offset, step);
        copy_piece_of_frame(to + size - half + offset, from + size - half + offset, step);
    }
}

/* Fills a whole frame of up to SMALL_FRAME bytes, or zeroes it, with no call into libc. */
static ALWAYS_INLINE void frame_fill_small(char *frame, const void *arguments, size_t size) {
    static const char zeros[SMALL_FRAME];
    const char *from = LIKELY(arguments) ? arguments : zeros;
    if (size > 32) {
        copy_halves(frame, from, size, 32);
    } else if (size > 16) {
        copy_halves(frame, from, size, 16);
    } else if (size >= 8) {
        copy_halves(frame, from, size, 8);
    } else if (size >= 4) {
        copy_halves(frame, from, size, 4);
    } else if (size >= 2) {
        copy_halves(frame, from, size, 2);
    } else if (size == 1) {
        *frame = *from;
    }
}

/* The same for a frame of any size. A frame most often starts with what the caller has just stored,
 * so that part is not left to libc. */
static ALWAYS_INLINE void frame_fill_whole(char *frame, const void *arguments, size_t size) {
    if (size <= SMALL_FRAME) {
        frame_fill_small(frame, arguments, size);
    } else if (LIKELY(arguments)) {
        copy_halves(frame, arguments, 32, 16);
        memcpy(frame + 32, (const char *)arguments + 32, size - 32);
    } else {
        memset(frame, 0, size);
    }
}

static inline void frame_fill_fast(char *frame, const frame_source *source) {
    bool is_whole = !source->arguments || source->argument_size == source->frame_size;
    if (is_whole && source->frame_size <= SMALL_FRAME) {
        frame_fill_small(frame, source->arguments, source->frame_size);
    } else {
        frame_fill(frame, source);
    }
}

/* For the calls that take a whole frame, or NULL. */
static inline frame_source whole_frame(const gears_code *code, const void *frame) {
    return (frame_source){frame, frame ? code->frame_size : 0, code->frame_size};
}

/* Applies the defaults and limits that options and tasks have in common. */
static inline int frame_source_make(const gears_code *code, const void *arguments,
                                    size_t argument_size, frame_source *source) {
    *source = whole_frame(code, arguments);
    if (argument_size > 0) {
        source->argument_size = arguments ? argument_size : 0;
        source->frame_size = greater(argument_size, code->frame_size);
    }
    if (UNLIKELY(source->frame_size > GEARS_MAX_FRAME)) {
        return REFUSE(GEARS_ERROR_LIMIT, "a frame of %zu bytes is over the limit of %d",
                      source->frame_size, GEARS_MAX_FRAME);
    }
    return GEARS_OK;
}

static inline context_note *note_of(const gears_context *context) {
    return context->extras ? context->extras->note : NULL;
}

static inline void attachment_release(gears_attachment *attachment) {
    if (attachment) {
        attachment->release(attachment);
    }
}

/* The caller now owns what gears_fail_with has left in the Context, which may be NULL. */
static inline gears_attachment *context_take_attachment(gears_context *context) {
    gears_attachment *attachment = context->extras ? context->extras->attachment : NULL;
    if (attachment) {
        context->extras->attachment = NULL;
    }
    return attachment;
}

/* Returns NULL, with the error set, if there is no memory. */
context_extras *gears_context_extras(gears_context *context);

/* Gives up an open token, runs the cleanups, and frees the heap and the continuations. */
void gears_context_end(gears_context *context);

#endif
