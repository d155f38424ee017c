/* A table that owns blocks from malloc and finds them by a 64-bit key, often the hash of a name. It
 * has no lock. */
#ifndef GEARS_INSPECT_COMMON_TABLE_H
#define GEARS_INSPECT_COMMON_TABLE_H

#include <gears/tree.h>

/* Zero is an empty table. */
typedef struct {
    gears_tree *tree;
} block_table;

/* Returns NULL if no block has the key. */
void *gears_blocks_find(const block_table *table, uint64_t key);

/* Adds `size` cleared bytes, followed by a copy of `name`. Returns NULL if there is no memory. */
void *gears_blocks_add(block_table *table, uint64_t key, size_t size, const char *name);

size_t gears_blocks_count(const block_table *table);

/* Blocks are visited in the order of their keys. */
typedef void block_visitor(void *block, void *user);
void gears_blocks_visit(const block_table *table, block_visitor *visit, void *user);

/* Returns an array of the blocks, sorted as by qsort and ended by NULL, which the caller frees.
 * Returns NULL if there is no memory. */
void **gears_blocks_sorted(const block_table *table, int (*compare)(const void *, const void *));

void gears_blocks_clear(block_table *table);

#endif
