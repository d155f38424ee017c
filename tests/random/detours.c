/* Waits and cancellations that a random program makes on the side. None changes the program's
 * result, although each happens amid its other tasks. */
#include "random/program.h"

#include "task/runtime.h"

#include "support/tasks.h"

#include <gears/resumable.h>
#include <sys/eventfd.h>
#include <unistd.h>

bool has_virtual_time(const gears_runtime *on) {
    return on->meta.is_serial;
}

int64_t safe_timeout_ms(gears_context *ctx) {
    return has_virtual_time(gears_runtime_of(gears_scope_of(ctx))) ? GEARS_FOREVER : HOUR_MS;
}

int wait_as_event_loop(gears_scope *outer, bool may_stall) {
    int descriptor = -1;
    int status = GEARS_ERROR_TIMEOUT;
    REQUIRE_OK(gears_scope_descriptor(outer, &descriptor));
    while (status == GEARS_ERROR_TIMEOUT || (status == GEARS_ERROR_STALLED && may_stall)) {
        REQUIRE(is_readable(descriptor, PATIENCE_MS));
        status = gears_wait(outer, 0);
    }
    return status;
}

/* ---- A tree in which every leaf waits for ever, but for one that cancels it. */

typedef struct {
    gears_scope *top;
    int depth;
    int kind;
} branch_frame;

GEARS_CODE(branch, branch_frame, f) {
    for (int kind = 0; f->depth > 0 && kind < 3; kind++) {
        gears_spawn(ctx, &branch, &(branch_frame){f->top, f->depth - 1, kind});
    }
    if (f->depth > 0) {
        return gears_exit(ctx);
    }
    if (f->kind == 0) {
        return gears_sleep(ctx, 1000, &branch);
    }
    if (f->kind == 1) {
        return gears_await(ctx, gears_needs(NEVER_KEPT), NULL, &branch);
    }
    REQUIRE_OK(gears_cancel_children(f->top));
    REQUIRE(gears_is_cancelled(ctx));
    return gears_exit(ctx);
}

GEARS_CODE(search, gears_no_frame, frame) {
    gears_spawn(ctx, &branch, &(branch_frame){gears_scope_of(ctx), .depth = 2});
    return gears_exit(ctx);
}

GEARS_CODE(stop_at_once, gears_range, range) {
    REQUIRE_OK(gears_stop_loop(ctx));
    return gears_exit(ctx);
}

/* ---- A descriptor that a child makes readable. */

typedef struct {
    gears_resume_point point;
    int descriptor;
    gears_outcome outcome;
} reader_frame;

GEARS_CODE(ring, int, descriptor) {
    REQUIRE(eventfd_write(*descriptor, 1) == 0);
    return gears_exit(ctx);
}

static void close_descriptor(void *frame) {
    close(((reader_frame *)frame)->descriptor);
}

GEARS_CODE(await_ring, reader_frame, f) {
    GEARS_RESUMABLE(f->point) {
        f->descriptor = eventfd(0, 0);
        REQUIRE_OK(gears_defer(ctx, close_descriptor, f));
        gears_spawn(ctx, &ring, &f->descriptor);
        GEARS_WAIT(gears_await_descriptor, f->descriptor, GEARS_READ, safe_timeout_ms(ctx),
                   &f->outcome);
        REQUIRE(f->outcome.status == GEARS_OK && is_readable(f->descriptor, 0));
    }
}

int take_detour(gears_context *ctx, detour_kind kind, gears_outcome *place, gears_code *next) {
    switch (kind) {
    case SLEEPS:
        return gears_sleep(ctx, 0, next);
    case TIMES_OUT:
        return gears_try_await(ctx, gears_needs(NEVER_KEPT), 0, NULL, place, next);
    case AWAITS_DESCRIPTOR:
        gears_spawn(ctx, &await_ring, NULL);
        break;
    case SEARCHES:
        gears_spawn(ctx, &search, NULL);
        break;
    case STOPS_A_LOOP:
        SUBMIT_CHILD(.code = &stop_at_once, .arguments = &(gears_range){0, 100, 1},
                     .flags = GEARS_LOOP);
        break;
    default:
        break;
    }
    return gears_goto(ctx, next);
}
