/* Minimum degree on a quotient graph (George and Liu, 1989): the clique that a pivot leaves is held
 * once, as an element, and not as edges. A degree is worked out only when its vertex may be the
 * next pivot; until then a lower bound stands for it. The order is that of the plain method. */
#include "chordal/graph.h"

#include "common/bits.h"

#include <assert.h>
#include <stdlib.h>

typedef struct {
    uint64_t bits;
    uint32_t place;
} word;

/* Invariant: a live vertex's neighbours are the other live members of its elements. */
typedef struct {
    LIST_OF(word) members; /* its own element: its neighbours in the input, or later as a pivot */
    LIST_OF(uint32_t) elements; /* by the vertices that own them */
    uint32_t bound;             /* at most its degree */
} node;

typedef struct {
    uint32_t vertices;
    node *nodes;
    uint64_t *ranks; /* a tournament: entry i has the lesser of entries 2i and 2i + 1 */
    uint64_t bounds; /* summed */
    uint64_t *live;
    uint64_t *gathered; /* a bitset that is empty between calls, and its words that are not 0 */
    word *near;
    uint32_t near_count;
    edge_array edges; /* those of the pivots so far */
} elimination;

static void set_bound(elimination *state, uint32_t vertex, uint32_t bound) {
    state->bounds = state->bounds - state->nodes[vertex].bound + bound;
    state->nodes[vertex].bound = bound;
    uint64_t rank = bit_is_set(state->live, vertex) ? (uint64_t)bound << 32 | vertex : UINT64_MAX;
    for (size_t at = state->vertices + vertex; at > 0 && state->ranks[at] != rank; at /= 2) {
        state->ranks[at] = rank;
        rank = rank < state->ranks[at ^ 1] ? rank : state->ranks[at ^ 1];
    }
}

/* Returns whether the element added a vertex. It loses its words that have no live member. The loop
 * has no branch that depends on the data, since none could be foreseen. */
static bool gather(elimination *state, node *owner) {
    uint64_t added = 0;
    word *kept = owner->members.items;
    word *near = state->near + state->near_count;
    for (const word *next = kept, *end = kept + owner->members.count; next < end; next++) {
        word alive = {next->bits & state->live[next->place], next->place};
        uint64_t before = state->gathered[alive.place];
        state->gathered[alive.place] = before | alive.bits;
        added |= alive.bits & ~before;
        near->place = alive.place;
        near += (alive.bits != 0) & (before == 0);
        *kept = alive;
        kept += alive.bits != 0;
    }
    owner->members.count = (size_t)(kept - owner->members.items);
    state->near_count = (uint32_t)(near - state->near);
    return added != 0;
}

/* Stores the neighbours in `near`, and returns how many there are. */
static uint32_t find_neighbours(elimination *state, uint32_t vertex) {
    node *own = &state->nodes[vertex];
    size_t kept = 0;
    state->near_count = 0;
    EACH_ITEM (const uint32_t, element, own->elements) {
        if (state->nodes[*element].members.count > 0 && gather(state, &state->nodes[*element])) {
            own->elements.items[kept++] = *element;
        }
    }
    own->elements.count = kept;
    state->gathered[vertex / 64] &= ~bit_of(vertex);
    uint32_t degree = 0;
    for (word *next = state->near; next < state->near + state->near_count; next++) {
        next->bits = state->gathered[next->place];
        state->gathered[next->place] = 0;
        degree += count_bits(next->bits);
    }
    assert(degree >= own->bound);
    return degree;
}

/* The pivot's neighbours are in `near`. Their element absorbs the pivot's, and each of them loses
 * one neighbour at most. No bound was below the pivot's degree, so none falls below 0. */
static void eliminate(elimination *state, uint32_t pivot) {
    node *own = &state->nodes[pivot];
    EACH_ITEM (const uint32_t, element, own->elements) {
        node *absorbed = &state->nodes[*element];
        free(absorbed->members.items);
        *absorbed = (node){.elements = absorbed->elements, .bound = absorbed->bound};
    }
    own->members.count = state->near_count;
    own->members.capacity = state->near_count;
    own->members.items = program_resize(own->members.items, state->near_count, sizeof(word));
    for (size_t index = 0; index < own->members.count; index++) {
        word next = own->members.items[index] = state->near[index];
        for (; next.bits; next.bits &= next.bits - 1) {
            uint32_t vertex = (uint32_t)lowest_bit(next.place, next.bits);
            LIST_ADD(state->nodes[vertex].elements, pivot);
            set_bound(state, vertex, state->nodes[vertex].bound - 1);
            LIST_ADD(state->edges, (edge){pivot, vertex});
        }
    }
    state->live[pivot / 64] &= ~bit_of(pivot);
    set_bound(state, pivot, 0);
}

static void add_vertex(elimination *state, const graph *input, uint32_t vertex) {
    node *own = &state->nodes[vertex];
    for (uint32_t index = input->starts[vertex]; index < input->starts[vertex + 1]; index++) {
        uint32_t other = input->neighbours[index];
        if (own->members.count == 0 ||
            own->members.items[own->members.count - 1].place != other / 64) {
            LIST_ADD(own->members, (word){0, other / 64});
        }
        own->members.items[own->members.count - 1].bits |= bit_of(other);
    }
    LIST_ADD(own->elements, vertex);
    bit_set(state->live, vertex);
    set_bound(state, vertex, graph_degree(input, vertex));
}

bool complete_graph(const graph *input, uint64_t most_edges, graph *result) {
    size_t words = words_for(input->vertices);
    arena memory = {0};
    elimination state = {input->vertices,
                         arena_allocate(&memory, input->vertices, sizeof(node)),
                         .ranks =
                             arena_allocate(&memory, 2 * (size_t)input->vertices, sizeof(uint64_t)),
                         .live = arena_allocate(&memory, words, sizeof(uint64_t)),
                         .gathered = arena_allocate(&memory, words, sizeof(uint64_t)),
                         .near = arena_allocate(&memory, words + 1, sizeof(word))};
    for (uint32_t vertex = 0; vertex < input->vertices; vertex++) {
        add_vertex(&state, input, vertex);
    }
    bool fits = true;
    for (uint32_t left = input->vertices; left > 0 && fits;) {
        uint32_t least = (uint32_t)state.ranks[1];
        set_bound(&state, least, find_neighbours(&state, least));
        if ((uint32_t)state.ranks[1] == least) {
            eliminate(&state, least);
            left--;
        }
        fits = state.edges.count + state.bounds / 2 <= most_edges; /* it has these at least */
    }
    for (uint32_t vertex = 0; vertex < input->vertices; vertex++) {
        free(state.nodes[vertex].members.items);
        free(state.nodes[vertex].elements.items);
    }
    if (fits) {
        *result = graph_make(input->vertices, state.edges.items, state.edges.count);
    }
    arena_free(&memory);
    free(state.edges.items);
    return fits;
}
