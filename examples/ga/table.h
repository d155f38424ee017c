/* Reading and scoring a text file of individuals, one a line. README.md has the format. */
#ifndef EXAMPLES_GA_TABLE_H
#define EXAMPLES_GA_TABLE_H

#include "common/program.h"

/* What the options say is no gene. */
typedef struct {
    uint64_t skip; /* lines at the top */
    program_answer header;
    program_answer row_names;
} table_layout;

typedef struct {
    location file;
    LIST_OF(uint32_t) lines; /* where each individual is in the file; there is one at least */
    LIST_OF(int64_t) genes;
    size_t genes_each;
} gene_table;

/* If the file is bad, it exits with the line and the cause. A header or an index of numbers cannot
 * be told from genes, so where `layout` has no answer it is read as genes, with a note. */
gene_table table_read(const char *path, table_layout layout);

/* Returns a gear with an int64_t for each individual: its score, by `module` unless that is NULL.
 * If one cannot be had, it exits with the line and the cause. */
gears_gear *score_table(gears_scope *scope, const gene_table *table, gears_processor on,
                        gears_code *module);

#endif
