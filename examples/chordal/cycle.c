/* The graph before the first flaw is chordal, and with the flawed vertex it is not. So that vertex,
 * the apex, has two earlier neighbours that are not joined, with a path between them that avoids
 * its other neighbours. Each of these gates, from the last down, floods what is left of the graph.
 * The gates of one region are a clique if all are joined to the last, which is the one that flooded
 * it. */
#include "chordal/numbering.h"

typedef struct {
    uint32_t gate; /* the one that flooded it; a gate has itself, and the others start with none */
    uint32_t toward_gate;
} trail;

typedef struct {
    const numbering *order;
    uint32_t flaw;
    trail *trails; /* by vertex */
    uint32_t *queue;
} tracer;

/* Breadth first, so that no trail has a chord. */
static void flood(const tracer *state, uint32_t gate) {
    const graph *input = state->order->input;
    state->queue[0] = gate;
    for (uint32_t done = 0, length = 1; done < length; done++) {
        uint32_t vertex = state->queue[done];
        for (uint32_t index = input->starts[vertex]; index < input->starts[vertex + 1]; index++) {
            uint32_t next = input->neighbours[index];
            if (state->order->positions[next] < state->flaw &&
                state->trails[next].gate == NO_VERTEX) {
                state->trails[next] = (trail){gate, vertex};
                state->queue[length++] = next;
            }
        }
    }
}

/* A neighbour of `gate` that was flooded by a gate to which it is not joined, or NO_VERTEX. */
static uint32_t find_meeting(const tracer *state, uint32_t gate) {
    const graph *input = state->order->input;
    for (uint32_t index = input->starts[gate]; index < input->starts[gate + 1]; index++) {
        uint32_t other_gate = state->trails[input->neighbours[index]].gate;
        if (other_gate != NO_VERTEX && !graph_has_edge(input, gate, other_gate)) {
            return input->neighbours[index];
        }
    }
    return NO_VERTEX;
}

/* Writes the cycle to the queue. It starts the trail again at each neighbour of `gate`. */
static uint32_t follow_trail(const tracer *state, uint32_t gate, uint32_t meeting) {
    state->queue[0] = state->order->vertices[state->flaw];
    state->queue[1] = gate;
    uint32_t length = 2;
    for (uint32_t vertex = meeting; vertex != NO_VERTEX;
         vertex = state->trails[vertex].toward_gate) {
        length = graph_has_edge(state->order->input, gate, vertex) ? 2 : length;
        state->queue[length++] = vertex;
    }
    return length;
}

static cycle from_least(arena *memory, const uint32_t *ring, uint32_t length) {
    uint32_t least = 0;
    for (uint32_t index = 1; index < length; index++) {
        least = ring[index] < ring[least] ? index : least;
    }
    uint32_t after = least + 1 < length ? least + 1 : 0;
    uint32_t before = least > 0 ? least - 1 : length - 1;
    cycle result = {arena_allocate(memory, length, sizeof(uint32_t)), length};
    for (uint32_t index = 0; index < length; index++) {
        uint32_t turn = ring[after] < ring[before] ? index : length - index;
        result.vertices[index] = ring[(least + turn) % length];
    }
    return result;
}

cycle trace_cycle(numbering *order, uint32_t flaw) {
    const graph *input = order->input;
    tracer state = {order, flaw, arena_allocate(&order->memory, input->vertices, sizeof(trail)),
                    arena_allocate(&order->memory, input->vertices, sizeof(uint32_t))};
    for (uint32_t vertex = 0; vertex < input->vertices; vertex++) {
        bool is_gate =
            order->positions[vertex] < flaw && graph_has_edge(input, order->vertices[flaw], vertex);
        state.trails[vertex] = (trail){is_gate ? vertex : NO_VERTEX, NO_VERTEX};
    }
    uint32_t length = 0;
    for (uint32_t position = flaw; length == 0 && position-- > 0;) {
        uint32_t gate = order->vertices[position];
        if (state.trails[gate].gate != gate) {
            continue;
        }
        uint32_t meeting = find_meeting(&state, gate);
        if (meeting == NO_VERTEX) {
            flood(&state, gate);
        } else {
            length = follow_trail(&state, gate, meeting);
        }
    }
    return from_least(&order->memory, state.queue, length);
}
