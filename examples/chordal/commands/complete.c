#include "chordal/commands/commands.h"

#include <stdlib.h>

/* PACE's vertices go from 1 with no gaps. */
static void print_renumbering(const report *out) {
    const graph_file *input = &out->input;
    uint32_t count = input->shape.vertices;
    if (count == 0 || (!input->has_names && *input->names[0] != '0' &&
                       strtoull(input->names[count - 1], NULL, 10) == count)) {
        return;
    }
    note_at(input->file, "the vertices are numbered anew from 1; comments give their %s",
            input->has_names ? "names" : "ids");
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        printf("c vertex %u was %s\n", vertex + 1, out->labels[vertex]);
    }
}

static void print_json(report *out, const graph *whole) {
    print_head(NULL, whole);
    open_list(out, "added");
    for (uint32_t vertex = 0; vertex < whole->vertices; vertex++) {
        for (uint32_t index = whole->starts[vertex]; index < whole->starts[vertex + 1]; index++) {
            uint32_t pair[] = {vertex, whole->neighbours[index]};
            if (pair[0] < pair[1] && !graph_has_edge(&out->input.shape, pair[0], pair[1])) {
                open_item(out);
                print_vertices(out, pair, 2);
            }
        }
    }
    close_list(out);
}

/* Minimum degree may add edges to a graph that is chordal already, so that is asked first. */
void run_complete(report *out) {
    const graph *input = &out->input.shape;
    bool is_chordal = out->found.proof.length == 0;
    graph completion = {0};
    if (!is_chordal && !complete_graph(input, MAX_EDGES, &completion)) {
        refuse_at(out->input.file, "its completion has more than the limit of %d edges", MAX_EDGES);
    }
    const graph *whole = is_chordal ? input : &completion;
    if (out->is_json) {
        print_json(out, whole);
    } else {
        printf("c a chordal completion by minimum degree; edges added: %u\n",
               whole->edges - input->edges);
        print_renumbering(out);
        graph_print(stdout, whole);
    }
    graph_free(&completion);
}
