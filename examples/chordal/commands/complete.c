#include "chordal/commands/report.h"
#include "chordal/completion.h"

#include <stdlib.h>

/* PACE's vertices go from 1 with no gaps. */
static void print_renumbering(const report *out) {
    const graph_file *file = &out->file;
    uint32_t count = file->shape.vertices;
    if (count == 0 || (!file->has_names && *file->names[0] != '0' &&
                       strtoull(file->names[count - 1], NULL, 10) == count)) {
        return;
    }
    program_note("%s: the vertices are numbered anew from 1; comments give their %s", file->path,
                 file->has_names ? "names" : "ids");
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        printf("c vertex %u was %s\n", vertex + 1, out->labels[vertex]);
    }
}

static void print_json(const report *out, const graph *whole) {
    uint64_t count = 0;
    print_head(NULL, whole);
    printf(", \"added\": [");
    for (uint32_t vertex = 0; vertex < whole->vertices; vertex++) {
        for (uint32_t index = whole->starts[vertex]; index < whole->starts[vertex + 1]; index++) {
            uint32_t pair[] = {vertex, whole->neighbours[index]};
            if (pair[0] < pair[1] && !graph_has_edge(&out->file.shape, pair[0], pair[1])) {
                print_comma(count++);
                print_vertices(out, pair, 2);
            }
        }
    }
    puts("]}");
}

/* Minimum degree may add edges to a graph that is chordal already, so that is asked first. */
void run_complete(const request *asked, gears_runtime *runtime) {
    report out = report_open(asked);
    const graph *input = &out.file.shape;
    out.found = analyse(gears_runtime_scope(runtime), input);
    bool is_chordal = out.found.proof.length == 0;
    graph completion = {0};
    if (!is_chordal && !complete_graph(input, MAX_EDGES, &completion)) {
        program_fail(EXIT_BAD_INPUT, "%s: its completion has more than the limit of %d edges",
                     out.file.path, MAX_EDGES);
    }
    const graph *whole = is_chordal ? input : &completion;
    if (out.is_json) {
        print_json(&out, whole);
    } else {
        printf("c a chordal completion by minimum degree; edges added: %u\n",
               whole->edges - input->edges);
        print_renumbering(&out);
        graph_print(stdout, whole);
    }
    graph_free(&completion);
    report_close(&out);
}
