/** @file
 * The main header. @ref index "The overview" has the rules that all calls follow.
 *
 * @mainpage
 * Gears: programs as graphs of small code segments, run on every core and on NVIDIA GPUs.
 *
 * A segment never waits and never returns to a caller: it names what runs next.
 *
 *     typedef struct {
 *         uint64_t n;
 *         int64_t *out;
 *         int64_t a;
 *         int64_t b;
 *     } fib_frame;
 *
 *     GEARS_CODE(fib_sum, fib_frame, f) {
 *         *f->out = f->a + f->b;
 *         return gears_exit(ctx);
 *     }
 *
 *     GEARS_CODE(fib, fib_frame, f) {
 *         if (f->n < 2) {
 *             *f->out = (int64_t)f->n;
 *             return gears_exit(ctx);
 *         }
 *         gears_spawn(ctx, &fib, &(fib_frame){.n = f->n - 1, .out = &f->a});
 *         gears_spawn(ctx, &fib, &(fib_frame){.n = f->n - 2, .out = &f->b});
 *         return gears_join(ctx, &fib_sum);
 *     }
 *
 * Unless a call says otherwise, it does not block, keeps no pointer that it is given, and returns
 * GEARS_OK or a negative status whose cause is in gears_last_error(). What it works on comes first,
 * and the places for its results last; those must not be NULL. A call that makes one object
 * stores NULL if it fails.
 *
 * A thread may be ended by pthread_cancel while it blocks in a wait, a close, an acquire or a
 * slowed submission. The runtime stays whole, and the tasks stay pending. Other calls finish first.
 *
 * Structs of options grow at the end, so clear them before you fill them in. Each inline function
 * that does more than fill in a struct has an exported twin, for other languages: its name with
 * `_sized`, or gears_hop for gears_goto. A name that ends in an underscore is for the headers
 * alone.
 *
 * The optional parts have headers of their own: cuda.h, inspect.h, mpi.h, queue.h, resumable.h,
 * segments.h and tree.h; gears.hpp for C++; and reduce.cuh for kernels. */
#ifndef GEARS_GEARS_H
#define GEARS_GEARS_H

#include <gears/code.h>
#include <gears/context.h>
#include <gears/control.h>
#include <gears/data.h>
#include <gears/gear.h>
#include <gears/graph.h>
#include <gears/machine.h>
#include <gears/reduce.h>
#include <gears/runtime.h>
#include <gears/status.h>
#include <gears/store.h>
#include <gears/task.h>

#endif
