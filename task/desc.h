/* Task descriptions, and making a task from one.
 *
 * A *task description* is what is known of a task once it has been checked, and before its memory
 * is taken. submit/describe.c makes one from a user's gears_task; the runtime fills them in
 * directly for spawns and system tasks. */
#ifndef GEARS_TASK_DESC_H
#define GEARS_TASK_DESC_H

#include "task/runtime.h"

typedef struct {
    gears_code *code; /* as submitted */
    segment_id first; /* the id of the segment that runs first; the table has an entry for it */
    frame_source frame;
    size_t slot_count;
    size_t claim_count;
    size_t uses_size; /* see uses.h; it includes the word for a precedence */
    task_route route;
    unsigned flags;
    size_t device;
    uint64_t precedence;
    uint64_t rank;             /* if not 0, ranks its failure in place of its sequence number */
    size_t extra_size;         /* bytes after the claims, for its waits for promises */
    size_t least_weight;       /* for backpressure: see wait/throttle.h */
    outcome_callback callback; /* with TASK_HAS_CALLBACK */
} task_desc;

/* In submit/describe.c: opens a GPU that a task can do without, and returns whether it is open. */
bool gears_gpu_is_at_hand(gears_runtime *runtime, size_t index);

/* Describes a task that starts at `code` with that frame, and has no gears. `frame` must last until
 * the task is made. */
static inline int task_desc_for(gears_table *table, gears_code *code, const void *frame,
                                unsigned flags, task_desc *desc) {
    int status = table_enter(table, code);
    if (status == GEARS_OK) {
        *desc = (task_desc){.code = code,
                            .first = code_id(code),
                            .frame = whole_frame(code, frame),
                            .flags = flags};
    }
    return status;
}

static inline size_t room_before_slots(const task_desc *desc) {
    return greater(desc->uses_size, desc->precedence > 0 ? sizeof desc->precedence : 0);
}

/* The bytes between the header and the slots. */
static inline size_t room_for_frame(const task_desc *desc) {
    return round_up(desc->frame.frame_size, sizeof(void *)) + room_before_slots(desc);
}

static inline size_t task_size(const task_desc *desc) {
    return sizeof(task_record) + room_for_frame(desc) + desc->slot_count * sizeof(gears_data *) +
           desc->claim_count * sizeof(claim) + desc->extra_size;
}

_Static_assert(offsetof(task_record, claim_count) - offsetof(task_record, domain) ==
                   sizeof(void *) + 2 * sizeof(int32_t),
               "task_init clears `domain`, `join_count` and `spawned` together");

/* Fills in the task's header, but not its frame. It goes member by member, because a compound
 * literal is built on the stack and copied, which holds up the processor. */
static inline void task_init(task_record *task, gears_scope *scope, gears_table *table,
                             const task_desc *desc, size_t size) {
    gears_context *context = &task->context;
    context->frame = task->frame;
    context->table = table;
    context->extras = NULL;
    bool has_more = desc->slot_count + desc->claim_count > 0 || desc->precedence > 0;
    context->slots = (void *)(task->frame + (has_more ? room_for_frame(desc) : 0));
    context->frame_size = (uint32_t)desc->frame.frame_size;
    context->weight_class = 0;
    context->library_next = 0;
    context_set_next(context, desc->first);
    context->slot_count = (uint16_t)desc->slot_count;
    context->budget = 0;
    context->turns = 0;
    context->device = (uint8_t)desc->device;
    context->size_class = (uint8_t)pool_class_of(size);
    context->is_task = true;
    context->has_children = false;
    context->is_in_sub_chain = false;
    task->scope.outer = scope->outer;
    task->scope.cause = NULL;
    task->parent = scope;
    task->code = desc->code;
    memset(&task->domain, 0, offsetof(task_record, claim_count) - offsetof(task_record, domain));
    task->claim_count = (uint32_t)desc->claim_count;
    context->phase = PHASE_NEW;
    context->route = (uint8_t)desc->route;
    task->flags = desc->flags;
}

/* Takes a block from the pool, and fills in the header and the frame. The caller fills the slots
 * and the claims. Returns NULL if there is no memory. */
static ALWAYS_INLINE task_record *task_take(pool_cache *cache, gears_scope *scope,
                                            const task_desc *desc) {
    size_t size = task_size(desc);
    task_record *task = pool_take(cache, size);
    if (UNLIKELY(!task)) {
        return NULL;
    }
    task_init(task, scope, scope_runtime(scope)->table, desc, size);
    frame_fill_fast(task->frame, &desc->frame);
    if (UNLIKELY(desc->precedence > 0)) {
        *task_precedence(task) = desc->precedence;
    }
    return task;
}

#endif
