/* PACE, DIMACS and Matrix Market, whose header gives the size, and whose vertices go from 1. */
#include "chordal/input/layout.h"
#include "common/fields.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_TITLES 20 /* lines above the one that names the format */

typedef struct {
    uint64_t vertices;
    uint64_t edges;
    location at;
    bool is_matrix;
    bool is_dimacs;
} claim;

static claim read_claim(field_reader *in) {
    if (is_one_of(in->fields[0], "e")) {
        refuse_at(in->lines.at, "the line 'p edge VERTICES EDGES' must come before the edges");
    }
    claim size = {.is_matrix = !is_one_of(in->fields[0], "p"),
                  .is_dimacs = is_one_of(in->fields[1], "edge|edges|col")};
    if (size.is_matrix) {
        matrix_size matrix = read_matrix_size(in);
        size.vertices = matrix.rows;
        size.edges = matrix.entries;
    } else {
        size_t first = looks_like_number(in->fields[1]) ? 1 : 2; /* after tw, edge or the like */
        size.vertices = fields_number(in, first, "the number of vertices");
        size.edges = fields_number(in, first + 1, "the number of edges");
    }
    size.at = in->lines.at;
    if (size.vertices > MAX_VERTICES) {
        refuse_at(in->lines.at, "%" PRIu64 " vertices are more than the limit of %d", size.vertices,
                  MAX_VERTICES);
    }
    if (size.edges > MAX_LISTED) {
        refuse_at(in->lines.at,
                  "%" PRIu64 " edges are more than the limit of %d, or twice that if "
                  "each is listed both ways",
                  size.edges, MAX_EDGES);
    }
    return size;
}

static uint32_t read_vertex(const field_reader *in, size_t index, const char *what, claim size) {
    uint64_t id = fields_number(in, index, what);
    if (id < 1 || id > size.vertices) {
        refuse_at(in->lines.at,
                  "there is no vertex %" PRIu64 ": by line %zu they go from 1 to %" PRIu64, id,
                  size.at.line, size.vertices);
    }
    return (uint32_t)id - 1;
}

/* A matrix's entry may have a value, and DIMACS's edge or arc a weight. */
static edge read_edge(const field_reader *in, claim size) {
    size_t first = is_one_of(in->fields[0], "e|a");
    if (is_one_of(in->fields[0], "p|MatrixMarket")) {
        refuse_at(in->lines.at, "this is a second header; give one graph in a file");
    }
    uint32_t one = read_vertex(in, first, "the first id", size);
    uint32_t other = read_vertex(in, first + 1, "the second id", size);
    if (in->count > (first || size.is_matrix ? 4 : 2)) {
        refuse_at(in->lines.at, "this is no edge: it has %zu fields", in->count);
    }
    return (edge){one, other};
}

/* The header may count the lines, or the edges once, or in DIMACS both ways. */
static void check_count(const graph_file *input, claim size, size_t lines) {
    uint64_t edges = input->shape.edges;
    if (size.edges == lines || (!size.is_matrix && size.edges == edges)) {
        return;
    }
    if (size.is_dimacs && size.edges == 2 * edges) {
        note_at(size.at, "the header is taken to count each of the %" PRIu64 " edges twice", edges);
        return;
    }
    refuse_at(size.at, "the header has %" PRIu64 " edges, and the file lists %zu%s", size.edges,
              lines, lines < size.edges ? "; is it cut short?" : "");
}

static void read_with_header(field_reader *in, graph_file *input) {
    claim size = read_claim(in);
    edge_array listed = {0};
    while (fields_next(in)) {
        if (!is_one_of(in->fields[0], "n")) { /* in DIMACS, the weight of a vertex */
            append_edge(&listed, read_edge(in, size), in->lines.at);
        }
    }
    char(*ids)[12] = arena_allocate(&input->memory, size.vertices, sizeof *ids);
    for (uint32_t vertex = 0; vertex < size.vertices; vertex++) {
        snprintf(ids[vertex], sizeof *ids, "%u", vertex + 1);
        input->names[vertex] = ids[vertex];
    }
    input->shape = graph_make((uint32_t)size.vertices, listed.items, listed.count);
    check_count(input, size, listed.count);
    free(listed.items);
}

/* A vertex of a list may be called p or e too. */
static bool is_format_line(const field_reader *in) {
    const char *const *fields = in->fields;
    bool has_sizes =
        looks_like_number(fields[2]) && looks_like_number(fields[in->count == 3 ? 1 : 3]);
    return (is_one_of(fields[0], "MatrixMarket") && is_one_of(fields[1], "matrix")) ||
           (is_one_of(fields[0], "e") && in->count == 3 && has_sizes) ||
           (is_one_of(fields[0], "p") &&
            ((in->count <= 4 && has_sizes && (in->count == 3 || !looks_like_number(fields[1]))) ||
             is_one_of(fields[1], "tw|edge|col")));
}

/* Goes to the line that names the format, past any titles. If there is none it returns false, and
 * leaves the file at its start. */
static bool find_format_line(field_reader *in) {
    in->lines.may_rewind = true;
    for (size_t titles = 0; titles <= MAX_TITLES && fields_next(in); titles++) {
        if (is_format_line(in)) {
            in->lines.may_rewind = false;
            return true;
        }
        if (looks_like_number(in->fields[0])) {
            break;
        }
    }
    lines_rewind(&in->lines);
    return false;
}

graph_file read_graph(const char *path, table_layout given) {
    field_reader in = {.lines = lines_open(path, MAX_GRAPH_BYTES)};
    graph_file input = {.file = in.lines.file};
    input.names = arena_allocate(&input.memory, MAX_VERTICES, sizeof(char *));
    refuse_other_formats(&in.lines);
    if (given.has_names == YES || !find_format_line(&in)) {
        read_edge_list(&in.lines, given, &input);
    } else if (given.columns || given.has_header || given.has_row_names) {
        refuse_at(in.lines.at, "this starts PACE, DIMACS or Matrix Market; --columns, --header and "
                               "--row-names are for a list of edges");
    } else {
        read_with_header(&in, &input);
    }
    if (input.shape.edges > MAX_EDGES) {
        refuse_at(input.file, "it has more than the limit of %d edges", MAX_EDGES);
    }
    lines_close(&in.lines);
    return input;
}
