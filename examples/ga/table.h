/* A text file of individuals, one a line. README.md has the format. */
#ifndef EXAMPLES_GA_TABLE_H
#define EXAMPLES_GA_TABLE_H

#include <stddef.h>
#include <stdint.h>

enum {
    MAX_FILE_BYTES = 1 << 30
};

typedef struct {
    const char *path; /* as messages give it */
    size_t count;     /* of individuals; never 0 */
    size_t genes_each;
    int64_t *genes;
    uint32_t *lines; /* where each individual is in the file */
} gene_table;

/* Leaves out the first `skipped` lines. If the rest is bad, it exits with the line and the cause.
 */
gene_table table_read(const char *path, size_t skipped);
void table_free(gene_table *table);

#endif
