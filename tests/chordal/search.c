/* How the chains of a search share their effort. */
#include "chordal/learn/search.h"
#include "common/program.h"
#include "common/random.h"
#include "support/test.h"

enum {
    VARIABLES = 240,
    ROWS = 200,
    SECTORS = 40,
    MOVES = 2400
};

/* Like stock returns: each variable follows the market and its sector, and has its own noise. */
static scorer make_market(gears_scope *scope) {
    static double values[VARIABLES * ROWS];
    uint64_t seed = 1;
    for (size_t row = 0; row < ROWS; row++) {
        double market = random_fraction(&seed);
        for (size_t sector = 0; sector < SECTORS; sector++) {
            double shared = market + random_fraction(&seed);
            for (size_t variable = sector; variable < VARIABLES; variable += SECTORS) {
                values[variable * ROWS + row] = shared + random_fraction(&seed);
            }
        }
    }
    return scorer_make(scope, &(observations){VARIABLES, ROWS, .values = values}, 0.5);
}

static double best_score(gears_scope *scope, const scorer *judge, uint64_t chains, uint64_t moves) {
    search_settings settings = {
        .chains = chains, .iterations = moves / chains, .top = 1, .seed = 1, .on = GEARS_CPU};
    ranking best = search_models(scope, judge, &settings);
    double score = best.items[0].score;
    ranking_free(&best);
    return score;
}

TEST(eight_chains_gain_about_as_much_as_one_that_makes_all_their_moves) {
    gears_runtime *runtime = program_runtime(&(program_settings){.workers = 2});
    gears_scope *scope = gears_runtime_scope(runtime);
    scorer judge = make_market(scope);
    double climbed = best_score(scope, &judge, 1, 1);
    double gain_of_one = best_score(scope, &judge, 1, MOVES) - climbed;
    double gain_of_eight = best_score(scope, &judge, 8, MOVES) - climbed;
    REQUIRE(gain_of_one > 20);
    REQUIRE(gain_of_eight > 0.65 * gain_of_one);
    arena_free(&judge.memory);
    REQUIRE_OK(gears_runtime_destroy(runtime));
}
