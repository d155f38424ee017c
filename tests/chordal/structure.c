/* Chordality, its proofs, and completions, against the definitions. */
#include "chordal/brute.h"
#include "chordal/numbering.h"
#include "common/program.h"
#include "support/test.h"

static void require_chordless(matrix cells, cycle proof) {
    REQUIRE(proof.length >= 4 && proof.vertices[1] < proof.vertices[proof.length - 1]);
    for (uint32_t one = 0; one < proof.length; one++) {
        for (uint32_t other = one + 1; other < proof.length; other++) {
            REQUIRE(proof.vertices[one] != proof.vertices[other]);
            REQUIRE(matrix_has(cells, proof.vertices[one], proof.vertices[other]) ==
                    (other == one + 1 || other == one + proof.length - 1));
        }
    }
}

static bool holds(const uint32_t *members, uint32_t size, uint32_t vertex) {
    while (size > 0 && members[size - 1] != vertex) {
        size--;
    }
    return size > 0;
}

static void require_maximal_clique(matrix cells, const uint32_t *members, uint32_t size) {
    for (uint32_t vertex = 0; vertex < cells.size; vertex++) {
        uint32_t joined = 0;
        for (uint32_t index = 0; index < size; index++) {
            joined += matrix_has(cells, vertex, members[index]);
        }
        REQUIRE(holds(members, size, vertex) ? joined == size - 1 : joined < size);
    }
}

/* Each vertex is new in one clique, and else in that clique's parent. With every edge in some
 * clique, that makes a junction tree, which has all the maximal cliques. */
static void require_junction_tree(matrix cells, const numbering *order) {
    uint32_t *members = program_allocate(2 * (size_t)cells.size, sizeof *members);
    uint32_t *above = members + cells.size;
    bool *is_met = program_allocate(cells.size, sizeof *is_met);
    uint32_t edges = 0;
    for (uint32_t number = 0; number < order->clique_count; number++) {
        uint32_t size = clique_members(order, number, members);
        uint32_t shared = separator_size(order, number);
        require_maximal_clique(cells, members, size);
        REQUIRE(shared < size && (shared == 0 || clique_parent(order, number) < number));
        uint32_t above_size =
            shared ? clique_members(order, clique_parent(order, number), above) : 0;
        for (uint32_t index = 0; index < size; index++) {
            REQUIRE(index < shared ? holds(above, above_size, members[index])
                                   : !is_met[members[index]]);
            is_met[members[index]] = true;
            edges += index < shared ? 0 : index;
        }
    }
    REQUIRE(edges == order->input->edges && !memchr(is_met, false, cells.size));
    free(members);
    free(is_met);
}

/* It frees the matrix, and returns whether that was chordal. */
static bool require_proof(gears_runtime *runtime, matrix cells) {
    graph input = matrix_to_graph(cells);
    analysis found = analyse(gears_runtime_scope(runtime), &input);
    bool is_chordal = matrix_is_chordal(cells);
    if (is_chordal) {
        REQUIRE(found.proof.length == 0);
        require_junction_tree(cells, &found.order);
    } else {
        require_chordless(cells, found.proof);
    }
    arena_free(&found.order.memory);
    graph_free(&input);
    free(cells.bits);
    return is_chordal;
}

static matrix with_random_changes(matrix cells, uint64_t count, uint64_t seed) {
    for (; count > 0; count--) {
        uint32_t one = 1 + (uint32_t)test_random(&seed, cells.size - 1);
        matrix_toggle(cells, one, (uint32_t)test_random(&seed, one));
    }
    return cells;
}

TEST(every_graph_of_up_to_six_vertices_has_a_junction_tree_or_a_chordless_cycle) {
    gears_runtime *runtime = program_runtime(&(program_settings){.workers = 1});
    for (uint32_t size = 0; size <= 6 - SANITIZED; size++) {
        for (uint32_t code = 0; code < graphs_of_size(size); code++) {
            require_proof(runtime, matrix_numbered(size, code));
        }
    }
    REQUIRE_OK(gears_runtime_destroy(runtime));
}

TEST(so_has_a_random_graph_that_is_chordal_or_nearly) {
    gears_runtime *runtime = program_runtime(&(program_settings){.workers = 3});
    uint32_t chordal = 0;
    for (uint32_t seed = 0; seed < 100; seed++) {
        uint32_t size = seed < 90 ? 10 + 2 * seed : 900;
        matrix cells = matrix_random(size, 1 + seed % 7, size, seed % 2 ? 0 : 9, seed);
        chordal += require_proof(runtime, with_random_changes(cells, seed % 5, seed));
    }
    REQUIRE(chordal >= 20 && chordal <= 70);
    REQUIRE_OK(gears_runtime_destroy(runtime));
}

static uint32_t list_neighbours(matrix cells, const bool *is_gone, uint32_t vertex,
                                uint32_t *list) {
    uint32_t count = 0;
    for (uint32_t other = 0; other < cells.size; other++) {
        list[count] = other;
        count += !is_gone[other] && matrix_has(cells, vertex, other);
    }
    return count;
}

static void join_all(matrix cells, const uint32_t *list, uint32_t count) {
    for (uint32_t one = 0; one < count; one++) {
        for (uint32_t other = 0; other < one; other++) {
            if (!matrix_has(cells, list[one], list[other])) {
                matrix_toggle(cells, list[one], list[other]);
            }
        }
    }
}

static void complete_plainly(matrix cells) {
    bool *is_gone = program_allocate(cells.size, sizeof *is_gone);
    uint32_t *list = program_allocate(cells.size, sizeof *list);
    for (uint32_t turn = 0; turn < cells.size; turn++) {
        uint32_t pivot = 0;
        uint32_t least = UINT32_MAX;
        for (uint32_t vertex = 0; vertex < cells.size; vertex++) {
            uint32_t degree =
                is_gone[vertex] ? least : list_neighbours(cells, is_gone, vertex, list);
            pivot = degree < least ? vertex : pivot;
            least = degree < least ? degree : least;
        }
        list_neighbours(cells, is_gone, pivot, list);
        join_all(cells, list, least);
        is_gone[pivot] = true;
    }
    free(is_gone);
    free(list);
}

TEST_EACH(a_completion_is_that_of_the_plain_method_and_may_just_reach_its_limit, 5) {
    uint32_t size = 5 + 45 * (uint32_t)_i;
    matrix cells = with_random_changes(matrix_make(size), 2 * (uint64_t)size, (uint64_t)_i + 1);
    graph input = matrix_to_graph(cells);
    complete_plainly(cells);
    graph expected = matrix_to_graph(cells);
    graph result = {0};
    REQUIRE(!complete_graph(&input, expected.edges - 1, &result));
    REQUIRE(complete_graph(&input, expected.edges, &result) && matrix_is_chordal(cells));
    ck_assert_mem_eq(result.starts, expected.starts, (size + 1) * sizeof(uint32_t));
    ck_assert_mem_eq(result.neighbours, expected.neighbours, expected.edges * sizeof(edge));
    graph_free(&input);
    graph_free(&expected);
    graph_free(&result);
    free(cells.bits);
}
