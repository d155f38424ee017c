#include "base/map.h"

#include "base/hash.h"

#include <stdlib.h>

static map_entry **buckets_of(hash_map *map) {
    return map->buckets ? map->buckets : map->first_buckets;
}

static size_t bucket_count_of(const hash_map *map) {
    return map->buckets ? map->bucket_count : MAP_FIRST_BUCKETS;
}

static map_entry **bucket_for(hash_map *map, map_key key) {
    return &buckets_of(map)[hash_pair(key.first, key.second) & (bucket_count_of(map) - 1)];
}

static void link_entry(hash_map *map, map_entry *entry) {
    entry->place = bucket_for(map, entry->key);
    entry->next = *entry->place;
    if (entry->next) {
        entry->next->place = &entry->next;
    }
    *entry->place = entry;
}

static void grow(hash_map *map) {
    map_entry **old = buckets_of(map);
    size_t old_count = bucket_count_of(map);
    map_entry **larger = calloc(2 * old_count, sizeof *larger);
    if (!larger) {
        return;
    }
    map_entry **allocated = map->buckets;
    map->buckets = larger;
    map->bucket_count = 2 * old_count;
    for (size_t index = 0; index < old_count; index++) {
        while (old[index]) {
            map_entry *entry = old[index];
            old[index] = entry->next;
            link_entry(map, entry);
        }
    }
    free(allocated);
}

void gears_map_insert(hash_map *map, map_entry *entry, map_key key) {
    if (map->count++ >= bucket_count_of(map)) {
        grow(map);
    }
    entry->key = key;
    link_entry(map, entry);
}

map_entry *gears_map_find(hash_map *map, map_key key) {
    map_entry *entry = *bucket_for(map, key);
    while (entry && (entry->key.first != key.first || entry->key.second != key.second)) {
        entry = entry->next;
    }
    return entry;
}

void gears_map_remove(hash_map *map, map_entry *entry) {
    if (!map_entry_is_linked(entry)) {
        return;
    }
    *entry->place = entry->next;
    if (entry->next) {
        entry->next->place = entry->place;
    }
    entry->place = NULL;
    map->count--;
}

void gears_map_clear(hash_map *map) {
    free(map->buckets);
}
