/* Combining one array into another with an operator, and the tasks that do so.
 *
 * A *combining task* (TASK_COMBINES) updates slot 0 with the accumulator in slot 1. A *merge* is a
 * system task for two accumulators that the depositing thread cannot combine itself, as when one is
 * on a GPU. A *fold* combines a reduction's result into its gear: see reduction.h.
 *
 * Such a task runs on a GPU exactly if one of its accumulators was launched on. So where values
 * combine depends on where the contributions were placed, and not on timing. */
#ifndef GEARS_TASK_REDUCE_COMBINE_H
#define GEARS_TASK_REDUCE_COMBINE_H

#include "task/data/gear.h"
#include "task/desc.h"
#include "task/uses.h"

/* The start of a combining task's frame. */
typedef struct {
    gears_code shown; /* the task's `code`, with the operator's name and launch */
    const gears_operator *op;
    uint64_t values_per_element; /* for the built-in kernels */
} combine_frame;

static inline const char *operator_name(const gears_operator *op) {
    return op->name ? op->name : "reduction";
}

/* Checks a user's operator, and that it suits the gear. */
int gears_operator_check(const gears_operator *op, const gears_gear *target);

/* A built-in operator's kernel for finishing an accumulator: see cuda/launch/accumulator.c. */
typedef struct {
    unsigned number; /* by which reduce.cuh knows the operator; 0 if that is not built in */
    const char *kernel;
    const char *image;
} operator_finisher;

operator_finisher gears_operator_finisher(const gears_operator *op);

void gears_fill_with_identity(char *memory, size_t bytes, const gears_operator *op);

/* On the host. The two have one shape, and `from` has no gaps. */
void gears_combine(const gears_operator *op, gears_data *into, const gears_data *from);

/* Describes a combining task that has no claims, with a frame of that size. */
int gears_combine_describe(gears_runtime *runtime, size_t frame_size, task_desc *desc);

/* For a task that is made from that description, and whose first slot is `into`. Its temporaries
 * are none for slot 0, and then the input. */
void gears_combine_init(task_record *task, const gears_operator *op, gears_gear *into);

/* Sets slot 1. With NULL the task does nothing. */
void gears_combine_give_input(task_record *task, gear_root *input);

/* Returns a merge that is ready, and will deposit its result at `place`; or NULL, with no memory.
 */
task_record *gears_merge_make(tree_place place, gear_root *left, gear_root *right);

#endif
