#include "chordal/commands/report.h"

#include <inttypes.h>
#include <stdlib.h>

void print_ids(FILE *stream, const graph_file *file, const uint32_t *vertices, size_t count) {
    for (size_t index = 0; index < count; index++) {
        fprintf(stream, "%s%" PRIu64, index ? " " : "", file->ids[vertices[index]]);
    }
}

json_t *ids_to_json(const graph_file *file, const uint32_t *vertices, size_t count) {
    json_t *list = json_array();
    for (size_t index = 0; index < count; index++) {
        program_append(list, json_integer((json_int_t)file->ids[vertices[index]]));
    }
    return list;
}

json_t *describe_graph(json_t *result, const graph *shape) {
    json_object_set_new(result, "vertices", json_integer(shape->vertices));
    json_object_set_new(result, "edges", json_integer(shape->edges));
    return result;
}

uint32_t sorted_clique(const numbering *order, uint32_t number, uint32_t *members) {
    uint32_t size = clique_members(order, number, members);
    qsort(members, size, sizeof *members, compare_vertices);
    return size;
}
