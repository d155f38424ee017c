/* Minimum degree on a quotient graph (George and Liu, 1989): the clique that a pivot leaves is held
 * once, as an element, and not as edges. A degree is worked out only when its vertex may be the
 * next pivot; until then a lower bound stands for it. The order is that of the plain method. */
#include "chordal/completion.h"

#include "common/bits.h"
#include "common/program.h"

#include <assert.h>
#include <stdlib.h>

typedef struct {
    uint64_t bits;
    uint32_t place;
} word;

/* Invariant: a live vertex's neighbours are the other live members of its elements. */
typedef struct {
    word *members; /* its own element: its neighbours in the input, or later those as a pivot */
    uint32_t word_count;
    uint32_t *elements; /* by the vertices that own them */
    size_t element_count;
    size_t capacity;
    uint32_t bound; /* at most its degree */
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
    edge *edges; /* those of the pivots so far */
    size_t edge_count;
    size_t edge_capacity;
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
    word *kept = owner->members;
    word *near = state->near + state->near_count;
    for (const word *next = kept, *end = kept + owner->word_count; next < end; next++) {
        word alive = {next->bits & state->live[next->place], next->place};
        uint64_t before = state->gathered[alive.place];
        state->gathered[alive.place] = before | alive.bits;
        added |= alive.bits & ~before;
        near->place = alive.place;
        near += (alive.bits != 0) & (before == 0);
        *kept = alive;
        kept += alive.bits != 0;
    }
    owner->word_count = (uint32_t)(kept - owner->members);
    state->near_count = (uint32_t)(near - state->near);
    return added != 0;
}

/* Stores the neighbours in `near`, and returns how many there are. */
static uint32_t find_neighbours(elimination *state, uint32_t vertex) {
    node *own = &state->nodes[vertex];
    size_t kept = 0;
    state->near_count = 0;
    for (size_t index = 0; index < own->element_count; index++) {
        own->elements[kept] = own->elements[index];
        node *owner = &state->nodes[own->elements[index]];
        kept += owner->word_count > 0 && gather(state, owner);
    }
    own->element_count = kept;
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

static void add_element(node *own, uint32_t element) {
    own->elements = program_grow(own->elements, &own->capacity, own->element_count, sizeof element);
    own->elements[own->element_count++] = element;
}

/* The pivot's neighbours are in `near`. Their element absorbs the pivot's, and each of them loses
 * one neighbour at most. No bound was below the pivot's degree, so none falls below 0. */
static void eliminate(elimination *state, uint32_t pivot) {
    node *own = &state->nodes[pivot];
    for (size_t index = 0; index < own->element_count; index++) {
        node *absorbed = &state->nodes[own->elements[index]];
        free(absorbed->members);
        absorbed->members = NULL;
        absorbed->word_count = 0;
    }
    own->word_count = state->near_count;
    own->members = program_resize(own->members, own->word_count, sizeof(word));
    for (uint32_t index = 0; index < own->word_count; index++) {
        word next = own->members[index] = state->near[index];
        for (; next.bits; next.bits &= next.bits - 1) {
            uint32_t vertex = (uint32_t)lowest_bit(next.place, next.bits);
            add_element(&state->nodes[vertex], pivot);
            set_bound(state, vertex, state->nodes[vertex].bound - 1);
            state->edges =
                program_grow(state->edges, &state->edge_capacity, state->edge_count, sizeof(edge));
            state->edges[state->edge_count++] = (edge){pivot, vertex};
        }
    }
    state->live[pivot / 64] &= ~bit_of(pivot);
    set_bound(state, pivot, 0);
}

static void add_vertex(elimination *state, const graph *input, uint32_t vertex) {
    node *own = &state->nodes[vertex];
    size_t capacity = 0;
    for (uint32_t index = input->starts[vertex]; index < input->starts[vertex + 1]; index++) {
        uint32_t other = input->neighbours[index];
        own->word_count += !own->members || own->members[own->word_count - 1].place != other / 64;
        own->members = program_grow(own->members, &capacity, own->word_count - 1, sizeof(word));
        own->members[own->word_count - 1].place = other / 64;
        own->members[own->word_count - 1].bits |= bit_of(other);
    }
    add_element(own, vertex);
    bit_set(state->live, vertex);
    set_bound(state, vertex, graph_degree(input, vertex));
}

bool complete_graph(const graph *input, uint64_t most_edges, graph *result) {
    size_t words = words_for(input->vertices);
    elimination state = {input->vertices,
                         program_allocate(input->vertices, sizeof(node)),
                         .ranks = program_allocate(2 * (size_t)input->vertices, sizeof(uint64_t)),
                         .live = program_allocate(words, sizeof(uint64_t)),
                         .gathered = program_allocate(words, sizeof(uint64_t)),
                         .near = program_allocate(words + 1, sizeof(word))};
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
        fits = state.edge_count + state.bounds / 2 <= most_edges; /* it has these at least */
    }
    for (uint32_t vertex = 0; vertex < input->vertices; vertex++) {
        free(state.nodes[vertex].members);
        free(state.nodes[vertex].elements);
    }
    if (fits) {
        *result = graph_make(input->vertices, state.edges, state.edge_count);
    }
    free(state.nodes);
    free(state.ranks);
    free(state.live);
    free(state.gathered);
    free(state.near);
    free(state.edges);
    return fits;
}
