/* A text file of individuals, one a line. README.md has the format. */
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
    const char *path; /* as messages give it */
    size_t count;     /* of individuals; never 0 */
    size_t genes_each;
    int64_t *genes;
    uint32_t *lines; /* where each individual is in the file */
} gene_table;

/* If the file is bad, it exits with the line and the cause. A header or an index of numbers cannot
 * be told from genes, so where `layout` has no answer it is read as genes, with a note. */
gene_table table_read(const char *path, table_layout layout);
void table_free(gene_table *table);

#endif
