/* A hash map whose entries lie inside the items, so that an insertion cannot fail. With no memory
 * to grow, it only gets slower. Several entries may have one key. */
#ifndef GEARS_BASE_MAP_H
#define GEARS_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uintptr_t first;
    uintptr_t second;
} map_key;

/* Zero is an entry that is in no map. */
typedef struct map_entry {
    struct map_entry *next;
    struct map_entry **place; /* the pointer to this entry */
    map_key key;
} map_entry;

enum {
    MAP_FIRST_BUCKETS = 8
};

/* Zero is an empty map. It must not move while it has entries. */
typedef struct {
    size_t count;
    size_t bucket_count; /* of `buckets`: a power of two */
    map_entry **buckets; /* NULL while `first_buckets` serve */
    map_entry *first_buckets[MAP_FIRST_BUCKETS];
} hash_map;

static inline bool map_entry_is_linked(const map_entry *entry) {
    return entry->place != NULL;
}

void gears_map_insert(hash_map *map, map_entry *entry, map_key key);

/* Any entry with the key, or NULL. */
map_entry *gears_map_find(hash_map *map, map_key key);

/* It does nothing for an entry that is in no map. */
void gears_map_remove(hash_map *map, map_entry *entry);

/* Frees the buckets of a map that is no longer used. */
void gears_map_clear(hash_map *map);

#endif
