/* A hash table that numbers 64-bit keys from 0, as they come. */
#ifndef EXAMPLES_COMMON_KEY_TABLE_H
#define EXAMPLES_COMMON_KEY_TABLE_H

#include "common/program.h"
#include "common/random.h"

#include <stdlib.h>

typedef struct {
    uint64_t key;
    size_t number; /* plus 1; 0 in a free place */
} key_entry;

/* It starts as zero, and its owner frees `entries`. */
typedef struct {
    key_entry *entries;
    size_t count;
    size_t capacity; /* a power of two, and at least twice the count */
} key_table;

/* Neighbouring keys mostly come together, so eight of them share a hash and lie side by side. */
static inline key_entry *key_find(const key_table *table, uint64_t key) {
    size_t place = (8 * random_mix(key / 8) + key % 8) & (table->capacity - 1);
    while (table->entries[place].number && table->entries[place].key != key) {
        place = (place + 9) & (table->capacity - 1);
    }
    return &table->entries[place];
}

/* A new key gets the number that was the count. */
static inline size_t key_number(key_table *table, uint64_t key) {
    if (2 * table->count >= table->capacity) {
        key_table old = *table;
        table->capacity = old.entries ? 2 * old.capacity : 64;
        table->entries = program_allocate(table->capacity, sizeof(key_entry));
        for (size_t place = 0; old.entries && place < old.capacity; place++) {
            if (old.entries[place].number) {
                *key_find(table, old.entries[place].key) = old.entries[place];
            }
        }
        free(old.entries);
    }
    key_entry *entry = key_find(table, key);
    if (!entry->number) {
        *entry = (key_entry){key, ++table->count};
    }
    return entry->number - 1;
}

#endif
