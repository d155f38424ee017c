#include "chordal/commands/report.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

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
report report_open(const request *asked) {
    report out = {read_graph(asked->path, asked->layout), .is_json = asked->common.json};
    out.members = program_allocate(out.file.shape.vertices, sizeof *out.members);
    out.labels = program_allocate(out.file.shape.vertices, sizeof *out.labels);
    for (uint32_t vertex = 0; vertex < out.file.shape.vertices; vertex++) {
        const char *name = out.file.names[vertex];
        bool is_quoted = out.file.has_names && (out.is_json || *name == '-');
        out.labels[vertex] = quote_name(name, is_quoted ? name : " ,;|#%{(");
    }
    return out;
}

void report_close(report *out) {
    free_texts(out->labels, out->file.shape.vertices);
    free(out->members);
    analysis_free(&out->found);
    graph_file_free(&out->file);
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

/* Graphviz reads escapes after a backslash, and entities after an ampersand. */
void write_dot_text(FILE *dot, const char *text) {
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

uint32_t sorted_clique(const report *out, uint32_t number, bool is_separator) {
    uint32_t size = clique_members(&out->found.order, number, out->members);
    size = is_separator ? separator_size(&out->found.order, number) : size;
    qsort(out->members, size, sizeof *out->members, compare_vertices);
    return size;
}
