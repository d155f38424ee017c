#include "chordal/learn/neighbours.h"

#include "chordal/numbering.h"
#include "common/random.h"

#include <stdlib.h>

static const double memory = 1.0 / 64; /* the share of the last listing in the effort */

static void sign_variables(const neighbourhood *near, const model *current) {
    for (uint32_t variable = 0; variable < near->judge->variables; variable++) {
        near->signatures[variable] = random_mix(~(uint64_t)variable);
    }
    EACH_ITEM (const edge, next, current->edges) {
        near->signatures[next->one] += random_mix(next->other);
        near->signatures[next->other] += random_mix(next->one);
    }
}

static uint64_t key_of(const neighbourhood *near, edge pair) {
    return random_mix(near->signatures[pair.one]) + near->signatures[pair.other];
}

static known_gain *place_of(const neighbourhood *near, uint64_t key) {
    return &near->known[key & (near->known_capacity - 1)];
}

static void ask(neighbourhood *near, const graph *shape, edge pair) {
    size_t room = near->members.count + graph_degree(shape, pair.one) + 2;
    near->members.items =
        program_grow(near->members.items, &near->members.capacity, room, sizeof(uint32_t));
    uint32_t *members = near->members.items + near->members.count;
    uint32_t size = graph_shared_neighbours(shape, pair, members);
    members[size++] = pair.one;
    members[size++] = pair.other;
    gain_question question = question_of_size(near->judge, size);
    question.members = near->members.count;
    question.scratch = near->scratch_length;
    question.move = (uint32_t)near->moves.count;
    near->members.count += size;
    near->scratch_length += triangle(size);
    near->effort += memory * (10 + (double)(triangle(size) * size) / 30);
    LIST_ADD(near->questions, question);
}

static void set_gain(move *next, double gain) {
    next->change = next->is_deletion ? -gain : gain;
}

static void add_move(neighbourhood *near, const graph *shape, uint32_t one, uint32_t other,
                     bool is_deletion) {
    const double *products = near->judge->products + (size_t)near->centre * shape->vertices;
    if (fabs(products[one]) < near->closeness && fabs(products[other]) < near->closeness) {
        return;
    }
    move next = {edge_in_order(one, other), is_deletion, 0};
    uint64_t key = key_of(near, next.pair);
    if (place_of(near, key)->key == key) {
        set_gain(&next, place_of(near, key)->gain);
    } else {
        ask(near, shape, next.pair);
    }
    LIST_ADD(near->moves, next);
}

/* `found` has room for every variable. */
static void list_within_components(neighbourhood *near, const numbering *order, uint32_t *found) {
    const uint32_t *vertices = order->vertices;
    const row_share all = {0, 1};
    for (uint32_t position = 0; position < order->input->vertices; position++) {
        uint32_t count = find_deletable(&order->tables, position, all, found);
        for (uint32_t index = 0; index < count; index++) {
            add_move(near, order->input, vertices[position], vertices[found[index]], true);
        }
    }
    for (uint32_t number = 0; number < order->clique_count; number++) {
        const clique *home = &order->tables.cliques[number];
        uint32_t count = find_addable(&order->tables, number, all, found);
        for (uint32_t position = home->first; position < home[1].first; position++) {
            for (uint32_t index = 0; index < count; index++) {
                add_move(near, order->input, vertices[position], vertices[found[index]], false);
            }
        }
    }
}

/* Stores each variable's component, and returns the largest. */
static uint32_t find_components(const numbering *order, uint32_t *components) {
    uint32_t largest = 0;
    uint32_t longest = 0;
    for (uint32_t position = 0; position < order->input->vertices; position++) {
        uint32_t component = order->tables.cliques[order->homes[position]].component;
        components[order->vertices[position]] = component;
        if (position - component > longest) {
            longest = position - component;
            largest = component;
        }
    }
    return largest;
}

static void list_across_components(neighbourhood *near, const numbering *order,
                                   uint32_t *components) {
    uint32_t count = order->input->vertices;
    uint32_t largest = find_components(order, components);
    for (uint32_t variable = 0; variable < count; variable++) {
        const uint32_t *partners = near->judge->partners + (size_t)variable * count;
        size_t left = components[variable] == largest ? 0 : near->reach;
        for (uint32_t rank = 0; left > 0 && rank < count; rank++) {
            if (components[partners[rank]] != components[variable]) {
                add_move(near, order->input, variable, partners[rank], false);
                left--;
            }
        }
    }
}

/* What was known is forgotten when the table grows. */
static void make_room(neighbourhood *near) {
    near->signatures = program_resize(near->signatures, near->judge->variables, sizeof(uint64_t));
    if (near->known_capacity <= 8 * near->moves.count) {
        while (near->known_capacity <= 16 * near->moves.count) {
            near->known_capacity = near->known_capacity ? 2 * near->known_capacity : 1024;
        }
        free(near->known);
        near->known = program_allocate(near->known_capacity, sizeof(known_gain));
    }
}

/* To number the model anew costs about as much as to go through its moves. */
void neighbourhood_list(neighbourhood *near) {
    const model *current = near->current;
    make_room(near);
    near->effort *= 1 - memory;
    near->moves.count = 0;
    near->questions.count = 0;
    near->members.count = 0;
    near->scratch_length = 0;
    sign_variables(near, current);
    graph shape = graph_make(near->judge->variables, current->edges.items, current->edges.count);
    numbering order = numbering_make(&shape);
    numbering_pack(&order, 0, shape.vertices);
    uint32_t *by_variable = arena_reserve(&order.memory, shape.vertices, sizeof *by_variable);
    list_within_components(near, &order, by_variable);
    list_across_components(near, &order, by_variable);
    near->effort +=
        memory * (double)(near->moves.count + 4 * (shape.vertices + current->edges.count));
    arena_free(&order.memory);
    graph_free(&shape);
}

bool neighbourhood_complete(neighbourhood *near) {
    EACH_ITEM (const gain_question, question, near->questions) {
        if (!isfinite(question->gain)) {
            return false;
        }
        move *next = &near->moves.items[question->move];
        uint64_t key = key_of(near, next->pair);
        set_gain(next, question->gain);
        *place_of(near, key) = (known_gain){key, question->gain};
    }
    return true;
}

void neighbourhood_free(neighbourhood *near) {
    free(near->moves.items);
    free(near->questions.items);
    free(near->members.items);
    free(near->signatures);
    free(near->known);
}
