/*     walk <-> look <-> climb        look calls the sub-chain that scores a neighbourhood */
#include "chordal/learn/search.h"

#include "common/random.h"

static const uint32_t region_size = 10;
static const double least_heat = 2;
static const double cooling = 5;     /* a round's first temperature over its last */
static const double negligible = 10; /* a move that is so many temperatures behind is never drawn */

/* ---- Steepest ascent. */

GEARS_DECLARE(look, walker *);

GEARS_CODE(climb, walker *, frame) {
    walker *chain = *frame;
    move steepest = {.change = 0};
    EACH_ITEM (const move, next, chain->near.moves) {
        if (next->change > steepest.change + ROUNDING) {
            steepest = *next;
        }
    }
    if (steepest.change == 0) {
        ranking_offer(&chain->best, &chain->current, NULL);
        return gears_exit(ctx);
    }
    model_apply(&chain->current, steepest);
    chain->moves++;
    return gears_goto(ctx, &look);
}

/* ---- Drawn moves. */

static bool is_recent(const walker *chain, edge pair) {
    for (size_t index = 0; index < RECENT_MOVES; index++) {
        if (chain->recent[index].one == pair.one && chain->recent[index].other == pair.other) {
            return true;
        }
    }
    return false;
}

/* The barriers between good models grow with the rows, as the worth of an edge does. So it falls
 * from half of that, by the same factor at each move. */
static double temperature_of(const walker *chain) {
    const model *best = &chain->best.items[0];
    double hottest = fmax(least_heat, best->score / (double)(best->edges.count + 1) / 2);
    return hottest / pow(cooling, (double)chain->moves / (double)chain->draws);
}

/* A move's chance goes as exp(change / temperature). Each in turn replaces the one that was drawn
 * with its share of the weights so far. It returns NULL if all are recent. */
static const move *draw_move(walker *chain) {
    double greatest = -INFINITY;
    EACH_ITEM (const move, next, chain->near.moves) {
        greatest =
            next->change > greatest && !is_recent(chain, next->pair) ? next->change : greatest;
    }
    double temperature = temperature_of(chain);
    double weights = 0;
    const move *drawn = NULL;
    EACH_ITEM (const move, next, chain->near.moves) {
        if (next->change > greatest - negligible * temperature && !is_recent(chain, next->pair)) {
            double weight = exp((next->change - greatest) / temperature);
            weights += weight;
            drawn = random_fraction(&chain->random) * weights < weight ? next : drawn;
        }
    }
    return drawn;
}

GEARS_CODE(walk, walker *, frame) {
    walker *chain = *frame;
    const move *drawn = draw_move(chain);
    chain->recent[chain->moves++ % RECENT_MOVES] = drawn ? drawn->pair : (edge){0};
    if (drawn) {
        model_apply(&chain->current, *drawn);
        ranking_offer(&chain->best, &chain->current, NULL);
    }
    return gears_goto(ctx, &look);
}

GEARS_DEFINE(look, walker *, frame) {
    walker *chain = *frame;
    bool is_drawing = chain->moves < chain->draws;
    chain->near.closeness = is_drawing ? chain->near.closeness : 0;
    return survey(ctx, &chain->near, is_drawing ? &walk : &climb);
}

/* The region is a variable and those most correlated with it. To heat the whole model would undo
 * more than a round could mend, and would leave no part for the other chains to improve. */
void submit_chain(gears_context *ctx, walker *chain, uint64_t draws) {
    size_t count = chain->near.judge->variables;
    chain->near.centre = (uint32_t)(random_next(&chain->random) % count);
    size_t row = chain->near.centre * count;
    uint32_t last =
        chain->near.judge->partners[row + (count < region_size ? count : region_size) - 1];
    chain->near.closeness = fabs(chain->near.judge->products[row + last]);
    chain->draws = draws;
    chain->moves = 0;
    gears_submit(gears_scope_of(ctx), &(gears_task){.code = &look,
                                                    .arguments = &chain,
                                                    GEARS_USES(pass_on(gears_slot_gear(ctx, 0)))});
}
