/* Finding, adding and removing a hash table's entries, and growing its buckets. See
 * hash_table.h. */
#include "base/hash_table.h"

#include "base/assert.h"
#include "base/hash.h"

#include <stdbool.h>
#include <stdlib.h>

enum {
    GROWTH = 4
};

static hash_entry **buckets_of(hash_table *table) {
    return table->buckets ? table->buckets : &table->only_bucket;
}

/* The key is mixed, since the low bits of addresses are all alike. */
static hash_entry **bucket_for(hash_table *table, const hash_entry *entry) {
    return &buckets_of(table)[hash_pair(entry->key, entry->second_key) & table->mask];
}

static bool are_same_name(const char *first, const char *second) {
    return first && second ? strcmp(first, second) == 0 : first == second;
}

static hash_entry *find(hash_table *table, hash_entry wanted) {
    hash_entry *entry = *bucket_for(table, &wanted);
    while (entry && !(entry->key == wanted.key && entry->second_key == wanted.second_key &&
                      are_same_name(entry->name, wanted.name))) {
        entry = entry->next;
    }
    return entry;
}

hash_entry *gears_hash_table_find(hash_table *table, uint64_t key) {
    return find(table, (hash_entry){.key = key});
}

hash_entry *gears_hash_table_find_pair(hash_table *table, uint64_t key, uint64_t second_key) {
    return find(table, (hash_entry){.key = key, .second_key = second_key});
}

hash_entry *gears_hash_table_find_name(hash_table *table, const char *name) {
    return find(table, (hash_entry){.key = hash_text(name), .name = name});
}

static void insert(hash_table *table, hash_entry *entry) {
    hash_entry **bucket = bucket_for(table, entry);
    entry->next = *bucket;
    *bucket = entry;
    table->count++;
}

static void grow(hash_table *table) {
    size_t bucket_count = GROWTH * (table->mask + 1);
    hash_entry **buckets = calloc(bucket_count, sizeof(hash_entry *));
    if (!buckets) {
        return;
    }
    hash_entry *rest = gears_hash_table_take_all(table);
    *table = (hash_table){.buckets = buckets, .mask = bucket_count - 1};
    while (rest) {
        hash_entry *entry = rest;
        rest = entry->next;
        insert(table, entry);
    }
}

void gears_hash_table_add(hash_table *table, hash_entry *entry) {
    if (entry->name) {
        entry->key = hash_text(entry->name);
    }
    if (table->count > table->mask) {
        grow(table);
    }
    insert(table, entry);
}

void gears_hash_table_remove(hash_table *table, hash_entry *entry) {
    hash_entry **place = bucket_for(table, entry);
    while (*place != entry) {
        GEARS_ASSERT(*place != NULL);
        place = &(*place)->next;
    }
    *place = entry->next;
    table->count--;
}

hash_entry *gears_hash_table_take_all(hash_table *table) {
    hash_entry *all = NULL;
    hash_entry **buckets = buckets_of(table);
    for (size_t index = 0; index <= table->mask; index++) {
        while (buckets[index]) {
            hash_entry *entry = buckets[index];
            buckets[index] = entry->next;
            entry->next = all;
            all = entry;
        }
    }
    free(table->buckets);
    *table = (hash_table){0};
    return all;
}
