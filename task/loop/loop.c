/* A loop's own task: see loop.h. */
#include "task/loop/loop.h"

#include "base/clock.h"
#include "codegear/dispatch.h"
#include "task/loop/history.h"
#include "task/loop/pieces.h"
#include "task/loop/shares.h"
#include "task/reduce/temporary.h"

enum {
    FEWEST_REDUCING_PIECES = 32,
    MOST_REDUCING_PIECES = 256,
    STEPS_PER_ACCUMULATED = 1024 /* so that a piece's work outweighs its accumulator */
};

/* While the pieces run, the time of their start takes the place of the grain in the frame of the
 * loop's own task. */
typedef struct {
    size_t begin;
    size_t end;
    int64_t start_ns;
} timed_range;

/* ---- Planning. */

/* The default for a loop that reduces; or 0 for one that has only scratch. */
static size_t reducing_grain(const task_record *loop, size_t length) {
    size_t accumulated = gears_accumulator_length(loop);
    if (accumulated == 0) {
        return 0;
    }
    size_t pieces = MOST_REDUCING_PIECES;
    while (pieces > FEWEST_REDUCING_PIECES &&
           length / pieces / STEPS_PER_ACCUMULATED < accumulated) {
        pieces /= 2;
    }
    return (length - 1) / pieces + 1;
}

/* Off the deques, only the shares run side by side, so there are as many as could run at once. */
static loop_plan plan_off_deques(gears_range range, size_t workers) {
    size_t enough = MOST_PIECES_PER_WORKER * workers;
    if (range.grain == 0) {
        range.grain = (range_length(range) - 1) / enough + 1;
    }
    enough = greater(enough, MAX_BLOCKING_THREADS);
    uint32_t nodes = gears_nodes_by_halving(range, enough);
    return (loop_plan){
        .grain = range.grain, .node_count = nodes, .share_count = (uint32_t)lesser(nodes, enough)};
}

/* With no history, as under a tool, a loop is taken to be long. */
static loop_plan plan_on_deques(gears_range range, size_t workers, loop_history *history,
                                bool has_reducing_grain) {
    size_t pieces = history ? gears_loop_pieces_per_worker(history) : MOST_PIECES_PER_WORKER;
    loop_plan plan = {.grain = range.grain,
                      .homes = history && pieces == MOST_PIECES_PER_WORKER ? history->homes : NULL,
                      .is_even = range.grain == 0,
                      .renews_pieces = has_reducing_grain && pieces == 1};
    if (plan.is_even) {
        plan.node_count = (uint32_t)lesser(range_length(range), pieces * workers);
        plan.grain = (range_length(range) - 1) / plan.node_count + 1;
    } else {
        plan.node_count = gears_nodes_by_halving(
            range, plan.renews_pieces ? MOST_REDUCING_PIECES : MOST_PIECES_PER_WORKER * workers);
    }
    plan.share_count = (uint32_t)lesser(plan.node_count, workers);
    return plan;
}

static loop_plan plan_for(const task_record *loop, gears_range range, loop_history *history) {
    size_t workers = task_runtime(loop)->worker_count;
    size_t given_grain = range.grain;
    if (UNLIKELY(loop->flags & TASK_HAS_TEMPORARIES) && given_grain == 0) {
        range.grain = reducing_grain(loop, range_length(range));
    }
    return loop->context.route == ROUTE_NORMAL
               ? plan_on_deques(range, workers, history, range.grain != given_grain)
               : plan_off_deques(range, workers);
}

/* ---- The segments. */

static loop_history *history_of(const task_record *loop) {
    const timed_range *range = (const timed_range *)(const void *)loop->frame;
    return gears_loop_history(task_runtime(loop), loop->code, range->end - range->begin);
}

static int end_loop(gears_context *context, void *frame) {
    task_record *loop = task_of_context(context);
    gears_loop_note_time(history_of(loop), gears_clock_ns() - ((timed_range *)frame)->start_ns);
    gears_deal_forget(loop);
    return STEP_EXIT;
}

static gears_code end_code = {LIBRARY_SEGMENT(end_code), .name = "loop", .run = end_loop,
                              .frame_size = sizeof(timed_range)};

static int start_timed(task_record *loop, const loop_plan *plan) {
    int step = context_aim(&loop->context, &end_code, STEP_JOIN);
    if (step != STEP_JOIN) {
        return step;
    }
    int64_t now = gears_clock_ns();
    ((timed_range *)(void *)loop->frame)->start_ns = now;
    int status = gears_shares_deal(loop, plan, now) ? GEARS_OK : gears_shares_spawn(loop, plan);
    return status == GEARS_OK ? STEP_JOIN : status;
}

/* The body always runs in a piece, even for a range within the grain, so that what it may do does
 * not depend on how short the range is. What a tool sees must not depend on timing, and it must
 * see each task made by its parent. So under a tool a loop has no history, and is not dealt. */
static int start_loop(gears_context *context, void *frame) {
    task_record *loop = task_of_context(context);
    gears_range range = *(gears_range *)frame;
    if (range.begin >= range.end) {
        return STEP_EXIT;
    }
    bool is_timed = context->route == ROUTE_NORMAL && !task_runtime(loop)->inspector;
    loop_plan plan = plan_for(loop, range, is_timed ? history_of(loop) : NULL);
    int status = table_enter(context->table, &gears_group_code);
    status = status == GEARS_OK ? temporaries_divide(loop, plan.node_count) : status;
    if (status == GEARS_OK && is_timed) {
        return start_timed(loop, &plan);
    }
    status = status == GEARS_OK ? gears_shares_spawn(loop, &plan) : status;
    return status == GEARS_OK ? STEP_EXIT : status;
}

static gears_code loop_code = {LIBRARY_SEGMENT(loop_code), .name = "loop", .run = start_loop,
                               .frame_size = sizeof(gears_range)};

gears_code *gears_loop_code(void) {
    return &loop_code;
}

bool gears_code_splits_loop(const gears_code *code) {
    return code == &loop_code || code == &gears_group_code;
}
