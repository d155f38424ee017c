/** @file
 * Reductions: many tasks, or the pieces of a loop, add to one gear and do not wait for each other.
 *
 *     gears_reduce(heat, GEARS_SUM(double))
 *
 * reduce.cuh has the kernels' side. */
#ifndef GEARS_REDUCE_H
#define GEARS_REDUCE_H

#include <gears/gear.h>

/** How values combine. It must be associative, and need not commute. It stays at its address,
 * unchanged, while a task that names it is recorded, or its scope has not been waited for. */
typedef struct gears_operator {
    const char *name;     /**< for messages and the tools; may be NULL */
    size_t size;          /**< of one value, in bytes; at most 256 on a GPU */
    const void *identity; /**< the value that changes nothing */
    /** Sets each of `count` values at `into` to itself combined with the later value at `from`. Any
     * worker may call it, and it makes no call of Gears. */
    void (*combine)(void *into, const void *from, size_t count, void *user);
    /** The same on a GPU, with `into` in slot 0 and `from` in slot 1. Both have the gear's shape,
     * counted in its elements, and `into` may have gaps. Without it, a task that reduces cannot
     * launch. */
    const gears_cuda_task *cuda;
    void *user;        /**< passed to `combine` */
    void *reserved[2]; /**< must be 0 */
} gears_operator;

/** An access that contributes to an array or a struct, each of whose elements is one or more of the
 * operator's values. The slot is not the gear but an *accumulator* of the same shape, with no gaps,
 * which starts at the identity. Each piece of a loop has its own.
 *
 * A contribution waits for nothing on the gear. Those in a row from one scope, with one handle and
 * one operator, make one reduction. The next other access to the gear, a join, or a wait that finds
 * the scope empty ends it, and sees the accumulators combined into the earlier contents. They
 * combine in pairs, by their order of submission. So for one placement on cores and GPUs the result
 * has the same bits on any number of workers, replayed or not.
 *
 * A contribution that does not succeed poisons the gear. A task uses the gear in no other way, and
 * its children may only contribute likewise. It has at most 32 accumulators and scratch slots. The
 * gear cannot be named by its key, and its type is not checked, only its size. */
static inline gears_access gears_reduce(gears_gear *gear, const gears_operator *op) {
    gears_access access = gears_use(gear, GEARS_REDUCE);
    access.key = (uintptr_t)op;
    return access;
}

/** What the three macros below call. `name` is "sum", "min" or "max"; `kind` is 'i', 'u' or 'f',
 * for signed, unsigned or floating; and `size` is 4 or 8. It returns NULL for anything else. */
GEARS_API const gears_operator *gears_builtin_operator(const char *name, char kind, size_t size);

/** For those macros alone. */
#define GEARS_OPERATOR_OF_(name, type)                                                             \
    gears_builtin_operator(name, "uif"[((type)-1 < 1) + ((type)1 / 2 * 2 > 0)], sizeof(type))

/** The sum of integers of 32 or 64 bits, which wraps; or of float or double. */
#define GEARS_SUM(type) GEARS_OPERATOR_OF_("sum", type)
/** Their minimum. It is NaN if any value is. */
#define GEARS_MIN(type) GEARS_OPERATOR_OF_("min", type)
/** Their maximum, likewise. */
#define GEARS_MAX(type) GEARS_OPERATOR_OF_("max", type)

#endif
