#include "chordal/commands/commands.h"
#include "common/lines.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define LABEL_WIDTH 10 /* vertices on a line of a label */

char *quote_name(const char *name, const char *marks) {
    if (!strchr(name, '"') && !strpbrk(name, marks) && !has_control_character(name)) {
        return program_copy_text(name);
    }
    json_t *text = json_string(name);
    char *quoted = program_allocate(6 * strlen(name) + 3, 1);
    json_dumpb(text, quoted, 6 * strlen(name) + 2, JSON_ENCODE_ANY);
    json_decref(text);
    return quoted;
}

/* In a line, a name is quoted if it could be read back as anything else. */
void run_on_graph(const request *asked, void (*command)(report *)) {
    report out = {asked, read_graph(asked->path, asked->layout), .is_json = asked->common.json};
    arena *memory = &out.input.memory;
    out.members = arena_allocate(memory, out.input.shape.vertices, sizeof *out.members);
    out.labels = arena_allocate(memory, out.input.shape.vertices, sizeof *out.labels);
    for (uint32_t vertex = 0; vertex < out.input.shape.vertices; vertex++) {
        char *name = out.input.names[vertex];
        const char *marks = out.is_json || *name == '-' ? name : " ,;|#%{(";
        out.labels[vertex] =
            out.input.has_names ? arena_keep(memory, quote_name(name, marks)) : name;
    }
    gears_time_start(&out.time);
    out.found = analyse(asked->scope, &out.input.shape);
    gears_time_stop(&out.time);
    command(&out);
    fputs(out.is_json ? "}\n" : "", stdout);
    arena_free(&out.found.order.memory);
    graph_free(&out.input.shape);
    arena_free(memory);
}

void print_vertices(const report *out, const uint32_t *vertices, size_t count) {
    const char *gap = out->is_json ? ", " : " ";
    fputs_unlocked(out->is_json ? "[" : "", stdout);
    for (size_t index = 0; index < count; index++) {
        fputs_unlocked(index ? gap : "", stdout);
        fputs_unlocked(out->labels[vertices[index]], stdout);
    }
    fputs_unlocked(out->is_json ? "]" : "", stdout);
}

void print_head(json_t *result, const graph *shape) {
    putchar('{');
    json_dumpf(result, stdout, JSON_EMBED | JSON_REAL_PRECISION(6));
    printf("%s\"vertices\": %u, \"edges\": %u", result ? ", " : "", shape->vertices, shape->edges);
    json_decref(result);
}

void open_list(report *out, const char *key) {
    out->items = 0;
    if (out->is_json) {
        printf(", \"%s\": [", key);
    }
}

/* A long list ends as soon as it cannot be written. */
void open_item(report *out) {
    if (ferror_unlocked(stdout)) {
        program_flush();
    }
    if (out->items++ > 0) {
        fputs_unlocked(out->is_json ? ", " : "\n", stdout);
    }
}

void close_list(const report *out) {
    if (out->is_json || out->items > 0) {
        putchar(out->is_json ? ']' : '\n');
    }
}

/* Graphviz reads escapes after a backslash, and entities after an ampersand. */
static void write_dot_text(FILE *dot, const char *text) {
    for (; *text; text++) {
        if (*text == '&') {
            fputs("&amp;", dot);
        } else if (*text == '"' || *text == '\\') {
            fprintf(dot, "\\%c", *text);
        } else {
            fputc(iscntrl((unsigned char)*text) ? ' ' : *text, dot);
        }
    }
}

void write_label(FILE *dot, char **names, const char *gap, const uint32_t *vertices,
                 uint32_t size) {
    fputs(" [label=\"", dot);
    for (uint32_t index = 0; index < size; index++) {
        const char *before = index % LABEL_WIDTH ? gap : "\\n";
        fputs(index > 0 ? before : "", dot);
        write_dot_text(dot, names[vertices[index]]);
    }
    fputs("\"];\n", dot);
}

uint32_t sorted_clique(const report *out, uint32_t number, bool is_separator) {
    uint32_t size = clique_members(&out->found.order, number, out->members);
    size = is_separator ? separator_size(&out->found.order, number) : size;
    qsort(out->members, size, sizeof *out->members, compare_uint32);
    return size;
}
