#include "chordal/completion.h"

#include "common/bits.h"
#include "common/program.h"

#include <stdlib.h>

typedef struct {
    uint64_t bits;
    uint32_t place;
    bool is_used;
} word_slot;

/* A bitset as a hash table of its words. A sparse row is small, a dense one is joined 64 neighbours
 * at a time, and a hub's costs no more to change than any other. */
typedef struct {
    word_slot *slots;
    uint32_t capacity; /* a power of two, and at least twice those that are used */
    uint32_t used;
    uint32_t degree;
} row;

typedef struct {
    uint32_t vertices;
    row *rows;
    uint64_t *ranks;  /* a tournament: node i has the lesser of nodes 2i and 2i + 1 */
    uint64_t degrees; /* of the completion so far, summed */
    edge *edges;      /* those of the vertices that are gone */
    size_t edge_count;
    size_t edge_capacity;
} elimination;

static word_slot *find_slot(const row *own, uint32_t place) {
    uint32_t index = place * 40503; /* odd, so a full row has no collisions */
    word_slot *slot = &own->slots[index & (own->capacity - 1)];
    while (slot->is_used && slot->place != place) {
        slot = &own->slots[++index & (own->capacity - 1)];
    }
    return slot;
}

static void enlarge(row *own) {
    row larger = {NULL, own->capacity ? 2 * own->capacity : 4, own->used, own->degree};
    larger.slots = program_allocate(larger.capacity, sizeof(word_slot));
    for (uint32_t index = 0; index < own->capacity; index++) {
        if (own->slots[index].is_used) {
            *find_slot(&larger, own->slots[index].place) = own->slots[index];
        }
    }
    free(own->slots);
    *own = larger;
}

/* Returns how many of the neighbours are new. */
static uint32_t add_neighbours(row *own, uint32_t place, uint64_t bits) {
    if (2 * own->used >= own->capacity) {
        enlarge(own);
    }
    word_slot *slot = find_slot(own, place);
    uint64_t added = bits & ~slot->bits;
    if (!added) {
        return 0;
    }
    own->used += !slot->is_used;
    own->degree += count_bits(added);
    *slot = (word_slot){slot->bits | added, place, true};
    return count_bits(added);
}

static void set_rank(const elimination *state, uint32_t vertex, uint64_t degree) {
    size_t node = state->vertices + vertex;
    state->ranks[node] = degree << 32 | vertex;
    for (; node > 1; node /= 2) {
        uint64_t own = state->ranks[node];
        uint64_t rival = state->ranks[node ^ 1];
        state->ranks[node / 2] = own < rival ? own : rival;
    }
}

/* `words` are those of the pivot's row. */
static void detach(elimination *state, uint32_t vertex, uint32_t pivot, const word_slot *words,
                   uint32_t word_count) {
    row *own = &state->rows[vertex];
    for (const word_slot *word = words; word < words + word_count; word++) {
        uint64_t itself = word->place == vertex / 64 ? bit_of(vertex) : 0;
        state->degrees += add_neighbours(own, word->place, word->bits & ~itself);
    }
    find_slot(own, pivot / 64)->bits &= ~bit_of(pivot);
    set_rank(state, vertex, --own->degree);
    state->edges =
        program_grow(state->edges, &state->edge_capacity, state->edge_count, sizeof(edge));
    state->edges[state->edge_count++] = (edge){pivot, vertex};
}

static void eliminate(elimination *state, uint32_t pivot, bool are_joined) {
    row gone = state->rows[pivot];
    uint32_t word_count = 0;
    for (uint32_t index = 0; index < gone.capacity; index++) {
        if (gone.slots[index].bits) {
            gone.slots[word_count++] = gone.slots[index];
        }
    }
    for (uint32_t index = 0; index < word_count; index++) {
        for (uint64_t bits = gone.slots[index].bits; bits; bits &= bits - 1) {
            detach(state, (uint32_t)lowest_bit(gone.slots[index].place, bits), pivot, gone.slots,
                   are_joined ? 0 : word_count);
        }
    }
    set_rank(state, pivot, UINT32_MAX);
    free(gone.slots);
    state->rows[pivot] = (row){0};
}

static elimination elimination_make(const graph *input) {
    elimination state = {input->vertices, program_allocate(input->vertices, sizeof(row)),
                         .ranks = program_allocate(2 * (size_t)input->vertices, sizeof(uint64_t))};
    for (uint32_t vertex = 0; vertex < input->vertices; vertex++) {
        for (uint32_t index = input->starts[vertex]; index < input->starts[vertex + 1]; index++) {
            uint32_t other = input->neighbours[index];
            state.degrees += add_neighbours(&state.rows[vertex], other / 64, bit_of(other));
        }
        set_rank(&state, vertex, state.rows[vertex].degree);
    }
    return state;
}

/* Only the last pivot's neighbours can have a lower degree than it had. Then all their neighbours
 * were its, and are joined already. */
bool complete_graph(const graph *input, uint64_t most_edges, graph *result) {
    elimination state = elimination_make(input);
    uint32_t last_degree = 0;
    uint64_t checked_degrees = 1 << 20;
    for (uint32_t turn = 0; turn < input->vertices && state.degrees <= 2 * most_edges; turn++) {
        uint32_t pivot = (uint32_t)state.ranks[1];
        uint32_t degree = state.rows[pivot].degree;
        eliminate(&state, pivot, degree < last_degree);
        last_degree = degree;
        if (state.degrees > 2 * checked_degrees) { /* the rows are about to double again */
            checked_degrees = state.degrees;
            program_need_memory(2.0 * sizeof(word_slot) * (double)checked_degrees);
        }
    }
    for (uint32_t vertex = 0; vertex < input->vertices; vertex++) {
        free(state.rows[vertex].slots);
    }
    bool fits = state.degrees <= 2 * most_edges;
    if (fits) {
        *result = graph_make(input->vertices, state.edges, state.edge_count);
    }
    free(state.rows);
    free(state.ranks);
    free(state.edges);
    return fits;
}
