/* The code-segment table: from a segment's process-wide id to the descriptor that runs for it.
 *
 * Ids from 1 to GEARS_MAX_CODES are the program's, and are all that a Context's `next` can hold.
 * The library's own segments have the ids above those, so that they never run out. A Context names
 * one of them by a `next` of 0 and its `library_next`; entry 0 is a segment that follows that. */
#ifndef GEARS_CONTEXT_TABLE_H
#define GEARS_CONTEXT_TABLE_H

#include <gears/code.h>

#include "base/compiler.h"
#include "base/error.h"
#include "base/list.h"

#include <stdatomic.h>

enum {
    FIRST_LIBRARY_ID = GEARS_MAX_CODES + 1,
    LIBRARY_IDS = 64, /* more than the library has segments */
    TABLE_ENTRIES = FIRST_LIBRARY_ID + LIBRARY_IDS
};

/* 0 is no id. */
typedef uint32_t segment_id;

/* The table never moves, so a hop takes no lock; pages that are never touched cost nothing. An
 * entry is NULL until the table meets that segment. */
struct gears_table {
    _Atomic(const gears_code *) entries[TABLE_ENTRIES];
    list_link link; /* in the tables that users have made */
};

/* In the initialiser of a descriptor `self` of the library's own. Until it has an id, its `id`
 * member holds its own address, which is not so of a copy. */
#define LIBRARY_SEGMENT(self) .id = (uintptr_t)(&(self))

gears_table *gears_table_or_default(gears_table *table);

/* A descriptor's `id` member is its id XOR this, so that a copy has no id yet. */
static inline uint64_t code_stamp(const gears_code *code) {
    return (uint64_t)(uintptr_t)code << 16;
}

/* 0 if it has none. The acquire pairs with the store in table.c that numbers the segment. */
static inline segment_id code_id(const gears_code *code) {
    uint64_t id = __atomic_load_n(&code->id, __ATOMIC_ACQUIRE) ^ code_stamp(code);
    return id < TABLE_ENTRIES ? (segment_id)id : 0;
}

/* The acquire pairs with the stores in table.c, which publish the descriptor's members. */
static inline const gears_code *table_entry(gears_table *table, segment_id id) {
    return atomic_load_explicit(&table->entries[id], memory_order_acquire);
}

/* Whether this is a program's segment that stands for itself in the table; its id is stored in any
 * case. A new copy of a descriptor has the original's id, and is told from it by the entry.
 * Relaxed: as in gears_goto. */
static inline bool table_knows(gears_table *table, const gears_code *code, uint16_t *id) {
    *id = (uint16_t)__atomic_load_n(&code->id, __ATOMIC_RELAXED);
    return LIKELY(table_entry(table, *id) == code);
}

int gears_table_enter_slowly(gears_table *table, gears_code *code);

/* Checks a segment, and sees that it has an id and an entry in `table`. */
static inline int table_enter(gears_table *table, gears_code *code) {
    if (!code) {
        return refuse_null("the segment");
    }
    segment_id id = code_id(code);
    return id != 0 && table_entry(table, id) ? GEARS_OK : gears_table_enter_slowly(table, code);
}

static inline const char *code_name(const gears_code *code) {
    return code->name ? code->name : "unnamed";
}

#endif
