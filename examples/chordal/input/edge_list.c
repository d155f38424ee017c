/* A table with two vertices in each row: a graph of those vertices, or pairs of a graph's. */
#include "chordal/input/layout.h"
#include "common/fields.h"
#include "common/key_table.h"
#include "common/numbers.h"

#include <inttypes.h>
#include <string.h>

#define ID_BYTES 24

typedef struct {
    sheet in;
    graph_file *input;
    bool are_pairs;    /* of the vertices that the graph has */
    bool has_signs;    /* as `moves` prints them */
    size_t columns[2]; /* those with the vertices */
    key_table keys;    /* of the vertices, by their names */
    edge_array edges;
    location first_line;
} edge_list;

/* ---- Vertices by name. An id is a name in plain digits. */

/* Returns the count of vertices if it is new. An id's key is its value, so only names need
 * comparing. One whose key is taken tries the next. */
static uint32_t vertex_of(edge_list *list, const char *name) {
    const graph_file *input = list->input;
    uint64_t key = 0;
    for (const char *next = name; *next; next++) {
        key = key * (input->has_names ? 1099511628211U : 10) + (uint64_t)(*next - '0');
    }
    size_t known = list->keys.count;
    size_t vertex = key_number(&list->keys, key);
    while (input->has_names && vertex < known && strcmp(input->names[vertex], name) != 0) {
        vertex = key_number(&list->keys, ++key);
    }
    return (uint32_t)vertex;
}

static void check_name(const char *name, location at) {
    if (!is_utf8(name) || has_control_character(name)) {
        refuse_at(at, "the name '%.40s' is not UTF-8 text, or has a control character", name);
    }
    if (is_one_of(name, "NA|NaN|#N/A")) {
        note_at(at, "'%s' is taken as a name, and not as missing", name);
    }
}

/* Adds the vertex if it is new. */
static uint32_t meet_vertex(edge_list *list, const char *name, location at) {
    graph_file *input = list->input;
    uint32_t vertex = vertex_of(list, name);
    if (vertex == input->shape.vertices) {
        if (list->are_pairs) {
            refuse_at(at, "%s has no vertex %.200s", input->file.path, name);
        }
        if (vertex == MAX_VERTICES) {
            refuse_at(at, "there are more vertices than the limit of %d", MAX_VERTICES);
        }
        if (input->has_names) {
            check_name(name, at);
        }
        input->names[input->shape.vertices++] = arena_keep(&input->memory, program_copy_text(name));
    }
    return vertex;
}

/* ---- Rows. */

/* An answer may have "not" before its sign, and "in clique ..." after its vertices. */
static void look_past_sign(edge_list *list, const table_row *row) {
    size_t sign = is_one_of(row->cells[0], "not");
    if (!is_one_of(cell_at(row, sign), "+|-")) {
        refuse_at(list->in.table.lines->at, "this line has no + or -, as the first pair has");
    }
    list->columns[0] = sign + 1;
    list->columns[1] = sign + 2;
    list->in.width = is_one_of(cell_at(row, sign + 3), "in") ? row->used : sign + 3;
}

/* Returns the cell, or else its id in plain digits, which it stores. */
static const char *read_end(const edge_list *list, const char *cell, const char *what,
                            char id[ID_BYTES]) {
    location at = list->in.table.lines->at;
    size_t digits = strspn(cell, "0123456789");
    if (*cell && (list->input->has_names || (!cell[digits] && digits < 19 && *cell != '0'))) {
        return cell; /* the fast path */
    }
    if (*cell && !is_number(cell)) {
        refuse_at(
            at, "%s, '%.40s', is not a whole number; if the vertices have names, give --names yes",
            what, cell);
    }
    snprintf(id, ID_BYTES, "%" PRIu64, whole_number(at, cell, what));
    return id;
}

/* Among ids, a comment needs no space after its mark, and may be PACE's. */
static bool is_remark(const table_row *row) {
    const char *first = row->cells[0];
    return is_comment(first) || *first == '%' ||
           ((*first == 'c' || *first == 'C') && strchr(" ", first[1]) &&
            !is_number(cell_at(row, 1)));
}

static void read_edge(edge_list *list, const table_row *row, location at) {
    if (list->has_signs) {
        look_past_sign(list, row);
    }
    char ids[2][ID_BYTES];
    const char *first = read_end(list, cell_at(row, list->columns[0]), "the first id", ids[0]);
    const char *second = read_end(list, cell_at(row, list->columns[1]), "the second id", ids[1]);
    check_width(&list->in, row);
    uint32_t one = meet_vertex(list, first, at);
    uint32_t other = meet_vertex(list, second, at);
    if (list->are_pairs && one == other) {
        refuse_at(at, "the pair has the vertex %.200s twice", list->input->names[one]);
    }
    list->first_line = list->edges.count == 0 ? at : list->first_line;
    append_edge(&list->edges, list->are_pairs ? edge_in_order(one, other) : (edge){one, other}, at);
}

static void read_edges(edge_list *list) {
    for (table_row row; sheet_next(&list->in, &row);) {
        if (list->input->has_names || !is_remark(&row)) {
            read_edge(list, &row, list->in.table.lines->at);
        }
    }
}

/* The rows of `moves` differ in length, so they have no layout. */
edge_array read_pairs(const char *path, graph_file *input) {
    line_reader lines = lines_open(path, MAX_GRAPH_BYTES);
    edge_list list = {.input = input, .are_pairs = true};
    list.has_signs =
        matches(lines_peek(&lines), "^(\\s*[#%][^\n]*\n)*\\s*(not\\s+)?[-+]\\s+\\S+[ \t]+\\S");
    if (list.has_signs) {
        list.in.table = table_open(&lines, true, clean_edge_line);
        list.in.table.separator = ' ';
    } else {
        table_layout given = {.has_names = input->has_names ? YES : NO,
                              .remedy = "head the pairs' columns 'from' and 'to'"};
        list.in = sheet_open(&lines, given, false);
    }
    if (list.in.width > 0) {
        find_edge_columns(&list.in, list.columns);
    }
    for (uint32_t vertex = 0; vertex < input->shape.vertices; vertex++) {
        vertex_of(&list, input->names[vertex]);
    }
    read_edges(&list);
    free(list.keys.entries);
    sheet_close(&list.in);
    lines_close(&lines);
    return list.edges;
}

/* ---- A graph. */

/* A few names among ids are faults, such as NA. Names that start with a digit may be faults too. */
static bool looks_like_names(const sheet *in, const size_t columns[2]) {
    bool has_names = holds_text(in, columns[0]) || holds_text(in, columns[1]);
    if (has_names && looks_like_number(cell_at(&in->rows.items[in->first], columns[0]))) {
        note_at(in->file, "the vertices are taken as names; if they are ids, give --names no");
    }
    return has_names;
}

static int compare_names(const void *one, const void *other) {
    return strcmp(*(char *const *)one, *(char *const *)other);
}

static int compare_ids(const void *one, const void *other) {
    int longer = (int)strlen(*(char *const *)one) - (int)strlen(*(char *const *)other);
    return longer ? longer : compare_names(one, other);
}

/* Numbers the vertices in order, and no longer as they were met. */
static void sort_vertices(edge_list *list, graph_file *input) {
    uint32_t count = input->shape.vertices;
    char **sorted = arena_allocate(&input->memory, count, sizeof *sorted);
    uint32_t *vertices = arena_allocate(&list->in.memory, count, sizeof *vertices);
    memcpy(sorted, input->names, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, input->has_names ? compare_names : compare_ids);
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        vertices[vertex_of(list, sorted[vertex])] = vertex;
    }
    EACH_ITEM (edge, next, list->edges) {
        *next = (edge){vertices[next->one], vertices[next->other]};
    }
    input->names = sorted;
}

/* A header or a line of sizes can pass for an edge. */
static void doubt_first_edge(const edge_list *list, const graph_file *input) {
    edge top = list->edges.items[0];
    bool has_header_row = list->in.header_line > list->in.comment.line;
    bool may_be_header = !has_header_row && !list->in.given.has_header &&
                         (input->has_names || *input->names[top.one] == '0');
    if (may_be_header && list->edges.count > 1 &&
        graph_degree(&input->shape, top.one) + graph_degree(&input->shape, top.other) == 2) {
        note_at(list->first_line, "this is taken as an edge, though no other meets it; if it is a "
                                  "header, give --header yes");
    }
    uint64_t greatest = strtoull(input->names[input->shape.vertices - 1], NULL, 10);
    uint64_t first = strtoull(input->names[top.one], NULL, 10);
    uint64_t second = strtoull(input->names[top.other], NULL, 10);
    if (greatest > 3 && second == list->edges.count - 1 &&
        (first == greatest || second == greatest)) {
        note_at(list->first_line,
                "this is taken as an edge; if it counts the vertices and the edges, put "
                "'p tw' before it");
    }
}

void read_edge_list(line_reader *lines, table_layout given, graph_file *input) {
    edge_list list = {sheet_open(lines, given, false), .input = input};
    if (list.in.width > 0) {
        find_edge_columns(&list.in, list.columns);
        input->has_names =
            given.has_names ? given.has_names == YES : looks_like_names(&list.in, list.columns);
    }
    read_edges(&list);
    if (list.edges.count == 0) {
        refuse_at(input->file, "it has no graph: no line with two vertices");
    }
    sort_vertices(&list, input);
    input->shape = graph_make(input->shape.vertices, list.edges.items, list.edges.count);
    doubt_first_edge(&list, input);
    free(list.edges.items);
    free(list.keys.entries);
    sheet_close(&list.in);
}
