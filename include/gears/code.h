/** @file
 * Code segments: how to define one, and the calls that end one. */
#ifndef GEARS_CODE_H
#define GEARS_CODE_H

#include <gears/data.h>

/** The state of one chain of segments: see context.h. */
typedef struct gears_context gears_context;

/** A Context's `next` is an index into its table, whose entries can be replaced. */
typedef struct gears_table gears_table;

/** A segment ends in `return` of gears_goto, or of a call that is marked GEARS_ENDING; the chain
 * may run on inside that call. It may also return the negative status of a call that it just made,
 * which fails the Context with that call's message. It must not throw. */
typedef int gears_function(gears_context *ctx, void *frame);

/** Describes a segment. It must stay at its address, unchanged, while any Context may reach it.
 * A copy is another segment. A process can have GEARS_MAX_CODES of them at a time: see
 * gears_code_unregister. */
typedef struct gears_code {
    const char *name;            /**< for messages and the tools */
    gears_function *run;         /**< NULL for a segment that has only a GPU implementation */
    size_t frame_size;           /**< at most GEARS_MAX_FRAME */
    const gears_cuda_task *cuda; /**< the GPU implementation, or NULL */
    void *user;                  /**< the segment reads it through gears_current_code */
    uint64_t id;                 /**< start at 0: the library numbers a segment at its first use */
    void *reserved[2];           /**< must be 0, or as GEARS_CODE has set them */
} gears_code;

enum {
    GEARS_MAX_CODES = 65535,  /**< segments of a process at a time, besides the library's */
    GEARS_MAX_FRAME = 1 << 30 /**< bytes */
};

/** Defines the static gears_code `name`; the body follows. It sees the Context as `ctx`, and the
 * frame as `type *frame`. A segment that needs no frame has the type gears_no_frame. */
#define GEARS_CODE(name, type, frame) GEARS_CODE_WITH_CUDA(name, type, frame, NULL)

/** The same, for a segment that also has a GPU implementation. */
#define GEARS_CODE_WITH_CUDA(name, type, frame, cuda_task)                                         \
    GEARS_DECLARE_WITH_CUDA(name, type, cuda_task);                                                \
    GEARS_DEFINE(name, type, frame)

/** The first of GEARS_CODE's two steps, for segments that name each other. */
#define GEARS_DECLARE(name, type) GEARS_DECLARE_WITH_CUDA(name, type, NULL)

/** The second of those steps; the body follows. */
#define GEARS_DEFINE(name, type, frame)                                                            \
    static int name##_body(gears_context *ctx __attribute__((unused)),                             \
                           type *frame __attribute__((unused)))

/** GEARS_DECLARE, for a segment that also has a GPU implementation. */
#define GEARS_DECLARE_WITH_CUDA(name, type, cuda_task)                                             \
    GEARS_CHECK_FRAME(type);                                                                       \
    static int name##_body(gears_context *, type *);                                               \
    static int name##_entry(gears_context *context, void *memory) {                                \
        return name##_body(context, (type *)memory);                                               \
    }                                                                                              \
    static gears_frame_type_ name##_gears_type = {#type, sizeof(type), __alignof__(type)};         \
    static gears_code name = {#name,                                                               \
                              name##_entry,                                                        \
                              sizeof(type),                                                        \
                              cuda_task,                                                           \
                              NULL,                                                                \
                              0,                                                                   \
                              {&name##_gears_type, &name##_gears_type}}

/** What those macros note of a frame's type, for GEARS_RUNTIME_CHECK. It is not for users. */
typedef struct gears_frame_type_ {
    const char *text; /**< as it was spelt */
    size_t size;      /**< in bytes */
    size_t alignment; /**< likewise */
} gears_frame_type_;

#ifdef __cplusplus
#define GEARS_CHECK_FRAME(type)                                                                    \
    static_assert(__is_trivially_copyable(type) && alignof(type) <= alignof(max_align_t),          \
                  "a frame must be trivially copyable, and not over-aligned")
#else
/** A frame is copied as bytes, never destroyed, and aligned as malloc aligns. */
#define GEARS_CHECK_FRAME(type)                                                                    \
    _Static_assert(_Alignof(type) <= _Alignof(max_align_t), "a frame must not be over-aligned")
#endif

/** The frame of a segment that needs none. */
typedef char gears_no_frame;

/** Gives back the id that a segment got at its first use, for programs that make segments at run
 * time. Call it before you free the descriptor or unload its code. No Context or graph may still
 * reach the segment (a graph that runs its cleanups no longer does), and no table may still run it
 * in place of another; each table forgets what was to run in its place. A later use numbers it
 * anew. Any thread may call this. It does nothing for NULL, for a segment that was never used, and
 * for the library's own. */
GEARS_API void gears_code_unregister(gears_code *code);

/* ---- Ending a segment. */

/** gears_goto, for a caller that cannot inline. */
GEARS_ENDING int gears_hop(gears_context *ctx, gears_code *next);

/** What a Context starts with. It is for gears_goto alone. */
typedef struct __attribute__((may_alias)) gears_context_head {
    void *frame;         /**< the current one */
    gears_table *table;  /**< starts with the descriptors, by the low 16 bits of their ids */
    uint32_t frame_size; /**< in bytes */
    uint16_t next;       /**< the id of the running segment */
    uint8_t budget;      /**< the hops until the stack is unwound */
} gears_context_head;

/** Goes on at `next` with the same frame, which must be as large as `next` needs. */
__attribute__((warn_unused_result)) static inline int gears_goto(gears_context *ctx,
                                                                 gears_code *next) {
    /* With the jump in the segment itself, the processor learns where each segment's goes. Relaxed:
     * the loads only tell whether a descriptor that the caller already sees stands for itself. */
    gears_context_head *head = (gears_context_head *)(void *)ctx;
    uint16_t id = next ? (uint16_t)__atomic_load_n(&next->id, __ATOMIC_RELAXED) : 0;
    gears_code **entry = (gears_code **)(void *)head->table + id;
    if (__builtin_expect(!next || __atomic_load_n(entry, __ATOMIC_RELAXED) != next ||
                             next->frame_size > head->frame_size || head->budget <= 1,
                         0)) {
        return gears_hop(ctx, next);
    }
    head->next = id;
    head->budget--;
    return next->run(ctx, head->frame);
}

/** Enters a sub-chain at `code` with a frame of its own, copied from `frame` (zero if NULL). When
 * the sub-chain exits, the caller's frame is back and the chain goes on at `next`. */
GEARS_ENDING int gears_call(gears_context *ctx, gears_code *code, const void *frame,
                            gears_code *next);

/** Leaves the current sub-chain or, outside one, ends the Context. Children are joined first. */
GEARS_ENDING int gears_exit(gears_context *ctx);

/** Leaves the current sub-chain for `next` in place of the continuation that the caller gave.
 * With NULL it is gears_exit. */
GEARS_ENDING int gears_exit_to(gears_context *ctx, gears_code *next);

/** Fails the whole Context with a message in the manner of printf. */
GEARS_ENDING int gears_fail(gears_context *ctx, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/** As gears_fail, with an attachment that goes wherever the failure does. With no memory for that,
 * the attachment is released at once. A distributed scope reports the message alone. */
GEARS_ENDING int gears_fail_with(gears_context *ctx, gears_attachment *attachment,
                                 const char *message);

/** Gives up the thread, and goes on at `next` once the Context's token has been resumed. With no
 * token, a task goes to the back of the queue, and a lone Context returns to its caller. */
GEARS_ENDING int gears_suspend(gears_context *ctx, gears_code *next);

/* ---- Tables. */

/** Makes a table in which every segment, present or future, stands for itself. */
GEARS_API int gears_table_create(gears_table **table);

/** No Context or runtime may still use the table. NULL is fine. */
GEARS_API void gears_table_destroy(gears_table *table);

/** From now on, users of `table` run `replacement` in place of `code`. Its frame must be no larger.
 * Any thread may call this, also while the table is in use. */
GEARS_API int gears_table_replace(gears_table *table, gears_code *code, gears_code *replacement);

#endif
