#include "chordal/graph.h"

#include <stdlib.h>
#include <string.h>

/* Returns each vertex's neighbours as they come, and stores where they start. */
static uint32_t *group(uint32_t vertices, const edge *edges, size_t count, uint32_t *starts) {
    for (const edge *next = edges; next < edges + count; next++) {
        starts[next->one] += next->one != next->other;
        starts[next->other] += next->one != next->other;
    }
    for (uint32_t vertex = 1; vertex <= vertices; vertex++) {
        starts[vertex] += starts[vertex - 1];
    }
    uint32_t *unsorted = program_resize(NULL, starts[vertices], sizeof *unsorted);
    for (const edge *next = edges; next < edges + count; next++) {
        if (next->one != next->other) {
            unsorted[--starts[next->one]] = next->other;
            unsorted[--starts[next->other]] = next->one;
        }
    }
    return unsorted;
}

/* Closes the lists up, and returns their length. `last_seen` is by vertex, and starts at 0. */
static uint32_t drop_repeats(graph *result, uint32_t *unsorted, uint32_t *last_seen) {
    uint32_t length = 0;
    for (uint32_t vertex = 0, index = 0; vertex < result->vertices; vertex++) {
        result->starts[vertex] = length;
        for (; index < result->starts[vertex + 1]; index++) {
            unsorted[length] = unsorted[index];
            length += last_seen[unsorted[index]] != vertex + 1;
            last_seen[unsorted[index]] = vertex + 1;
        }
    }
    result->starts[result->vertices] = length;
    return length;
}

/* Each vertex in turn is appended to its neighbours' lists, which sorts them. */
graph graph_make(uint32_t vertices, const edge *edges, size_t count) {
    graph result = {vertices, .starts = program_allocate(vertices + 1, sizeof(uint32_t))};
    uint32_t *unsorted = group(vertices, edges, count, result.starts);
    uint32_t *ends = program_allocate(vertices, sizeof *ends);
    result.edges = drop_repeats(&result, unsorted, ends) / 2;
    result.neighbours = program_resize(NULL, result.starts[vertices], sizeof(uint32_t));
    memcpy(ends, result.starts, vertices * sizeof *ends);
    for (uint32_t vertex = 0; vertex < vertices; vertex++) {
        for (uint32_t index = result.starts[vertex]; index < result.starts[vertex + 1]; index++) {
            result.neighbours[ends[unsorted[index]]++] = vertex;
        }
    }
    free(unsorted);
    free(ends);
    return result;
}

void graph_free(graph *input) {
    free(input->starts);
    free(input->neighbours);
}

void graph_print(FILE *stream, const graph *input) {
    fprintf(stream, "p tw %u %u\n", input->vertices, input->edges);
    for (uint32_t vertex = 0; vertex < input->vertices; vertex++) {
        for (uint32_t index = input->starts[vertex]; index < input->starts[vertex + 1]; index++) {
            if (input->neighbours[index] > vertex) {
                fprintf(stream, "%u %u\n", vertex + 1, input->neighbours[index] + 1);
            }
        }
    }
}

bool graph_has_edge(const graph *input, uint32_t one, uint32_t other) {
    return bsearch(&other, input->neighbours + input->starts[one], graph_degree(input, one),
                   sizeof other, compare_uint32) != NULL;
}

/* It goes through the shorter list, since the other may be a hub's. */
uint32_t graph_shared_neighbours(const graph *input, edge pair, uint32_t *shared) {
    if (graph_degree(input, pair.one) > graph_degree(input, pair.other)) {
        pair = (edge){pair.other, pair.one};
    }
    uint32_t count = 0;
    for (uint32_t index = input->starts[pair.one]; index < input->starts[pair.one + 1]; index++) {
        if (graph_has_edge(input, pair.other, input->neighbours[index])) {
            shared[count++] = input->neighbours[index];
        }
    }
    return count;
}
