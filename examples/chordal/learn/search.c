/*     start -> fan_out <-> merge        a round, with a task for each chain
 *       |         |
 *   one chain  explore <-> take_in      after the last round
 *   that climbs
 *
 * Chains meet only in merge, in a fixed order: one seed gives one result on any workers. */
#include "chordal/learn/search.h"

#include "common/random.h"

#include <stdlib.h>

enum {
    CHAIN_REACH = 4,
    LEAST_DRAWS = 25 /* in a round: fewer would not pay for the merge */
};

typedef struct {
    search_settings *settings;
    walker *chains;
    walker *leader; /* it goes before them, and after; its current model is where a round starts */
    double empty_score; /* the whole score of the model with no edges */
    uint64_t moves;     /* of all chains so far */
} search_frame;

static double whole_score(const scorer *judge, const model *given) {
    graph shape = graph_make(judge->variables, given->edges.items, given->edges.count);
    double score = score_model(judge, &shape);
    graph_free(&shape);
    return score;
}

/* ---- Around the best: it ends when no neighbour of theirs is better than the last of them. */

GEARS_DECLARE(explore, search_frame);

static int compare_changes(const void *one, const void *other) {
    return COMPARE(((const move *)other)->change, ((const move *)one)->change);
}

/* The best go first, so that few are copied only to be pushed out. */
GEARS_CODE(take_in, search_frame, frame) {
    walker *leader = frame->leader;
    move *moves = leader->near.moves.items;
    size_t wanted = 0;
    for (size_t index = 0; index < leader->near.moves.count; index++) {
        moves[wanted] = moves[index];
        wanted += ranking_wants(&leader->best, leader->current.score + moves[index].change);
    }
    qsort(moves, wanted, sizeof(move), compare_changes);
    for (size_t index = 0; index < wanted; index++) {
        ranking_offer(&leader->best, &leader->current, &moves[index]);
    }
    return gears_goto(ctx, &explore);
}

GEARS_DEFINE(explore, search_frame, frame) {
    walker *leader = frame->leader;
    EACH_ITEM (model, next, leader->best) {
        if (!next->is_explored) {
            next->is_explored = true;
            model_copy(&leader->current, next);
            return survey(ctx, &leader->near, &take_in);
        }
    }
    return gears_exit(ctx);
}

/* ---- Rounds. Chains that never met would each have to make every improvement for themselves. */

GEARS_DECLARE(fan_out, search_frame);

/* Stores a move for each edge that `one` has and `other` lacks, and returns where they end. */
static move *list_changes(move *changes, uint32_t variables, const model *one, const model *other,
                          bool is_deletion) {
    graph shape = graph_make(variables, other->edges.items, other->edges.count);
    EACH_ITEM (const edge, pair, one->edges) {
        if (!graph_has_edge(&shape, pair->one, pair->other)) {
            *changes++ = (move){*pair, is_deletion, 0};
        }
    }
    graph_free(&shape);
    return changes;
}

static bool has_end(edge pair, uint32_t variable) {
    return pair.one == variable || pair.other == variable;
}

/* Brings the changes that are connected to the first up behind it, and returns where they end. */
static move *gather_part(move *first, const move *end) {
    move *rest = first + 1;
    for (const move *known = first; known < rest; known++) {
        for (move *next = rest; next < end; next++) {
            move found = *next;
            if (has_end(found.pair, known->pair.one) || has_end(found.pair, known->pair.other)) {
                *next = *rest;
                *rest++ = found;
            }
        }
    }
    return rest;
}

/* Tries each connected part of a chain's changes on the best model, so a gain is kept even if the
 * chain lost elsewhere. A part may clash with another chain's, so it is checked and scored as a
 * whole. A lone change is left to the next climb. */
static void pool_changes(const search_frame *frame, const model *reached) {
    walker *leader = frame->leader;
    const scorer *judge = leader->near.judge;
    move *changes =
        program_allocate(leader->current.edges.count + reached->edges.count, sizeof(move));
    move *end = list_changes(changes, judge->variables, &leader->current, reached, true);
    end = list_changes(end, judge->variables, reached, &leader->current, false);
    model trial = {0};
    for (move *next = changes; next < end;) {
        model_copy(&trial, leader->best.items);
        const move *first = next;
        for (const move *rest = gather_part(next, end); next < rest; next++) {
            model_apply(&trial, *next);
        }
        trial.score = next - first > 1 ? whole_score(judge, &trial) - frame->empty_score : NAN;
        if (!isnan(trial.score)) {
            ranking_offer(&leader->best, &trial, NULL);
        }
    }
    free(trial.edges.items);
    free(changes);
}

GEARS_CODE(merge, search_frame, frame) {
    walker *leader = frame->leader;
    for (const walker *chain = frame->chains; chain < leader; chain++) {
        frame->moves += chain->moves;
        EACH_ITEM (const model, found, chain->best) {
            ranking_offer(&leader->best, found, NULL);
        }
    }
    for (const walker *chain = frame->chains; chain < leader; chain++) {
        pool_changes(frame, &chain->current);
    }
    return gears_goto(ctx, &fan_out);
}

/* At most about a second for each chain; no clock has a say in the result. After a short climb the
 * effort is still too low. */
static uint64_t usual_iterations(const neighbourhood *near) {
    double effort = fmax(near->effort, (double)near->moves.count);
    return (uint64_t)fmin(200.0 * near->judge->variables, 1 + 4e7 / effort);
}

/* A round is so long that the whole search anneals about as many regions as there are variables. */
GEARS_DEFINE(fan_out, search_frame, frame) {
    walker *leader = frame->leader;
    search_settings *settings = frame->settings;
    if (settings->iterations == 0) {
        settings->iterations = usual_iterations(&leader->near);
    }
    uint64_t made = frame->moves / settings->chains;
    if (made >= settings->iterations) {
        leader->near.reach = settings->top;
        return gears_goto(ctx, &explore);
    }
    uint64_t share = settings->iterations * settings->chains / leader->near.judge->variables;
    double draws = fmin(fmax(LEAST_DRAWS, (double)share), (double)(settings->iterations - made));
    model_copy(&leader->current, leader->best.items);
    for (walker *chain = frame->chains; chain < leader; chain++) {
        model_copy(&chain->current, &leader->current);
        ranking_offer(&chain->best, &chain->current, NULL);
        submit_chain(ctx, chain, (uint64_t)draws);
    }
    return gears_join(ctx, &merge);
}

GEARS_CODE(start, search_frame, frame) {
    frame->empty_score = whole_score(frame->leader->near.judge, &frame->leader->current);
    submit_chain(ctx, frame->leader, 0);
    return gears_join(ctx, &fan_out);
}

static int compare_edges(const void *one, const void *other) {
    const edge *first = one;
    const edge *second = other;
    return first->one != second->one ? COMPARE(first->one, second->one)
                                     : COMPARE(first->other, second->other);
}

static int compare_models(const void *one, const void *other) {
    const model *first = one;
    const model *second = other;
    return first->score != second->score ? COMPARE(second->score, first->score)
                                         : COMPARE(first->hash, second->hash);
}

/* A sum of many changes has gathered rounding errors, which differ between devices. */
static void score_anew(const scorer *judge, ranking *best) {
    EACH_ITEM (model, next, *best) {
        qsort(next->edges.items, next->edges.count, sizeof(edge), compare_edges);
        next->score = whole_score(judge, next);
        if (isnan(next->score)) {
            program_fail(EXIT_RUN_FAILED,
                         "a Cholesky factorisation failed in a model that was found");
        }
    }
    qsort(best->items, best->count, sizeof(model), compare_models);
}

ranking search_models(gears_scope *scope, const scorer *judge, search_settings *settings) {
    walker *walkers = program_allocate(settings->chains + 1, sizeof *walkers);
    walker *leader = &walkers[settings->chains];
    uint64_t seeds = settings->seed;
    for (walker *next = walkers; next <= leader; next++) {
        *next = (walker){.near = {judge, &next->current, settings->on, .reach = CHAIN_REACH},
                         .best = ranking_make(settings->top),
                         .random = random_next(&seeds)};
    }
    gears_gear *products =
        program_borrow(scope, "products",
                       GEARS_MATRIX(double, judge->products, judge->variables, judge->variables));
    program_check(gears_submit(
        scope, &(gears_task){.code = &start,
                             .arguments = &(search_frame){settings, walkers, .leader = leader},
                             GEARS_USES(pass_on(products))}));
    program_check(gears_destroy(scope, products));
    program_check(gears_wait(scope, GEARS_FOREVER));
    ranking best = leader->best;
    leader->best = (ranking){0};
    for (walker *next = walkers; next <= leader; next++) {
        free(next->current.edges.items);
        neighbourhood_free(&next->near);
        ranking_free(&next->best);
    }
    free(walkers);
    score_anew(judge, &best);
    return best;
}
