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
    MAX_TITLES = 20,
    SLOTS = 1 << 19 /* over twice MAX_VERTICES */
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

/* ---- Vertices by name. An id is a name in plain digits. */

/* An id's key is its value, so only names need comparing. An empty slot is given the key. */
static uint32_t *slot_of(const graph_file *file, const char *name) {
    uint64_t key = 0;
    for (const char *next = name; *next; next++) {
        key = key * (file->has_names ? 1099511628211U : 10) + (uint64_t)(*next - '0');
    }
    for (size_t index = random_mix(key) % SLOTS;; index = (index + 1) % SLOTS) {
        name_slot *slot = &file->slots[index];
        if (!slot->vertex ||
            (slot->key == key &&
             (!file->has_names || strcmp(file->names[slot->vertex - 1], name) == 0))) {
            slot->key = key;
            return &slot->vertex;
        }
    }
}

static void check_name(const char *name, const line_reader *at) {
    if (!is_utf8(name) || has_control_character(name)) {
        lines_fail(at, "the name '%.40s' is not UTF-8 text, or has a control character", name);
    }
    if (is_one_of(name, "NA|NaN|#N/A")) {
        program_note("%s:%zu: '%s' is taken as a name, and not as missing", at->path, at->number,
                     name);
    }
}

/* Adds the vertex if it is new. */
static uint32_t meet_vertex(graph_file *file, const char *name, const line_reader *at) {
    uint32_t *slot = slot_of(file, name);
    if (!*slot) {
        if (file->shape.vertices == MAX_VERTICES) {
            lines_fail(at, "there are more vertices than the limit of %d", MAX_VERTICES);
        }
        if (file->has_names) {
            check_name(name, at);
        }
        file->names[file->shape.vertices] = program_copy_text(name);
        *slot = ++file->shape.vertices;
    }
    return *slot - 1;
}

/* ---- The formats whose header gives the size, and whose vertices go from 1. */

typedef struct {
    uint64_t vertices;
    uint64_t edges;
    size_t line;
    bool is_matrix;
    bool is_dimacs;
} claim;

static claim read_claim(field_reader *in) {
    if (is_one_of(in->fields[0], "e")) {
        lines_fail(&in->lines, "the line 'p edge VERTICES EDGES' must come before the edges");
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
    size.line = in->lines.number;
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
    for (uint32_t vertex = 0; vertex < size.vertices; vertex++) {
        char id[16];
        snprintf(id, sizeof id, "%u", vertex + 1);
        meet_vertex(file, id, &in->lines);
    }
    file->shape = graph_make(file->shape.vertices, listed->edges, listed->count);
    check_count(file, size, listed->count);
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
    lines_look_ahead(&in->lines);
    for (size_t titles = 0; titles <= MAX_TITLES && fields_next(in); titles++) {
        if (is_format_line(in)) {
            lines_go_on(&in->lines);
            return true;
        }
        if (looks_like_number(in->fields[0])) {
            break;
        }
    }
    lines_rewind(&in->lines);
    return false;
}

/* ---- A list of edges, whose vertices are those that it has. */

static int compare_names(const void *one, const void *other) {
    return strcmp(*(char *const *)one, *(char *const *)other);
}

static int compare_ids(const void *one, const void *other) {
    int longer = (int)strlen(*(char *const *)one) - (int)strlen(*(char *const *)other);
    return longer ? longer : compare_names(one, other);
}

/* Numbers the vertices in order, and no longer as they were met. */
static void sort_vertices(graph_file *file, listed_edges *listed) {
    uint32_t count = file->shape.vertices;
    char **sorted = program_allocate(count, sizeof *sorted);
    uint32_t *vertices = program_allocate(count, sizeof *vertices);
    memcpy(sorted, file->names, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, file->has_names ? compare_names : compare_ids);
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        vertices[*slot_of(file, sorted[vertex]) - 1] = vertex;
    }
    for (name_slot *slot = file->slots; slot < file->slots + SLOTS; slot++) {
        if (slot->vertex) {
            slot->vertex = vertices[slot->vertex - 1] + 1;
        }
    }
    for (edge *next = listed->edges; next < listed->edges + listed->count; next++) {
        *next = (edge){vertices[next->one], vertices[next->other]};
    }
    free(vertices);
    free(file->names);
    file->names = sorted;
}

/* A header or a line of sizes can pass for an edge. */
static void doubt_first_edge(const edge_list *list, const graph_file *file,
                             const listed_edges *listed, size_t first_line) {
    edge top = listed->edges[0];
    bool has_header_row = list->in.header_line > list->in.comment.line;
    bool may_be_header = !has_header_row && !list->in.given.has_header &&
                         (file->has_names || *file->names[top.one] == '0');
    if (may_be_header && listed->count > 1 &&
        graph_degree(&file->shape, top.one) + graph_degree(&file->shape, top.other) == 2) {
        program_note("%s:%zu: this is taken as an edge, though no other meets it; if it is a "
                     "header, give --header yes",
                     file->path, first_line);
    }
    uint64_t greatest = strtoull(file->names[file->shape.vertices - 1], NULL, 10);
    uint64_t first = strtoull(file->names[top.one], NULL, 10);
    uint64_t second = strtoull(file->names[top.other], NULL, 10);
    if (greatest > 3 && second == listed->count - 1 && (first == greatest || second == greatest)) {
        program_note(
            "%s:%zu: this is taken as an edge; if it counts the vertices and the edges, put "
            "'p tw' before it",
            file->path, first_line);
    }
}

static void read_list(line_reader *lines, table_layout given, graph_file *file,
                      listed_edges *listed) {
    edge_list list = edge_list_open(lines, given);
    if (!edge_list_next(&list)) {
        program_fail(EXIT_BAD_INPUT, "%s: it has no graph: no line with two vertices", file->path);
    }
    size_t first_line = lines->number;
    file->has_names = list.has_names;
    do {
        uint32_t one = meet_vertex(file, list.ends[0], lines);
        append_edge(listed, (edge){one, meet_vertex(file, list.ends[1], lines)}, lines);
    } while (edge_list_next(&list));
    sort_vertices(file, listed);
    file->shape = graph_make(file->shape.vertices, listed->edges, listed->count);
    doubt_first_edge(&list, file, listed, first_line);
    sheet_close(&list.in);
}

graph_file read_graph(const char *path, table_layout given) {
    field_reader in;
    fields_open(&in, path);
    graph_file file = {in.lines.path, .names = program_allocate(MAX_VERTICES, sizeof(char *)),
                       .slots = program_allocate(SLOTS, sizeof(name_slot))};
    listed_edges listed = {0};
    refuse_other_formats(&in.lines);
    bool is_list = given.has_names == YES || !find_format_line(&in);
    if (is_list) {
        read_list(&in.lines, given, &file, &listed);
    } else if (given.columns || given.has_header || given.has_row_names) {
        lines_fail(&in.lines, "this starts PACE, DIMACS or Matrix Market; --columns, --header and "
                              "--row-names are for a list of edges");
    } else {
        read_with_header(&in, &file, &listed);
    }
    if (file.shape.edges > MAX_EDGES) {
        program_fail(EXIT_BAD_INPUT, "%s: it has more than the limit of %d edges", file.path,
                     MAX_EDGES);
    }
    free(listed.edges);
    fields_close(&in);
    return file;
}

void graph_file_free(graph_file *file) {
    free_texts(file->names, file->shape.vertices);
    free(file->slots);
    graph_free(&file->shape);
}

/* ---- Pairs. */

static uint32_t vertex_of(const graph_file *file, const char *name, const line_reader *at) {
    uint32_t slot = *slot_of(file, name);
    if (!slot) {
        lines_fail(at, "%s has no vertex %.200s", file->path, name);
    }
    return slot - 1;
}

edge *read_pairs(const char *path, const graph_file *file, size_t *count) {
    line_reader lines = lines_open(path, MAX_GRAPH_BYTES);
    edge_list list = pair_list_open(&lines, file->has_names);
    listed_edges listed = {0};
    while (edge_list_next(&list)) {
        uint32_t one = vertex_of(file, list.ends[0], &lines);
        uint32_t other = vertex_of(file, list.ends[1], &lines);
        if (one == other) {
            lines_fail(&lines, "the pair has the vertex %.200s twice", file->names[one]);
        }
        append_edge(&listed, edge_in_order(one, other), &lines);
    }
    sheet_close(&list.in);
    lines_close(&lines);
    *count = listed.count;
    return listed.edges;
}
