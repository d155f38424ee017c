/* The description of a task that has been checked, and the making of the task from it. */
#ifndef GEARS_TASK_DESC_H
#define GEARS_TASK_DESC_H

#include "task/runtime.h"

typedef struct {
    gears_code *code; /* as submitted */
    segment_id first; /* the id of the segment that runs first; the table has an entry for it */
    frame_source frame;
    size_t slot_count;
    size_t claim_count;
    task_route route;
    unsigned flags;
    size_t device;
    uint64_t rank;       /* in place of its sequence number, or 0 */
    size_t extra_size;   /* after the claims */
    size_t least_weight; /* see throttle.h */
} task_desc;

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

static inline size_t room_for_frame(const task_desc *desc) {
    return round_up(desc->frame.frame_size, sizeof(void *));
}

static inline size_t task_size(const task_desc *desc) {
    return sizeof(task_record) + room_for_frame(desc) + desc->slot_count * sizeof(gears_data *) +
           desc->claim_count * sizeof(claim) + desc->extra_size;
}

_Static_assert(offsetof(task_record, claim_count) - offsetof(task_record, domain) ==
                   sizeof(void *) + 2 * sizeof(int32_t),
               "task_init clears `domain`, `join_count` and `spawned` together");

/* All but the frame. Member by member: compound literals are built on the stack and copied, which
 * stalls. */
static inline void task_init(task_record *task, gears_scope *scope, gears_table *table,
                             const task_desc *desc, size_t size) {
    gears_context *context = &task->context;
    context->frame = task->frame;
    context->table = table;
    context->extras = NULL;
    bool has_gears = desc->slot_count + desc->claim_count > 0;
    context->slots = (void *)(task->frame + (has_gears ? room_for_frame(desc) : 0));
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

/* The caller fills the slots and the claims. Returns NULL if there is no memory. */
static ALWAYS_INLINE task_record *task_take(pool_cache *cache, gears_scope *scope,
                                            const task_desc *desc) {
    size_t size = task_size(desc);
    task_record *task = pool_take(cache, size);
    if (UNLIKELY(!task)) {
        return NULL;
    }
    task_init(task, scope, scope_runtime(scope)->table, desc, size);
    frame_fill_quickly(task->frame, &desc->frame);
    return task;
}

#endif
