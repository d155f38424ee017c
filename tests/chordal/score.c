/* The changes that guide the search, against whole scores. */
#include "chordal/brute.h"
#include "chordal/learn/neighbours.h"
#include "common/program.h"
#include "common/random.h"
#include "support/test.h"

enum {
    VARIABLES = 9,
    ROWS = 12
};

typedef struct {
    gears_runtime *runtime;
    scorer judge;
    gears_gear *products;
    neighbourhood near;
    model current;
} fixture;

static void set_up(fixture *state) {
    double values[VARIABLES * ROWS];
    uint64_t seed = 1;
    for (size_t index = 0; index < sizeof values / sizeof *values; index++) {
        values[index] = random_fraction(&seed) + (index < ROWS ? 0 : values[index - ROWS]);
    }
    *state = (fixture){program_runtime(&(program_settings){.workers = 2}),
                       .near = {&state->judge, &state->current, .reach = VARIABLES}};
    gears_scope *scope = gears_runtime_scope(state->runtime);
    state->judge = scorer_make(scope, &(observations){VARIABLES, ROWS, .values = values}, 0.3);
    REQUIRE_OK(gears_borrow(scope,
                            GEARS_MATRIX(double, state->judge.products, VARIABLES, VARIABLES), NULL,
                            NULL, &state->products));
}

static void tear_down(fixture *state) {
    REQUIRE_OK(gears_runtime_destroy(state->runtime));
    neighbourhood_free(&state->near);
    arena_free(&state->judge.memory);
    free(state->current.edges.items);
}

GEARS_CODE(done, fixture *, frame) {
    return gears_exit(ctx);
}

GEARS_CODE(look, fixture *, frame) {
    return survey(ctx, &(*frame)->near, &done);
}

static int run_survey(fixture *state) {
    gears_scope *scope = gears_runtime_scope(state->runtime);
    REQUIRE_OK(gears_submit(scope, &(gears_task){.code = &look,
                                                 .arguments = &state,
                                                 GEARS_USES(gears_read(state->products))}));
    return gears_wait(scope, GEARS_FOREVER);
}

static double whole_score(const fixture *state, matrix cells) {
    graph shape = matrix_to_graph(cells);
    double score = score_model(&state->judge, &shape);
    graph_free(&shape);
    return score;
}

/* NaN unless the pair is listed. */
static double listed_change(const neighbourhood *near, uint32_t one, uint32_t other) {
    for (const move *next = near->moves.items; next < near->moves.items + near->moves.count;
         next++) {
        if (next->pair.one == one && next->pair.other == other) {
            return next->change;
        }
    }
    return NAN;
}

static void require_right_changes(const fixture *state, matrix cells) {
    double before = whole_score(state, cells);
    for (uint32_t other = 0; other < VARIABLES; other++) {
        for (uint32_t one = 0; one < other; one++) {
            double change = listed_change(&state->near, one, other);
            matrix_toggle(cells, one, other);
            REQUIRE(matrix_is_chordal(cells)
                        ? fabs(before + change - whole_score(state, cells)) < 1e-9
                        : isnan(change));
            matrix_toggle(cells, one, other);
        }
    }
}

TEST(on_a_random_walk_each_legal_move_has_its_change_whether_that_is_new_or_remembered) {
    fixture state;
    set_up(&state);
    matrix cells = matrix_make(VARIABLES);
    uint64_t seed = 1;
    size_t remembered = 0;
    for (size_t turn = 0; turn < 200; turn++) {
        REQUIRE_OK(run_survey(&state));
        require_right_changes(&state, cells);
        remembered += state.near.moves.count - state.near.questions.count;
        move next = state.near.moves.items[test_random(&seed, state.near.moves.count)];
        model_apply(&state.current, next);
        matrix_toggle(cells, next.pair.one, next.pair.other);
    }
    REQUIRE(remembered > 1000);
    free(cells.bits);
    tear_down(&state);
}

TEST(a_failed_factorisation_is_an_error_and_no_score) {
    fixture state;
    set_up(&state);
    state.judge.products[1] = state.judge.products[VARIABLES] = 2 * ROWS;
    REQUIRE(run_survey(&state) != GEARS_OK && strstr(gears_last_error(), "factorisation failed"));
    matrix cells = matrix_numbered(VARIABLES, 1);
    REQUIRE(isnan(whole_score(&state, cells)));
    free(cells.bits);
    tear_down(&state);
}
