/* The formats that are refused by name, since they might else pass for a table. */
#include "chordal/input/layout.h"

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
    {"a list of Python's tuples", "^\\[?\\(['\"a-z]\\S*,|^\\([0-9, ]+\\)[ ,;\t]+\\([0-9]+,"},
    {"NetworkX's lists of neighbours", "^#.*\n# GMT "},
    {"graph6 or sparse6", "^>>(graph|sparse)6<<"},
    {"LEDA", LINE "LEDA\\.GRAPH"},
    {"UCINET DL", "^dl\\s+n\\s*="},
    {"GDF", "^nodedef>"},
    {"ARFF", LINE "@relation\\s"},
    {"NumPy's binary .npy", "^\x93NUMPY"},
    {"Parquet", "^PAR1\x15"},
    {"a workbook or a zip archive", "^PK\x03\x04"}};

void refuse_other_formats(line_reader *lines) {
    char start[2048];
    snprintf(start, sizeof start, "%s", lines_peek(lines));
    for (size_t index = 0; index < sizeof other_formats / sizeof *other_formats; index++) {
        if (matches(start, other_formats[index][1])) {
            refuse_at(lines->file,
                      "its format is not read: it is %s. Save a graph as a list of edges, "
                      "with one name or id for each vertex, and data as CSV",
                      other_formats[index][0]);
        }
    }
}
