#include "chordal/input/graph_file.h"

#include "chordal/input/edge_list.h"
#include "common/matrix_market.h"
#include "common/program.h"
#include "common/random.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LISTED = 2 * MAX_EDGES, /* a file may have each edge in both directions */
    ID_SLOT_BITS = 19           /* over twice MAX_VERTICES */
};

typedef struct {
    edge *edges;
    size_t count;
    size_t capacity;
} listed_edges;

static void append_edge(listed_edges *listed, edge next, const line_reader *at) {
    if (listed->count == MAX_LISTED) {
        lines_fail(at, "it lists more than the limit of %d edges", MAX_LISTED);
    }
    listed->edges = program_grow(listed->edges, &listed->capacity, listed->count, sizeof next);
    listed->edges[listed->count++] = next;
}

/* ---- The formats whose header gives the size, and whose vertices go from 1. */

typedef struct {
    uint64_t vertices;
    uint64_t edges;
    size_t line;
    bool is_matrix;
    bool is_dimacs;
} claim;

static claim read_problem_line(const field_reader *in) {
    size_t first = looks_like_number(in->fields[1]) ? 1 : 2; /* after tw, edge, col or the like */
    uint64_t vertices = fields_number(in, first, "the number of vertices");
    return (claim){vertices, fields_number(in, first + 1, "the number of edges"), in->lines.number,
                   .is_dimacs = is_one_of(in->fields[1], "edge|edges|col")};
}

static claim read_matrix_header(field_reader *in) {
    matrix_size size = read_matrix_size(in);
    return (claim){size.rows, size.entries, in->lines.number, .is_matrix = true};
}

static claim read_claim(field_reader *in) {
    if (is_one_of(in->fields[0], "e")) {
        lines_fail(&in->lines, "the line 'p edge VERTICES EDGES' must come before the edges");
    }
    claim size = is_one_of(in->fields[0], "p") ? read_problem_line(in) : read_matrix_header(in);
    if (size.vertices > MAX_VERTICES) {
        lines_fail(&in->lines, "%" PRIu64 " vertices are more than the limit of %d", size.vertices,
                   MAX_VERTICES);
    }
    if (size.edges > MAX_LISTED) {
        lines_fail(&in->lines,
                   "%" PRIu64 " edges are more than the limit of %d, or twice that if "
                   "each is listed both ways",
                   size.edges, MAX_EDGES);
    }
    return size;
}

static uint32_t read_vertex(const field_reader *in, size_t index, const char *what, claim size) {
    uint64_t id = fields_number(in, index, what);
    if (id < 1 || id > size.vertices) {
        lines_fail(&in->lines,
                   "there is no vertex %" PRIu64 ": by line %zu they go from 1 to %" PRIu64, id,
                   size.line, size.vertices);
    }
    return (uint32_t)id - 1;
}

/* A matrix's entry may have a value, and DIMACS's edge or arc a weight. */
static edge read_edge(const field_reader *in, claim size) {
    size_t first = is_one_of(in->fields[0], "e|a");
    if (is_one_of(in->fields[0], "p|MatrixMarket")) {
        lines_fail(&in->lines, "this is a second header; give one graph in a file");
    }
    uint32_t one = read_vertex(in, first, "the first id", size);
    uint32_t other = read_vertex(in, first + 1, "the second id", size);
    if (in->count > (first || size.is_matrix ? 4 : 2)) {
        lines_fail(&in->lines, "this is no edge: it has %zu fields", in->count);
    }
    return (edge){one, other};
}

/* The header may count the lines, or the edges once, or in DIMACS both ways. */
static void check_count(const graph_file *file, claim size, size_t lines) {
    uint64_t edges = file->shape.edges;
    if (size.edges == lines || (!size.is_matrix && size.edges == edges)) {
        return;
    }
    if (size.is_dimacs && size.edges == 2 * edges) {
        program_note("%s:%zu: the header is taken to count each of the %" PRIu64 " edges twice",
                     file->path, size.line, edges);
        return;
    }
    program_fail(EXIT_BAD_INPUT,
                 "%s:%zu: the header has %" PRIu64 " edges, and the file lists %zu%s", file->path,
                 size.line, size.edges, lines, lines < size.edges ? "; is it cut short?" : "");
}

static void read_with_header(field_reader *in, graph_file *file, listed_edges *listed) {
    claim size = read_claim(in);
    while (fields_next(in)) {
        if (!is_one_of(in->fields[0], "n")) { /* in DIMACS, the weight of a vertex */
            append_edge(listed, read_edge(in, size), &in->lines);
        }
    }
    file->shape = graph_make((uint32_t)size.vertices, listed->edges, listed->count);
    check_count(file, size, listed->count);
    file->ids = program_allocate(size.vertices, sizeof *file->ids);
    for (uint32_t vertex = 0; vertex < size.vertices; vertex++) {
        file->ids[vertex] = vertex + 1;
    }
}

/* ---- A list of edges, whose vertices are the ids that it has. */

typedef struct {
    uint64_t *ids;   /* in the order in which they were met */
    uint32_t *slots; /* a hash table of their indices, plus 1 */
    uint32_t count;
} id_table;

static uint32_t index_of(id_table *met, uint64_t id, const char *path, size_t line) {
    uint64_t slot = random_mix(id) >> (64 - ID_SLOT_BITS);
    while (met->slots[slot] && met->ids[met->slots[slot] - 1] != id) {
        slot = (slot + 1) % (1 << ID_SLOT_BITS);
    }
    if (!met->slots[slot]) {
        if (met->count == MAX_VERTICES) {
            program_fail(EXIT_BAD_INPUT, "%s:%zu: there are more vertices than the limit of %d",
                         path, line, MAX_VERTICES);
        }
        met->ids[met->count++] = id;
        met->slots[slot] = met->count;
    }
    return met->slots[slot] - 1;
}

static int compare_ids(const void *one, const void *other) {
    uint64_t first = *(const uint64_t *)one;
    uint64_t second = *(const uint64_t *)other;
    return (first > second) - (first < second);
}

/* Returns the ids in order, and gives the edges their indices there. */
static uint64_t *sort_ids(id_table *met, listed_edges *listed) {
    uint64_t *sorted = program_allocate(met->count, sizeof *sorted);
    uint32_t *vertices = program_allocate(met->count, sizeof *vertices);
    memcpy(sorted, met->ids, met->count * sizeof *sorted);
    qsort(sorted, met->count, sizeof *sorted, compare_ids);
    for (uint32_t vertex = 0; vertex < met->count; vertex++) {
        vertices[index_of(met, sorted[vertex], NULL, 0)] = vertex;
    }
    for (edge *next = listed->edges; next < listed->edges + listed->count; next++) {
        *next = (edge){vertices[next->one], vertices[next->other]};
    }
    free(vertices);
    return sorted;
}

/* Two other kinds of file can pass for a list of edges. */
static void check_meaning(const edge_list *list, const graph_file *file, const listed_edges *listed,
                          size_t first_line) {
    uint64_t greatest = file->ids[file->shape.vertices - 1];
    uint64_t first = file->ids[listed->edges[0].one];
    uint64_t second = file->ids[listed->edges[0].other];
    if (greatest <= 1 && list->width > 2 && listed->count == list->width) {
        program_fail(EXIT_BAD_INPUT,
                     "%s: this looks like a matrix of 0 and 1; give two ids on each line",
                     file->path);
    }
    if (greatest > 3 && second == listed->count - 1 && (first == greatest || second == greatest)) {
        program_note(
            "%s:%zu: this is taken as an edge; if it counts the vertices and the edges, put "
            "'p tw' before it",
            file->path, first_line);
    }
}

static void read_list(edge_list *list, graph_file *file, listed_edges *listed) {
    id_table met = {.ids = program_allocate(MAX_VERTICES, sizeof(uint64_t)),
                    .slots = program_allocate(1 << ID_SLOT_BITS, sizeof(uint32_t))};
    size_t first_line = list->in.lines.number;
    while (list->in.count > 0) {
        uint64_t ids[2];
        size_t line = edge_list_take(list, ids);
        uint32_t one = index_of(&met, ids[0], file->path, line);
        append_edge(listed, (edge){one, index_of(&met, ids[1], file->path, line)}, &list->in.lines);
    }
    file->ids = sort_ids(&met, listed);
    file->shape = graph_make(met.count, listed->edges, listed->count);
    check_meaning(list, file, listed, first_line);
    free(met.ids);
    free(met.slots);
}

graph_file read_graph(const char *path) {
    edge_list list;
    edge_list_open(&list, path, "p|e|MatrixMarket");
    graph_file file = {.path = list.in.lines.path};
    listed_edges listed = {0};
    if (list.in.count == 0) {
        program_fail(EXIT_BAD_INPUT,
                     "%s: it has no graph: no header, and no line with two whole "
                     "numbers",
                     file.path);
    }
    if (list.width > 0) {
        read_list(&list, &file, &listed);
    } else {
        read_with_header(&list.in, &file, &listed);
    }
    if (file.shape.edges > MAX_EDGES) {
        program_fail(EXIT_BAD_INPUT, "%s: it has more than the limit of %d edges", file.path,
                     MAX_EDGES);
    }
    free(listed.edges);
    fields_close(&list.in);
    return file;
}

void graph_file_free(graph_file *file) {
    graph_free(&file->shape);
    free(file->ids);
}

/* ---- Pairs. */

static uint32_t vertex_of(const graph_file *file, uint64_t id, const line_reader *at) {
    const uint64_t *found = bsearch(&id, file->ids, file->shape.vertices, sizeof id, compare_ids);
    if (!found) {
        lines_fail(at, "%s has no vertex %" PRIu64, file->path, id);
    }
    return (uint32_t)(found - file->ids);
}

/* What `moves` prints has a sign before the ids, and with --pairs more on either side. */
static void look_past_sign(edge_list *list) {
    size_t sign = is_one_of(list->in.fields[0], "not");
    if (!is_one_of(list->in.fields[sign], "+|-")) {
        lines_fail(&list->in.lines, "this line has no + or -, as the first pair has");
    }
    list->columns[0] = sign + 1;
    list->columns[1] = sign + 2;
    list->width = is_one_of(list->in.fields[sign + 3], "in") ? list->in.count : sign + 3;
}

edge *read_pairs(const char *path, const graph_file *file, size_t *count) {
    edge_list list;
    edge_list_open(&list, path, "+|-|not");
    bool has_signs = list.width == 0;
    listed_edges listed = {0};
    while (list.in.count > 0) {
        if (has_signs) {
            look_past_sign(&list);
        }
        uint64_t ids[2];
        line_reader at = {.path = list.in.lines.path, .number = edge_list_take(&list, ids)};
        if (ids[0] == ids[1]) {
            lines_fail(&at, "the pair has the vertex %" PRIu64 " twice", ids[0]);
        }
        uint32_t one = vertex_of(file, ids[0], &at);
        append_edge(&listed, edge_in_order(one, vertex_of(file, ids[1], &at)), &at);
    }
    fields_close(&list.in);
    *count = listed.count;
    return listed.edges;
}
