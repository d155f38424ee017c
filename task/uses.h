/* A task's *uses*: what its slots and claims do not tell. Only a task with TASK_HAS_VIEWS or
 * TASK_HAS_TEMPORARIES has them.
 *
 * A claim is on a whole leaf, so for views they keep the mode of each slot. And they describe the
 * task's *temporaries*: the accumulators and scratch memory that it has in place of gears, from
 * when it starts until it releases its claims. reduce/temporary.h makes those.
 *
 * The header has no room for a pointer, so the uses lie just before the slots: the temporaries, the
 * modes, the count of temporaries, and the word for a precedence. */
#ifndef GEARS_TASK_USES_H
#define GEARS_TASK_USES_H

#include <gears/reduce.h>

#include "task/task.h"

typedef struct gear_root gear_root;
typedef struct tree_block tree_block;

enum {
    MAX_TEMPORARIES = 32,
    TASK_HAS_USES = TASK_HAS_VIEWS | TASK_HAS_TEMPORARIES
};

/* A node of a reduction's tree: see reduce/tree.h. With no block it is no place. */
typedef struct {
    tree_block *block;
    size_t node;
} tree_place;

/* Its slot's mode says what it is: GEARS_REDUCE an accumulator, GEARS_SCRATCH scratch memory, and
 * GEARS_READ the accumulator of others that a combining task reads. */
typedef struct {
    gear_root *root;    /* NULL while it has no memory */
    gears_gear *target; /* of an accumulator: the gear that the task named; else NULL */
    union {
        const gears_operator *op;
        size_t scratch_bytes;
    };
    tree_place place;   /* where the accumulator goes */
    tree_block *pieces; /* for a loop or a group: where its pieces' go */
    uint32_t slot;
    uint32_t run; /* the index of its run of contributions: see reduce/reduction.h */
} temporary;

static inline size_t uses_size(size_t slot_count, size_t temporary_count) {
    return temporary_count * sizeof(temporary) + round_up(slot_count, sizeof(uint64_t)) +
           2 * sizeof(uint64_t);
}

static inline uint64_t *task_temporary_count(const task_record *task) {
    return task_precedence(task) - 1;
}

static inline uint8_t *task_modes(const task_record *task) {
    return (uint8_t *)task_temporary_count(task) -
           round_up(task->context.slot_count, sizeof(uint64_t));
}

static inline temporary *task_temporaries_end(const task_record *task) {
    return (temporary *)(void *)task_modes(task);
}

/* The uses start here. */
static inline temporary *task_temporaries(const task_record *task) {
    return task_temporaries_end(task) - *task_temporary_count(task);
}

static inline size_t task_uses_size(const task_record *task) {
    return task->flags & TASK_HAS_USES
               ? uses_size(task->context.slot_count, *task_temporary_count(task))
               : 0;
}

/* For a task with TASK_HAS_TEMPORARIES. */
#define TEMPORARY_EACH(each, task)                                                                 \
    for (temporary *each = task_temporaries(task); (each) < task_temporaries_end(task); (each)++)

static inline unsigned temporary_mode(const task_record *task, const temporary *own) {
    return task_modes(task)[own->slot];
}

/* The temporary in a slot, or NULL. */
static inline temporary *task_temporary_in(const task_record *task, size_t slot) {
    if (task->flags & TASK_HAS_TEMPORARIES) {
        TEMPORARY_EACH (own, task) {
            if (own->slot == slot) {
                return own;
            }
        }
    }
    return NULL;
}

/* Copies the uses and the slots, to a task that has room for them. */
static inline void task_copy_uses(task_record *to, const task_record *from) {
    size_t before = task_uses_size(from);
    memcpy((char *)to->context.slots - before, (const char *)from->context.slots - before,
           before + from->context.slot_count * sizeof(gears_data *));
}

#endif
