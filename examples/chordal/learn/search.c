/*     start -> merge -> explore <-> take_in
 *       |
 *       +-> look <-> walk          a task for each chain
 *
 * `look` and `explore` call the sub-chain that scores a neighbourhood. Chains share nothing that
 * changes, so a seed gives one result on any number of workers. */
#include "chordal/learn/search.h"

#include "chordal/learn/survey.h"
#include "common/program.h"

#include <stdlib.h>

enum {
    CHAIN_REACH = 4,
    RECENT_MOVES = 2
};

static const double least_first_temperature = 2;
static const double last_temperature = 0.4;
static const double negligible = 10; /* a move that is so many temperatures behind is never drawn */

typedef struct {
    const search_settings *settings;
    model current;
    neighbourhood near;
    ranking best;
    uint64_t iteration;
    uint64_t random;
    edge recent[RECENT_MOVES];
} walker;

typedef struct {
    walker *chains;
    walker *finisher;
} search_frame;

/* ---- A chain. */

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
    const model *best = &chain->best.models[0];
    double hottest = fmax(least_first_temperature, best->score / (double)(best->count + 1) / 2);
    double progress = (double)chain->iteration / (double)chain->settings->iterations;
    return hottest * pow(last_temperature / hottest, progress);
}

/* A move's chance goes as exp(change / temperature). Each in turn replaces the one that was drawn
 * with its share of the weights so far. It returns NULL if all are recent. */
static const move *draw_move(walker *chain) {
    const move *moves = chain->near.moves;
    const move *end = moves + chain->near.move_count;
    double greatest = -INFINITY;
    for (const move *next = moves; next < end; next++) {
        greatest =
            next->change > greatest && !is_recent(chain, next->pair) ? next->change : greatest;
    }
    double temperature = temperature_of(chain);
    double weights = 0;
    const move *drawn = NULL;
    for (const move *next = moves; next < end; next++) {
        if (next->change > greatest - negligible * temperature && !is_recent(chain, next->pair)) {
            double weight = exp((next->change - greatest) / temperature);
            weights += weight;
            drawn = random_fraction(&chain->random) * weights < weight ? next : drawn;
        }
    }
    return drawn;
}

GEARS_DECLARE(look, walker *);

GEARS_CODE(walk, walker *, frame) {
    walker *chain = *frame;
    const move *drawn = draw_move(chain);
    chain->recent[chain->iteration++ % RECENT_MOVES] = drawn ? drawn->pair : (edge){0};
    if (drawn) {
        model_apply(&chain->current, *drawn);
        ranking_offer(&chain->best, &chain->current, NULL);
    }
    return gears_goto(ctx, &look);
}

GEARS_DEFINE(look, walker *, frame) {
    walker *chain = *frame;
    if (chain->iteration == chain->settings->iterations) {
        return gears_exit(ctx);
    }
    return survey(ctx, &chain->near, &chain->current, chain->settings->on, &walk);
}

/* ---- Around the best: it ends when no neighbour of theirs is better than the last of them. */

GEARS_DECLARE(explore, search_frame);

static int compare_changes(const void *one, const void *other) {
    const move *first = one;
    const move *second = other;
    return (first->change < second->change) - (first->change > second->change);
}

/* The best go first, so that few are copied only to be pushed out. */
GEARS_CODE(take_in, search_frame, frame) {
    walker *finisher = frame->finisher;
    neighbourhood *near = &finisher->near;
    qsort(near->moves, near->move_count, sizeof(move), compare_changes);
    for (size_t index = 0; index < near->move_count; index++) {
        ranking_offer(&finisher->best, &finisher->current, &near->moves[index]);
    }
    return gears_goto(ctx, &explore);
}

GEARS_DEFINE(explore, search_frame, frame) {
    walker *finisher = frame->finisher;
    for (model *next = finisher->best.models; next < finisher->best.models + finisher->best.count;
         next++) {
        if (!next->is_explored) {
            next->is_explored = true;
            model_copy(&finisher->current, next);
            return survey(ctx, &finisher->near, &finisher->current, finisher->settings->on,
                          &take_in);
        }
    }
    return gears_exit(ctx);
}

GEARS_CODE(merge, search_frame, frame) {
    walker *finisher = frame->finisher;
    ranking_offer(&finisher->best, &finisher->current, NULL);
    for (const walker *chain = frame->chains; chain < finisher; chain++) {
        for (size_t rank = 0; rank < chain->best.count; rank++) {
            ranking_offer(&finisher->best, &chain->best.models[rank], NULL);
        }
    }
    return gears_goto(ctx, &explore);
}

/* ---- The whole. */

static gears_access pass_on(gears_gear *products) {
    return gears_use(products, GEARS_READ | GEARS_ORDER_ONLY);
}

GEARS_CODE(start, search_frame, frame) {
    for (walker *chain = frame->chains; chain < frame->finisher; chain++) {
        gears_submit(gears_scope_of(ctx),
                     &(gears_task){.code = &look,
                                   .arguments = &chain,
                                   GEARS_USES(pass_on(gears_slot_gear(ctx, 0)))});
    }
    return gears_join(ctx, &merge);
}

static int compare_edges(const void *one, const void *other) {
    const edge *first = one;
    const edge *second = other;
    int order = compare_vertices(&first->one, &second->one);
    return order ? order : compare_vertices(&first->other, &second->other);
}

static int compare_models(const void *one, const void *other) {
    const model *first = one;
    const model *second = other;
    if (first->score != second->score) {
        return first->score > second->score ? -1 : 1;
    }
    return first->hash < second->hash ? -1 : first->hash > second->hash;
}

/* A sum of many changes has gathered rounding errors, which differ between devices. */
static void score_anew(const scorer *judge, ranking *best) {
    for (model *next = best->models; next < best->models + best->count; next++) {
        qsort(next->edges, next->count, sizeof(edge), compare_edges);
        graph shape = graph_make(judge->variables, next->edges, next->count);
        next->score = score_model(judge, &shape);
        graph_free(&shape);
        if (isnan(next->score)) {
            program_fail(EXIT_RUN_FAILED,
                         "a Cholesky factorisation failed in a model that was found");
        }
    }
    qsort(best->models, best->count, sizeof(model), compare_models);
}

ranking search_models(gears_scope *scope, const scorer *judge, const search_settings *settings) {
    walker *walkers = program_allocate(settings->chains + 1, sizeof *walkers);
    walker *finisher = &walkers[settings->chains];
    uint64_t seeds = settings->seed;
    for (walker *next = walkers; next <= finisher; next++) {
        *next = (walker){settings,
                         .near = {judge, .reach = next < finisher ? CHAIN_REACH : settings->top},
                         .best = ranking_make(settings->top), .random = random_next(&seeds)};
    }
    gears_gear *products = NULL;
    program_check(gears_borrow(
        scope, GEARS_MATRIX(double, judge->products, judge->variables, judge->variables), NULL,
        NULL, &products));
    program_check(gears_submit(scope, &(gears_task){.code = &start,
                                                    .arguments = &(search_frame){walkers, finisher},
                                                    GEARS_USES(pass_on(products))}));
    program_check(gears_destroy(scope, products));
    program_check(gears_wait(scope, GEARS_FOREVER));
    ranking best = finisher->best;
    finisher->best = (ranking){0};
    for (walker *next = walkers; next <= finisher; next++) {
        free(next->current.edges);
        neighbourhood_free(&next->near);
        ranking_free(&next->best);
    }
    free(walkers);
    score_anew(judge, &best);
    return best;
}
