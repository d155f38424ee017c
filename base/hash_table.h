/* A hash table with chaining, whose entries lie inside the items. Neither adding nor removing can
 * fail: with no memory to grow, the chains only get longer. It has no lock. */
#ifndef GEARS_BASE_HASH_TABLE_H
#define GEARS_BASE_HASH_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* An item is known by a number or an address in `key`, or else by a `name`, which it owns. Set one
 * of the two, and leave the rest zero. A key of two numbers has the other in `second_key`. Several
 * entries may have the same key or name. */
typedef struct hash_entry {
    struct hash_entry *next; /* in its bucket */
    uint64_t key;
    uint64_t second_key;
    const char *name;
} hash_entry;

/* Zero is an empty table. Invariant: `count` is at most the number of buckets, unless memory has
 * been refused. */
typedef struct {
    hash_entry **buckets; /* NULL while `only_bucket` serves */
    hash_entry *only_bucket;
    size_t mask; /* the number of buckets, which is a power of two, less one */
    size_t count;
} hash_table;

/* These return NULL if there is no such entry. */
hash_entry *gears_hash_table_find(hash_table *table, uint64_t key);
hash_entry *gears_hash_table_find_pair(hash_table *table, uint64_t key, uint64_t second_key);
hash_entry *gears_hash_table_find_name(hash_table *table, const char *name);

void gears_hash_table_add(hash_table *table, hash_entry *entry);

/* The entry is in the table. */
void gears_hash_table_remove(hash_table *table, hash_entry *entry);

/* Empties the table, and frees its buckets. Returns the entries, linked through `next`. */
hash_entry *gears_hash_table_take_all(hash_table *table);

#endif
