/* Branch and bound for the knapsack problem. Each round looks for any packing that beats the best
 * so far: first by a loop over swaps of two items, and then in a tree of tasks. The first to find
 * one stops the loop or cancels the tree, and the search goes on with that answer. A tree that
 * finds none has proved the best. */
#include "common/program.h"
#include "search/knapsack.h"

#include <gears/resumable.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    SPAWNING_LEVELS = 12, /* below those, a task searches its subtree itself */
    PROGRESS_MS = 1000
};

/* What the tasks of one round share. */
typedef struct {
    const knapsack *sack;
    packing best;
    gears_scope *tree;
    atomic_bool is_won; /* it only chooses the winner: the join publishes `better` */
    packing better;
} round_state;

/* Returns whether the packing ends the round. */
static bool offer(round_state *round, packing packed) {
    if (packed.weight > round->sack->capacity || packed.value <= round->best.value) {
        return false;
    }
    if (!atomic_exchange(&round->is_won, true)) {
        round->better = packed;
    }
    return true;
}

typedef struct {
    gears_range items;
    round_state *round;
} swap_frame;

GEARS_CODE(try_swaps, swap_frame, f) {
    const knapsack *sack = f->round->sack;
    for (size_t item = f->items.begin; item < f->items.end; item++) {
        packing changed = toggle_item(sack, f->round->best, item);
        for (size_t other = 0; other < item; other++) {
            if (offer(f->round, toggle_item(sack, changed, other))) {
                program_check(gears_stop_loop(ctx));
                return gears_exit(ctx);
            }
        }
    }
    return gears_exit(ctx);
}

/* The items before `next` are decided. */
typedef struct {
    round_state *round;
    packing packed;
    size_t next;
} node;

static void explore(gears_context *ctx, node at);

GEARS_CODE(branch, node, at) {
    explore(ctx, *at);
    return gears_exit(ctx);
}

static void explore(gears_context *ctx, node at) {
    const knapsack *sack = at.round->sack;
    if (at.packed.weight > sack->capacity || gears_is_cancelled(ctx) ||
        knapsack_bound(sack, at.packed, at.next) <= at.round->best.value) {
        return;
    }
    if (offer(at.round, at.packed)) {
        program_check(gears_cancel_children(at.round->tree));
        return;
    }
    if (at.next >= sack->count) {
        return;
    }
    node with = {at.round, toggle_item(sack, at.packed, at.next), at.next + 1};
    node without = {at.round, at.packed, at.next + 1};
    if (at.next < SPAWNING_LEVELS) {
        gears_spawn(ctx, &branch, &without);
        gears_spawn(ctx, &branch, &with);
    } else {
        explore(ctx, with);
        explore(ctx, without);
    }
}

/* The gear of the search. */
typedef struct {
    knapsack sack;
    packing best;
    uint64_t rounds;
} problem;

typedef struct {
    gears_resume_point point;
    round_state round;
} search_frame;

GEARS_CODE(search, search_frame, f) {
    problem *own = slot_memory(ctx, 0);
    GEARS_RESUMABLE(f->point) {
        do {
            f->round = (round_state){&own->sack, own->best, .tree = gears_scope_of(ctx)};
            gears_submit(
                gears_scope_of(ctx),
                &(gears_task){.code = &try_swaps,
                              .arguments = &(swap_frame){{0, own->sack.count, 1}, &f->round},
                              .flags = GEARS_LOOP});
            GEARS_WAIT(gears_join);
            if (!f->round.is_won) {
                gears_spawn(ctx, &branch, &(node){.round = &f->round});
                GEARS_WAIT(gears_join);
            }
            own->best = f->round.is_won ? f->round.better : own->best;
            own->rounds++;
        } while (f->round.is_won);
    }
}

typedef struct {
    gears_resume_point point;
    int seconds;
    gears_outcome outcome;
} watch_frame;

/* Starts the search, and on a terminal says each second that it is still at work. */
GEARS_CODE(watch, watch_frame, f) {
    gears_gear *solved = gears_slot_gear(ctx, 0);
    GEARS_RESUMABLE(f->point) {
        gears_submit(gears_scope_of(ctx),
                     &(gears_task){.code = &search, GEARS_USES(gears_update(solved))});
        while (isatty(STDERR_FILENO)) {
            GEARS_WAIT(gears_try_await, gears_read(solved), PROGRESS_MS, NULL, &f->outcome);
            if (f->outcome.status != GEARS_ERROR_TIMEOUT) {
                break;
            }
            program_note("still searching after %d s", ++f->seconds);
        }
    }
}

int main(int argc, char **argv) {
    uint64_t items = 50;
    const program_option options[] = {
        {"items", "how many (default 50)", &items, 1, .most = MAX_ITEMS}, {0}};
    const program_description program = {"gears-search", "Packs a knapsack by branch and bound.",
                                         options, .takes_seed = true};
    program_settings settings = program_start(&program, argc, argv);
    problem solved = {.sack = knapsack_generate(items, settings.seed)};

    gears_runtime *runtime = program_runtime(&settings);
    gears_scope *scope = gears_runtime_scope(runtime);
    gears_gear *gear = program_borrow(scope, "problem", GEARS_VALUE(problem, &solved));
    gears_time time = {0};
    gears_time_start(&time);
    program_run(scope, &(gears_task){.code = &watch, GEARS_USES(gears_update(gear))});
    gears_time_stop(&time);
    program_check(gears_runtime_destroy(runtime));
    return program_finish(&settings,
                          json_pack("{ss sI sI sI sf sb}", "device", "cpu", "items",
                                    (json_int_t)items, "value", (json_int_t)solved.best.value,
                                    "rounds", (json_int_t)solved.rounds, "ms", milliseconds(time),
                                    "verified", knapsack_is_best(&solved.sack, solved.best)));
}
