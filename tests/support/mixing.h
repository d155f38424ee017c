/* For the tests of reductions: an operator whose result shows the tree, and a model of that tree.
 */
#ifndef TESTS_SUPPORT_MIXING_H
#define TESTS_SUPPORT_MIXING_H

#include "support/tasks.h"

static const size_t worker_counts[] = {1, 2, 5};

enum {
    EARLIER = 77 /* what a gear holds before the reduction */
};

/* Neither associative nor commutative. The identity is 0. */
static inline int64_t mix(int64_t left, int64_t right) {
    if (left == 0 || right == 0) {
        return left + right;
    }
    uint64_t bits = ((uint64_t)left * 1000003 + (uint64_t)right) * 0x9e3779b97f4a7c15;
    return (int64_t)((bits ^ bits >> 29) >> 1 | 1);
}

static inline void mix_each(void *into, const void *from, size_t count, void *user) {
    (void)user;
    for (size_t index = 0; index < count; index++) {
        ((int64_t *)into)[index] = mix(((int64_t *)into)[index], ((const int64_t *)from)[index]);
    }
}

static const gears_operator mixing = {
    .name = "mix", .size = sizeof(int64_t), .identity = &(const int64_t){0}, .combine = mix_each};

/* Combines `count` numbers from `first` on in pairs, then pairs of pairs, and so on. */
static inline int64_t pairwise(int64_t first, int64_t count) {
    if (count == 1) {
        return first;
    }
    int64_t left = 1;
    while (2 * left < count) {
        left *= 2;
    }
    return mix(pairwise(first, left), pairwise(first + left, count - left));
}

/* Mixes the numbers from `first` to `last` into a gear, with one task for each. */
static inline void contribute(gears_scope *to, gears_gear *gear, int64_t first, int64_t last) {
    for (int64_t value = first; value <= last; value++) {
        REQUIRE_OK(gears_submit(to, &(gears_task){.code = &set_number,
                                                  .arguments = &value,
                                                  GEARS_USES(gears_reduce(gear, &mixing))}));
    }
}

#define NUMBER(value) .code = &set_number, .arguments = (&(int64_t){value})

#endif
