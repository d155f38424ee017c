/* Block tables, kept in a gears_tree that is made on the first addition. */
#include "inspect/common/table.h"

#include <stdlib.h>
#include <string.h>

void *gears_blocks_find(const block_table *table, uint64_t key) {
    void *block = NULL;
    return table->tree && gears_tree_get(table->tree, key, &block) ? block : NULL;
}

void *gears_blocks_add(block_table *table, uint64_t key, size_t size, const char *name) {
    if (!table->tree && gears_tree_create(&table->tree) != GEARS_OK) {
        return NULL;
    }
    size_t name_size = strlen(name) + 1;
    char *block = calloc(1, size + name_size);
    if (!block || gears_tree_put(table->tree, key, block) != GEARS_OK) {
        free(block);
        return NULL;
    }
    memcpy(block + size, name, name_size);
    return block;
}

size_t gears_blocks_count(const block_table *table) {
    return table->tree ? gears_tree_count(table->tree) : 0;
}

typedef struct {
    block_visitor *visit;
    void *user;
} block_walk;

static int visit_node(gears_node node, void *user) {
    const block_walk *walk = user;
    walk->visit(node.value, walk->user);
    return 0;
}

void gears_blocks_visit(const block_table *table, block_visitor *visit, void *user) {
    if (table->tree) {
        gears_tree_visit(table->tree, 0, UINT64_MAX, visit_node, &(block_walk){visit, user});
    }
}

static void gather(void *block, void *end) {
    *(*(void ***)end)++ = block;
}

void **gears_blocks_sorted(const block_table *table, int (*compare)(const void *, const void *)) {
    size_t count = gears_blocks_count(table);
    void **blocks = calloc(count + 1, sizeof *blocks);
    void **end = blocks;
    if (blocks) {
        gears_blocks_visit(table, gather, &end);
        qsort(blocks, count, sizeof *blocks, compare);
    }
    return blocks;
}

static void free_block(void *block, void *user) {
    (void)user;
    free(block);
}

void gears_blocks_clear(block_table *table) {
    gears_blocks_visit(table, free_block, NULL);
    gears_tree_destroy(table->tree);
    table->tree = NULL;
}
