/* Giving segments their process-wide ids, and creating and changing tables. See table.h. */
#include "context/table.h"

#include "base/error.h"
#include "context/context.h"

#include <pthread.h>
#include <stdlib.h>

static gears_table default_table;

/* The lock guards all of this, and the `id` members of descriptors against other writers. */
static struct {
    pthread_mutex_t lock;
    list_link tables;
    segment_id given; /* the highest that the program has had */
    segment_id given_to_library;
    size_t free_count;
    uint16_t free_ids[GEARS_MAX_CODES];
} registry;

static void take_lock(void) {
    pthread_mutex_lock(&registry.lock);
}

static void unlock_registry(void) {
    pthread_mutex_unlock(&registry.lock);
}

/* The lock is held across a fork, or the child could inherit it from a thread that is gone. */
static void set_up_registry(void) {
    pthread_mutex_init(&registry.lock, NULL);
    list_init(&registry.tables);
    pthread_atfork(take_lock, unlock_registry, unlock_registry);
}

static void lock_registry(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_registry);
    take_lock();
}

gears_table *gears_table_or_default(gears_table *table) {
    return table ? table : &default_table;
}

static int check_code(const gears_code *code) {
    if (!code->run) {
        return REFUSE(GEARS_ERROR_INVALID, "segment '%s' has no CPU function", code_name(code));
    }
    if (code->frame_size > GEARS_MAX_FRAME) {
        return REFUSE(GEARS_ERROR_LIMIT, "the frame of segment '%s' is over %d bytes",
                      code_name(code), GEARS_MAX_FRAME);
    }
    /* GEARS_CODE puts its gears_frame_type_ in both. */
    if (code->reserved[0] != code->reserved[1]) {
        return REFUSE(GEARS_ERROR_INVALID, "the reserved members of segment '%s' must be 0",
                      code_name(code));
    }
    return GEARS_OK;
}

/* With the registry locked. Returns 0 if none is left. */
static segment_id take_id(const gears_code *code) {
    bool is_library = code->id == (uintptr_t)code;
    if (is_library && registry.given_to_library < LIBRARY_IDS) {
        return FIRST_LIBRARY_ID + registry.given_to_library++;
    }
    if (registry.free_count > 0) {
        return registry.free_ids[--registry.free_count];
    }
    return registry.given < GEARS_MAX_CODES ? ++registry.given : 0;
}

static int give_id(gears_code *code) {
    if (code_id(code) != 0) {
        return GEARS_OK;
    }
    lock_registry();
    segment_id id = code_id(code) != 0 ? code_id(code) : take_id(code);
    if (id != 0) {
        __atomic_store_n(&code->id, code_stamp(code) ^ id, __ATOMIC_RELEASE); /* see code_id */
    }
    unlock_registry();
    if (id == 0) {
        return REFUSE(GEARS_ERROR_LIMIT,
                      "a process can have only %d segments at a time: gears_code_unregister "
                      "gives one back",
                      GEARS_MAX_CODES);
    }
    return GEARS_OK;
}

static int run_library_segment(gears_context *context, void *frame) {
    return table_entry(context->table, context_next(context))->run(context, frame);
}

int gears_table_enter_slowly(gears_table *table, gears_code *code) {
    static const gears_code library_entry = {.run = run_library_segment};
    int status = check_code(code);
    if (status == GEARS_OK) {
        status = give_id(code);
    }
    if (status != GEARS_OK) {
        return status;
    }
    if (code_id(code) >= FIRST_LIBRARY_ID) {
        atomic_store(&table->entries[0], &library_entry);
    }
    const gears_code *absent = NULL; /* a replacement that came first stays */
    atomic_compare_exchange_strong(&table->entries[code_id(code)], &absent, code);
    return GEARS_OK;
}

/* It loads first, so as not to touch a page that the table has never used. Relaxed: the registry's
 * lock publishes the store to whoever is given the id next. */
static void clear_entry(gears_table *table, segment_id id) {
    if (table_entry(table, id)) {
        atomic_store_explicit(&table->entries[id], NULL, memory_order_relaxed);
    }
}

void gears_code_unregister(gears_code *code) {
    lock_registry();
    segment_id id = code ? code_id(code) : 0;
    if (id != 0 && id < FIRST_LIBRARY_ID) {
        clear_entry(&default_table, id);
        LIST_EACH (link, &registry.tables) {
            clear_entry(CONTAINER_OF(link, gears_table, link), id);
        }
        __atomic_store_n(&code->id, 0, __ATOMIC_RELAXED); /* nobody else uses it now */
        registry.free_ids[registry.free_count++] = (uint16_t)id;
    }
    unlock_registry();
}

int gears_table_create(gears_table **table) {
    if (CLEAR_HANDLE(table) != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    *table = calloc(1, sizeof **table);
    if (!*table) {
        return no_memory_for("a table");
    }
    lock_registry();
    list_append(&registry.tables, &(*table)->link);
    unlock_registry();
    return GEARS_OK;
}

void gears_table_destroy(gears_table *table) {
    if (table) {
        lock_registry();
        list_remove(&table->link);
        unlock_registry();
        free(table);
    }
}

int gears_table_replace(gears_table *table, gears_code *code, gears_code *replacement) {
    if (!table || !replacement) {
        return refuse_null("the table or the replacement");
    }
    int status = check_code(replacement);
    if (status == GEARS_OK) {
        status = give_id(replacement); /* or a copy of `code` would pass for it: see gears_goto */
    }
    if (status == GEARS_OK) {
        status = table_enter(table, code);
    }
    if (status != GEARS_OK) {
        return status;
    }
    if (replacement->frame_size > code->frame_size) {
        return REFUSE(GEARS_ERROR_INVALID, "'%s' needs a larger frame than '%s', which it replaces",
                      code_name(replacement), code_name(code));
    }
    atomic_store(&table->entries[code_id(code)], replacement);
    return GEARS_OK;
}
