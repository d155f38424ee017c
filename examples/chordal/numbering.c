#include "chordal/numbering.h"

#include <stdlib.h>

/* A vertex's label counts its numbered neighbours. Until it is numbered itself, it is in the
 * circular list of those with its label, whose head is the candidate at the vertices' count plus
 * the label. All that the search touches of a vertex is in one place. */
typedef struct {
    uint32_t label;
    uint32_t next;
    uint32_t previous;
    uint32_t words;      /* of its row so far */
    uint32_t last_place; /* the last of those */
    bool is_numbered;
} candidate;

static void enlist(candidate *all, uint32_t head, uint32_t vertex) {
    all[vertex].next = all[head].next;
    all[vertex].previous = head;
    all[all[head].next].previous = vertex;
    all[head].next = vertex;
}

static void unlist(candidate *all, uint32_t vertex) {
    all[all[vertex].next].previous = all[vertex].previous;
    all[all[vertex].previous].next = all[vertex].next;
}

static void raise_neighbours(candidate *all, const graph *input, uint32_t vertex,
                             uint32_t position) {
    for (uint32_t index = input->starts[vertex]; index < input->starts[vertex + 1]; index++) {
        uint32_t neighbour = input->neighbours[index];
        candidate *other = &all[neighbour];
        other->words += other->last_place != position / 64;
        other->last_place = position / 64;
        if (!other->is_numbered) {
            unlist(all, neighbour);
            enlist(all, input->vertices + ++other->label, neighbour);
        }
    }
}

/* Returns the candidates, for their labels and words. A list is started when it may be needed. */
static candidate *search(numbering *order) {
    uint32_t count = order->input->vertices;
    candidate *all = program_resize(NULL, 2 * (size_t)count + 1, sizeof *all);
    all[count] = (candidate){.next = count, .previous = count};
    for (uint32_t vertex = count; vertex-- > 0;) {
        all[vertex] = (candidate){.last_place = UINT32_MAX};
        enlist(all, count, vertex);
    }
    for (uint32_t position = 0, head = count; position < count; position++) {
        while (all[head].next == head) {
            head--;
        }
        uint32_t vertex = all[head++].next;
        all[head] = (candidate){.next = head, .previous = head};
        unlist(all, vertex);
        all[vertex].is_numbered = true;
        order->vertices[position] = vertex;
        order->positions[vertex] = position;
        raise_neighbours(all, order->input, vertex, position);
    }
    return all;
}

/* A clique starts where the label fails to rise. The separators have a step for each edge at most,
 * and the room that they leave is never touched. `last_with` has the last position of each label.
 */
static void find_cliques(numbering *order, const candidate *candidates) {
    chordal_tables *tables = &order->tables;
    tables->steps = arena_reserve(&order->memory, order->input->edges, sizeof(step));
    uint32_t *last_with = program_resize(NULL, order->input->vertices, sizeof *last_with);
    uint32_t steps = 0;
    uint32_t component = 0;
    uint32_t last_label = 0;
    for (uint32_t position = 0; position < order->input->vertices; position++) {
        const candidate *own = &candidates[order->vertices[position]];
        component = own->label == 0 ? position : component;
        last_with[own->label] = position;
        if (own->label <= last_label) {
            tables->cliques[order->clique_count++] = (clique){position, component, steps};
            bit_set(tables->firsts, position);
            for (uint32_t label = 1; label <= own->label; label++) {
                tables->steps[steps++].limit = last_with[label];
            }
        }
        last_label = own->label;
        order->homes[position] = order->clique_count - 1;
        tables->starts[position + 1] = tables->starts[position] + own->words;
    }
    tables->cliques[order->clique_count] = (clique){order->input->vertices, component, steps};
    free(last_with);
}

numbering numbering_make(const graph *input) {
    uint32_t count = input->vertices;
    numbering order = {.input = input};
    order.vertices = arena_reserve(&order.memory, count, sizeof(uint32_t));
    order.positions = arena_reserve(&order.memory, count, sizeof(uint32_t));
    order.homes = arena_reserve(&order.memory, count, sizeof(uint32_t));
    order.tables.starts = arena_allocate(&order.memory, count + 1, sizeof(uint32_t));
    order.tables.firsts = arena_allocate(&order.memory, words_for(count), sizeof(uint64_t));
    order.tables.cliques = arena_reserve(&order.memory, count + 1, sizeof(clique));
    candidate *candidates = search(&order);
    find_cliques(&order, candidates);
    free(candidates);
    uint32_t entries = order.tables.starts[count];
    order.tables.places = arena_reserve(&order.memory, entries, sizeof(uint32_t));
    order.tables.bits = arena_reserve(&order.memory, entries, sizeof(uint64_t));
    return order;
}

/* `whole` is a bitset of vertices, and `used` one of its words. Both are left clear again. */
static void pack_row(const numbering *order, size_t position, uint64_t *whole, uint64_t *used) {
    const graph *input = order->input;
    const chordal_tables *tables = &order->tables;
    uint32_t vertex = order->vertices[position];
    for (uint32_t index = input->starts[vertex]; index < input->starts[vertex + 1]; index++) {
        uint32_t other = order->positions[input->neighbours[index]];
        bit_set(whole, other);
        bit_set(used, other / 64);
    }
    uint32_t entry = tables->starts[position];
    for (size_t word = 0; entry < tables->starts[position + 1]; word++) {
        for (; used[word]; used[word] &= used[word] - 1) {
            size_t place = lowest_bit(word, used[word]);
            tables->places[entry] = (uint32_t)place;
            tables->bits[entry++] = whole[place];
            whole[place] = 0;
        }
    }
}

static void fill_separator(const chordal_tables *tables, const clique *home) {
    uint32_t index = home->separator;
    for (uint32_t entry = tables->starts[home->first]; index < home[1].separator; entry++) {
        for (uint64_t bits = tables->bits[entry]; bits && index < home[1].separator;
             bits &= bits - 1) {
            tables->steps[index++].vertex = (uint32_t)lowest_bit(tables->places[entry], bits);
        }
    }
}

void numbering_pack(const numbering *order, size_t begin, size_t end) {
    size_t words = words_for(order->input->vertices);
    uint64_t *whole = program_allocate(words + words_for(words), sizeof *whole);
    for (size_t position = begin; position < end; position++) {
        pack_row(order, position, whole, whole + words);
        if (bit_is_set(order->tables.firsts, position)) {
            fill_separator(&order->tables, &order->tables.cliques[order->homes[position]]);
        }
    }
    free(whole);
}

/* It goes from the last earlier neighbour down. */
static bool is_flawed(const chordal_tables *tables, uint32_t vertex) {
    uint32_t last = NO_VERTEX;
    for (uint32_t entry = find_entry(tables, vertex, vertex / 64 + 1);
         entry-- > tables->starts[vertex];) {
        uint32_t place = tables->places[entry];
        uint64_t earlier = tables->bits[entry] & bits_below(place, vertex);
        if (earlier && last == NO_VERTEX) {
            last = 64 * place + 63 - (uint32_t)__builtin_clzll(earlier);
            earlier &= bits_below(place, last);
        }
        if (earlier && (earlier & ~row_word(tables, last, place))) {
            return true;
        }
    }
    return false;
}

uint32_t numbering_find_flaw(const numbering *order, size_t begin, size_t end) {
    for (uint32_t position = (uint32_t)begin; position < end; position++) {
        if (is_flawed(&order->tables, position)) {
            return position;
        }
    }
    return NO_VERTEX;
}

uint32_t clique_members(const numbering *order, uint32_t number, uint32_t *members) {
    const clique *home = &order->tables.cliques[number];
    uint32_t count = 0;
    for (uint32_t index = home->separator; index < home[1].separator; index++) {
        members[count++] = order->vertices[order->tables.steps[index].vertex];
    }
    for (uint32_t position = home->first; position < home[1].first; position++) {
        members[count++] = order->vertices[position];
    }
    return count;
}

uint32_t clique_parent(const numbering *order, uint32_t number) {
    uint32_t last_step = order->tables.cliques[number + 1].separator - 1;
    return order->homes[order->tables.steps[last_step].vertex];
}
