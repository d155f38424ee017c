#include "chordal/input/layout.h"

#include "common/program.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#define LINE "(^|[\r\n])\\s*"

/* The name of each, and a pattern for the start of its files. */
static const char *const other_formats[][2] = {
    {"Pajek", LINE "\\*(vertices|network)\\s"},
    {"a bipartite graph of KONECT, which numbers each side from 1", LINE "%\\s*bip\\s"},
    {"GraphML", "<graphml[ >]"},
    {"GEXF", "<gexf[ >]"},
    {"XML or HTML", "^\\s*<(\\?xml|!doctype|html)"},
    {"GML", LINE "graph\\s*\\["},
    {"Graphviz DOT", LINE "(strict\\s+)?(di)?graph(\\s+(\\w+|\"[^\"]*\"))?\\s*\\{[^}']"},
    {"JSON", "^\\s*(\\{\\s*\"|\\[\\s*[[{])"},
    {"a list of Python's tuples", "^\\[?\\(['\"a-z]\\S*,|^\\([0-9, ]+\\) \\("},
    {"NetworkX's lists of neighbours", "^#.*\n# GMT "},
    {"graph6 or sparse6", "^>>(graph|sparse)6<<"},
    {"LEDA", LINE "LEDA\\.GRAPH"},
    {"UCINET DL", "^dl\\s+n\\s*="},
    {"GDF", "^nodedef>"},
    {"ARFF", LINE "@relation\\s"},
    {"NumPy's binary .npy", "^\x93NUMPY"},
    {"Parquet", "^PAR1\x15"},
    {"a workbook or a zip archive", "^PK\x03\x04"}};

bool matches(const char *text, const char *pattern) {
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) {
        program_fail(EXIT_RUN_FAILED, "there is not enough memory");
    }
    bool is_match = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return is_match;
}

void refuse_other_formats(line_reader *lines) {
    char start[2048];
    snprintf(start, sizeof start, "%s", lines_peek(lines));
    for (size_t index = 0; index < sizeof other_formats / sizeof *other_formats; index++) {
        if (matches(start, other_formats[index][1])) {
            program_fail(EXIT_BAD_INPUT,
                         "%s: its format is not read: it is %s. Save a graph as a list of edges, "
                         "with one name or id for each vertex, and data as CSV",
                         lines->path, other_formats[index][0]);
        }
    }
}

bool is_index_heading(const char *heading) {
    return !*heading || is_one_of(heading, "level_0|...1|...2") ||
           strncasecmp(heading, "Unnamed:", strlen("Unnamed:")) == 0;
}

void note_header(const line_reader *at, bool is_header, const char *other) {
    program_note("%s:%zu: this is taken as %s; if it is not, give --header %s", at->path,
                 at->number, is_header ? "the header" : other, is_header ? "no" : "yes");
}

/* A heading goes before a number. */
static void find_item(const char *item, const char *const *headings, size_t count, const char *path,
                      bool *flags) {
    for (size_t column = 0; column < count; column++) {
        if (strcmp(item, headings[column]) == 0) {
            flags[column] = true;
            return;
        }
    }
    char *end = NULL;
    size_t first = strtoul(item, &end, 10);
    size_t last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
    if (*end || first < 1 || last < first || last > count) {
        program_fail(EXIT_BAD_INPUT, "%s: it has no column '%.200s'; give a heading, or 1 to %zu",
                     path, item, count);
    }
    memset(flags + first - 1, true, last - first + 1);
}

bool *find_columns(const char *list, const char *const *headings, size_t count, const char *path) {
    bool *flags = program_allocate(count, sizeof *flags);
    char *copy = program_copy_text(list ? list : "");
    char *rest = NULL;
    for (char *item = strtok_r(copy, ",", &rest); item; item = strtok_r(NULL, ",", &rest)) {
        find_item(trim(item), headings, count, path, flags);
    }
    free(copy);
    return flags;
}

void free_texts(char **texts, size_t count) {
    for (size_t index = 0; texts && index < count; index++) {
        free(texts[index]);
    }
    free(texts);
}
