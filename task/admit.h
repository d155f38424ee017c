/* The steps by which a task enters a scope. They are made between gears_admission_begin and
 * admission_end, in the order in which they stand here. */
#ifndef GEARS_TASK_ADMIT_H
#define GEARS_TASK_ADMIT_H

#include "base/error.h"
#include "task/worker.h"

typedef struct {
    gears_code *code;  /* as submitted */
    gears_code *first; /* the segment that runs first; the table has an entry for it */
    frame_plan frame;
    size_t slot_count;
    size_t claim_count;
    task_route route;
    unsigned flags;
    size_t device;
} task_recipe;

/* A worker admits a child, or a task of the outer scope that it is working for, with no lock on
 * the scope, and queues it for itself. So many workers can submit at once. Any other thread locks
 * the outer scope. */
typedef struct {
    gears_scope *scope;
    worker *runner; /* NULL if the scope is locked */
} admission;

static inline admission admission_of_child(task_record *parent) {
    return (admission){&parent->scope, parent->runner};
}

admission gears_admission_begin(gears_scope *scope);

/* For a parent that has been refused a child, or whose count of children is full. */
int gears_task_allow_child(task_record *parent);

static inline size_t room_for_frame(const task_recipe *recipe) {
    return round_up(recipe->frame.frame_size, sizeof(void *));
}

/* Member by member: compound literals are built on the stack and copied, which stalls. */
static inline void task_init(task_record *task, gears_scope *scope, const task_recipe *recipe,
                             size_t size) {
    gears_context *context = &task->context;
    context->frame = task->frame;
    context->table = scope_runtime(scope)->table;
    context->extras = NULL;
    context->slots = (void *)(task->frame + room_for_frame(recipe));
    context->frame_size = (uint32_t)recipe->frame.frame_size;
    context->next = code_id(recipe->first);
    context->slot_count = (uint16_t)recipe->slot_count;
    context->turns = 0;
    context->device = (uint8_t)recipe->device;
    context->is_task = true;
    context->has_children = false;
    task->scope.outer = scope->outer;
    task->scope.cause = NULL;
    task->parent = scope;
    task->code = recipe->code;
    task->family = NULL;
    atomic_init(&task->awaited, 0);
    task->spawned = 0;
    task->claim_count = (uint32_t)recipe->claim_count;
    task->size_class = (uint8_t)pool_class_of(size);
    task->phase = PHASE_NEW;
    task->route = (uint8_t)recipe->route;
    task->flags = (uint8_t)recipe->flags;
    if (recipe->frame.argument_size == 0 && room_for_frame(recipe) == sizeof(void *)) {
        memset(task->frame, 0, sizeof(void *)); /* a gears_no_frame, with no call into libc */
    } else {
        frame_fill(task->frame, &recipe->frame);
    }
}

/* The caller fills the slots and the claims. */
static inline int task_make(admission entry, const task_recipe *recipe, task_record **made) {
    gears_scope *scope = entry.scope;
    if (!scope_is_outer(scope)) {
        task_record *parent = task_of_scope(scope);
        bool is_usual = parent->spawned < INT32_MAX && !(parent->flags & TASK_REFUSED);
        int status = UNLIKELY(!is_usual) ? gears_task_allow_child(parent) : GEARS_OK;
        if (status != GEARS_OK) {
            return status;
        }
    }
    size_t size = sizeof(task_record) + room_for_frame(recipe) +
                  recipe->slot_count * sizeof(gears_data *) + recipe->claim_count * sizeof(claim);
    task_record *task = pool_take(entry.runner ? &entry.runner->cache : &scope->outer->cache, size);
    if (UNLIKELY(!task)) {
        return no_memory_for("a task");
    }
    task_init(task, scope, recipe, size);
    *made = task;
    return GEARS_OK;
}

static inline void task_set_claim(task_record *task, size_t index, order_node *node,
                                  unsigned mode) {
    task_claims(task)[index] = (claim){.task = task, .node = node, .mode = (uint8_t)mode};
}

/* Counts the task in its scope. From here on it is accepted. */
void gears_task_accept(admission entry, task_record *task);

/* With every claim's node locked, or unknown to other threads: enrols the task, and returns
 * whether it is ready. If it is not, it may run and be freed as soon as a lock is given up. */
bool gears_task_enrol(task_record *task);

/* Queues a user's task if it is ready (or else `ready` is NULL). */
static inline void admission_end(admission entry, task_record *ready) {
    if (ready) {
        schedule(entry.runner, ready);
    }
    if (!entry.runner) {
        spin_give(&entry.scope->outer->lock);
    }
}

/* The same for a task of the runtime's own, which is brief, and so runs here and now. */
void gears_admission_end_here(admission entry, task_record *ready);

/* For a child with no claims, this stands for all the steps after task_make. */
static inline void task_start_child(task_record *parent, task_record *child, uint64_t sequence) {
    child->sequence = sequence;
    parent->spawned++;
    parent->context.has_children = true;
    schedule(parent->runner, child);
}

#endif
