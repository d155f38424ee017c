/** @file
 * Optional macros, by which one function waits in the middle and goes on at the next line:
 *
 *     typedef struct {
 *         gears_resume_point point;
 *         int round;
 *     } clock_frame;
 *
 *     GEARS_CODE(tick, clock_frame, f) {
 *         GEARS_RESUMABLE(f->point) {
 *             for (f->round = 0; f->round < 10; f->round++) {
 *                 gears_spawn(ctx, &work, &f->round);
 *                 GEARS_WAIT(gears_join);
 *                 GEARS_WAIT(gears_sleep, 1);
 *             }
 *         }
 *     }
 *
 * It is still a segment. A wait returns from the function, and names that same segment as `next`;
 * the block is a `switch` that jumps back to the wait. So there are traps:
 *
 * - A local variable does not outlive a wait: keep it in the frame. C++, and gcc for C, refuse a
 *   wait in the scope of an initialised local of the block. No compiler is sure to find a local
 *   that is assigned later, or a pointer to a local or a compound literal.
 * - What stands before the block runs again after each wait. That suits a pointer to a slot.
 * - A wait cannot be inside a `switch` of your own. The compiler refuses that, unless the switch is
 *   on 64 bits; the task then fails after the wait.
 * - A wait cannot be in a function that the segment calls, or share its line with another. The
 *   compiler refuses both. To wait in a helper, make it a segment, and wait for gears_call. */
#ifndef GEARS_RESUMABLE_H
#define GEARS_RESUMABLE_H

#include <gears/gears.h>

/** Where a function goes on. It lies in the frame, and is 0 except during a wait. */
typedef int32_t gears_resume_point;

/** Opens the block in which a segment may wait. To reach its end, or to `break` out of it, is
 * gears_exit. */
#define GEARS_RESUMABLE(point)                                                                     \
    for (gears_resume_point *gears_point_ = &(point), gears_line_ = *gears_point_;;                \
         gears_line_ = -1)                                                                         \
        if (*gears_point_ = 0, gears_line_ < 0)                                                    \
            return gears_exit(ctx);                                                                \
        else                                                                                       \
            switch (GEARS_LABEL_(gears_line_))                                                     \
            default:                                                                               \
                if (gears_line_ != 0)                                                              \
                    return gears_fail(ctx, "it has no wait at line %d, outside a switch",          \
                                      (int)gears_line_);                                           \
                else

/** Takes any call that ends a segment with a `next`, and its arguments between `ctx` and `next`:
 * GEARS_WAIT(gears_await, gears_read(a), NULL), or GEARS_WAIT(gears_cuda_launch, &kernel). */
#define GEARS_WAIT(...) GEARS_WAIT_AT_(__LINE__, __VA_ARGS__, gears_same_code_(ctx))

/** @cond */

/* A `next` is not const, since it may have to be numbered; this one has been. */
static inline gears_code *gears_same_code_(const gears_context *ctx) {
    union {
        const gears_code *running;
        gears_code *next;
    } same = {gears_current_code(ctx)};
    return same.next;
}

/* A label is out of the range of any narrower switch, and the compiler is told to refuse that. */
#define GEARS_LABEL_(line) (((int64_t)1 << 40) + (line))

#define GEARS_WAIT_AT_(line, call, ...)                                                            \
    do {                                                                                           \
        *gears_point_ = line;                                                                      \
        return call(ctx, __VA_ARGS__);                                                             \
        _Pragma("GCC diagnostic push") GEARS_REFUSE_TRAPS_ case GEARS_LABEL_(line) :;              \
        _Pragma("GCC diagnostic pop")                                                              \
    } while (0)

#if defined(__clang__)
#define GEARS_REFUSE_TRAPS_ _Pragma("GCC diagnostic error \"-Wswitch\"")
#elif defined(__cplusplus)
#define GEARS_REFUSE_TRAPS_
#else
/* gcc notes which variables are initialised only once it has met this warning's name. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wjump-misses-init"
#pragma GCC diagnostic pop
#define GEARS_REFUSE_TRAPS_                                                                        \
    _Pragma("GCC diagnostic error \"-Wjump-misses-init\"")                                         \
        _Pragma("GCC diagnostic error \"-Woverflow\"")
#endif

/** @endcond */

#endif
