#include "chordal/commands/report.h"
#include "chordal/completion.h"

#include <inttypes.h>

/* PACE's vertices go from 1 with no gaps. */
static void print_renumbering(const graph_file *file) {
    uint32_t count = file->shape.vertices;
    if (count == 0 || (file->ids[0] == 1 && file->ids[count - 1] == count)) {
        return;
    }
    program_note("%s: the vertices are numbered anew from 1; comments give their ids", file->path);
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        printf("c vertex %u was %" PRIu64 "\n", vertex + 1, file->ids[vertex]);
    }
}

static json_t *describe(const graph_file *file, const graph *whole) {
    uint64_t count = whole->edges - file->shape.edges;
    program_need_json_memory(count, 2 * count);
    json_t *added = json_array();
    for (uint32_t vertex = 0; vertex < whole->vertices; vertex++) {
        for (uint32_t index = whole->starts[vertex]; index < whole->starts[vertex + 1]; index++) {
            uint32_t pair[] = {vertex, whole->neighbours[index]};
            if (pair[0] < pair[1] && !graph_has_edge(&file->shape, pair[0], pair[1])) {
                program_append(added, ids_to_json(file, pair, 2));
            }
        }
    }
    json_t *result = describe_graph(json_object(), whole);
    json_object_set_new(result, "added", added);
    return result;
}

/* Minimum degree may add edges to a graph that is chordal already, so that is asked first. */
void run_complete(const request *asked, gears_runtime *runtime) {
    graph_file file = read_graph(asked->path);
    analysis found = analyse(gears_runtime_scope(runtime), &file.shape);
    bool is_chordal = found.proof.length == 0;
    analysis_free(&found);
    graph completion = {0};
    if (!is_chordal && !complete_graph(&file.shape, MAX_EDGES, &completion)) {
        program_fail(EXIT_BAD_INPUT, "%s: its completion has more than the limit of %d edges",
                     file.path, MAX_EDGES);
    }
    const graph *whole = is_chordal ? &file.shape : &completion;
    if (asked->common.json) {
        program_finish(&asked->common, describe(&file, whole));
    } else {
        printf("c a chordal completion by minimum degree; edges added: %u\n",
               whole->edges - file.shape.edges);
        print_renumbering(&file);
        graph_print(stdout, whole);
    }
    graph_free(&completion);
    graph_file_free(&file);
}
