/* The moves against brute force. It is built for the cores, and again for the kernels. */
#include "chordal/moves.h"
#include "chordal/brute.h"
#include "chordal/numbering.h"
#include "common/program.h"
#include "support/test.h"

#ifdef ON_GPU
static const gears_processor processor = GEARS_CUDA;
#else
static const gears_processor processor = GEARS_CPU;
#endif

static gears_runtime *start(void) {
    return program_runtime(&(program_settings){.workers = 2});
}

static bool stays_chordal(matrix cells, uint32_t one, uint32_t other) {
    matrix_toggle(cells, one, other);
    bool is_chordal = matrix_is_chordal(cells);
    matrix_toggle(cells, one, other);
    return is_chordal;
}

typedef struct {
    matrix cells;
    matrix legal;
    edge last;
    uint64_t count;
} listener;

static void take_move(void *user, move_kind kind, edge pair) {
    listener *seen = user;
    REQUIRE(pair.one < pair.other);
    REQUIRE(pair.one > seen->last.one ||
            (pair.one == seen->last.one && pair.other > seen->last.other));
    REQUIRE(matrix_has(seen->cells, pair.one, pair.other) == (kind == DELETIONS));
    matrix_toggle(seen->legal, pair.one, pair.other);
    seen->last = pair;
    seen->count++;
}

static matrix listed_moves(gears_scope *scope, const numbering *order, matrix cells,
                           gears_processor on) {
    matrix legal = matrix_make(cells.size);
    move_set moves = count_moves(scope, order, on);
    find_partners(scope, order, on, &moves);
    for (move_kind kind = 0; kind < MOVE_KINDS; kind++) {
        listener seen = {cells, .legal = legal};
        list_moves(scope, order, &moves, kind, take_move, &seen);
        REQUIRE(seen.count == moves.kinds[kind].moves);
    }
    arena_free(&moves.memory);
    return legal;
}

/* Each pair of the first `rows` vertices is asked for alone too. */
static void require_same_answers(gears_scope *scope, const numbering *order, matrix cells,
                                 matrix legal, uint32_t rows) {
    pair_question *pairs = program_allocate((size_t)rows * cells.size, sizeof *pairs);
    size_t count = 0;
    for (uint32_t one = 0; one < rows; one++) {
        for (uint32_t other = one + 1; other < cells.size; other++) {
            pairs[count++] = question_for(order, (edge){one, other});
        }
    }
    answer_pairs(scope, order, processor, pairs, count);
    for (const pair_question *pair = pairs; pair < pairs + count; pair++) {
        uint32_t one = order->vertices[pair->earlier];
        uint32_t other = order->vertices[pair->later];
        REQUIRE(pair->is_edge == matrix_has(cells, one, other));
        REQUIRE(pair->is_legal == matrix_has(legal, one, other));
    }
    free(pairs);
}

/* Brute force has every pair of the first `brute_rows` vertices. It frees the matrix. */
static void require_right_moves(gears_runtime *runtime, matrix cells, uint32_t brute_rows) {
    gears_scope *scope = gears_runtime_scope(runtime);
    graph input = matrix_to_graph(cells);
    analysis found = analyse(scope, &input);
    REQUIRE(found.proof.length == 0);
    matrix legal = listed_moves(scope, &found.order, cells, processor);
    for (uint32_t one = 0; one < brute_rows; one++) {
        for (uint32_t other = one + 1; other < cells.size; other++) {
            REQUIRE(matrix_has(legal, one, other) == stays_chordal(cells, one, other));
        }
    }
    require_same_answers(scope, &found.order, cells, legal,
                         processor == GEARS_CPU || cells.size < 70 ? cells.size : 10);
    if (processor != GEARS_CPU) {
        matrix on_cpu = listed_moves(scope, &found.order, cells, GEARS_CPU);
        REQUIRE(memcmp(legal.bits, on_cpu.bits, cells.size * cells.words * sizeof(uint64_t)) == 0);
        free(on_cpu.bits);
    }
    arena_free(&found.order.memory);
    graph_free(&input);
    free(legal.bits);
    free(cells.bits);
}

/* The counts are A058862 of the OEIS. The larger sizes are too slow on the double or with a
 * sanitizer. */
TEST(every_chordal_graph_of_up_to_six_vertices) {
    const uint32_t counts[] = {1, 1, 2, 8, 61, 822, 18154};
    uint32_t largest = getenv("GEARS_ON_DOUBLE") ? 4 : 6 - SANITIZED;
    gears_runtime *runtime = start();
    for (uint32_t size = 0; size <= largest; size++) {
        uint32_t count = 0;
        for (uint32_t code = 0; code < graphs_of_size(size); code++) {
            matrix cells = matrix_numbered(size, code);
            if (matrix_is_chordal(cells)) {
                require_right_moves(runtime, cells, size);
                count++;
            } else {
                free(cells.bits);
            }
        }
        ck_assert_uint_eq(count, counts[size]);
    }
    REQUIRE_OK(gears_runtime_destroy(runtime));
}

/* The last two shapes are empty and complete. */
TEST(random_graphs_of_sizes_around_a_warp_a_word_and_a_block) {
    const uint32_t sizes[] = {15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 257};
    const uint32_t shapes[][3] = {{1, 999, 0},  {4, 999, 0}, {3, 999, 5}, {6, 3, 0},
                                  {40, 999, 9}, {1, 1, 1},   {999, 1, 0}};
    gears_runtime *runtime = start();
    bool is_slow = SANITIZED || getenv("GEARS_ON_DOUBLE");
    for (size_t turn = 0; turn < (is_slow ? 20 : 91); turn++) { /* 13 and 7 have no common factor */
        uint32_t size = sizes[turn % 13];
        const uint32_t *shape = shapes[turn % 7];
        require_right_moves(runtime, matrix_random(size, shape[0], shape[1], shape[2], turn),
                            size < (is_slow ? 40 : 130) ? size : 2);
    }
    REQUIRE_OK(gears_runtime_destroy(runtime));
}

/* Their hubs' rows have more words than a row has threads. */
TEST_EACH(graphs_whose_rows_are_long, 2) {
    gears_runtime *runtime = start();
    uint32_t size = 64 * ROW_THREADS + 100;
    require_right_moves(runtime, matrix_random(size, _i ? 30 : 4, _i ? size : 40, 0, 1),
                        !SANITIZED);
    REQUIRE_OK(gears_runtime_destroy(runtime));
}
