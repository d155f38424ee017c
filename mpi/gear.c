/* Makes and destroys the gears of a distributed scope, and allocates and frees their memory on this
 * rank. */
#include "mpi/scope.h"

#include "allocator/memory.h"

#include <stdio.h>
#include <stdlib.h>

int gears_dist_gear_find(dist_scope *self, const gears_gear *handle, dist_gear **found) {
    if (!handle || handle->domain != self) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "a distributed scope takes only its own gears, by handle");
    }
    *found = CONTAINER_OF(handle, dist_gear, handle);
    if ((*found)->acquired_mode != 0) {
        return REFUSE(GEARS_ERROR_INVALID, "gear '%.80s' is acquired", (*found)->name);
    }
    return GEARS_OK;
}

static int count_if_allocated(dist_gear *gear, int status) {
    gear->scope->counts.bytes_held += status == GEARS_OK ? gear_bytes(&gear->handle) : 0;
    return status;
}

int gears_dist_gear_allocate(dist_gear *gear) {
    if (gear->local) {
        return GEARS_OK;
    }
    return count_if_allocated(gear,
                              gears_create(gear->scope->tasks, &gear->handle.data, &gear->local));
}

typedef struct {
    dist_scope *scope;
    size_t bytes;
} retirement;

static void count_as_freed(void *argument) {
    retirement *record = argument;
    atomic_fetch_sub(&record->scope->retired_bytes, record->bytes);
    free(record);
}

/* Destroys a local gear. Unless its memory is borrowed, that counts in `retired_bytes` until the
 * gear's tasks have ended. If the record cannot be allocated, the bytes go uncounted. */
static int retire(dist_scope *self, gears_gear *local) {
    gear_root *root = local->root;
    retirement *record = root->is_borrowed ? NULL : malloc(sizeof *record);
    if (!record) {
        return gears_destroy(self->tasks, local);
    }
    *record = (retirement){self, gear_bytes(local)};
    atomic_fetch_add(&self->retired_bytes, record->bytes);
    root->release = count_as_freed;
    root->release_argument = record;
    int status = gears_destroy(self->tasks, local);
    if (status != GEARS_OK) {
        root->release = NULL;
        count_as_freed(record);
    }
    return status;
}

static int free_local(dist_gear *gear) {
    list_remove(&gear->stale_link);
    gears_gear *local = gear->local;
    gear->local = NULL;
    gear->scope->counts.bytes_held -= local ? gear_bytes(local) : 0;
    return local ? retire(gear->scope, local) : GEARS_OK;
}

int gears_copy_drop(dist_gear *gear) {
    gears_copy_invalidate(gear);
    return gear->owner == gear->scope->rank ? GEARS_OK : free_local(gear);
}

int gears_dist_gear_destroy(dist_gear *gear) {
    int status = free_local(gear);
    list_remove(&gear->link);
    free(gear->holders);
    free(gear);
    return status;
}

/* ---- Making. */

static int check_making(gears_scope *scope, const gears_data *data, const void *place,
                        const char *call, gears_data *shape) {
    int status = gears_dist_check(scope, call);
    if (status == GEARS_OK) {
        status = gears_data_check(data, shape);
    }
    if (status == GEARS_OK && (!data_has_memory(shape) || !place)) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "%s needs an array or a struct, and a place for the handle", call);
    }
    return status;
}

static int check_owner(const dist_scope *self, int owner) {
    if (owner < 0 || owner >= self->ranks) {
        return REFUSE(GEARS_ERROR_INVALID, "the owner is rank %d, and there are %d", owner,
                      self->ranks);
    }
    return GEARS_OK;
}

/* The shape of a copy, which has no memory yet and no gaps between its rows. */
static gears_data bare_shape(gears_data data) {
    if (data.kind == GEARS_ARRAY) {
        data.array.pointer = NULL;
        data.array.stride = data.array.columns;
    } else {
        data.user.pointer = NULL;
    }
    return data;
}

static int add_gear(dist_scope *self, const gears_data *data, int owner, dist_gear **added) {
    gears_array shape = gears_data_shape(data);
    const uint64_t facts[] = {CALL_CREATE, data->kind,    shape.element_size,
                              shape.rows,  shape.columns, (uint64_t)owner};
    dist_fingerprint_add(self, gears_hash_bytes(0, facts, sizeof facts));
    char name[128];
    snprintf(name, sizeof name, "#%llu", (unsigned long long)++self->gear_count);
    if (data->name) {
        snprintf(name, sizeof name, "%s", data->name);
    }
    dist_gear *gear = gears_memory_zeroed(1, offsetof(dist_gear, name) + strlen(name) + 1);
    if (!gear) {
        return no_memory_for("a gear");
    }
    gear->handle.data = bare_shape(*data);
    gear->handle.data.name = memcpy(gear->name, name, strlen(name) + 1);
    gear->handle.domain = self;
    gear->handle.root = self->root;
    gear->scope = self;
    gear->number = self->gear_count;
    gear->owner = owner;
    list_init(&gear->stale_link);
    list_append(&self->gears, &gear->link);
    *added = gear;
    return GEARS_OK;
}

/* The further arguments of gears_borrow. */
typedef struct {
    gears_cleanup *release;
    void *argument;
} borrow_args;

static int fill(dist_gear *gear, gears_data data, const borrow_args *borrowed) {
    gears_scope *scope = gear->scope->tasks;
    data.name = gear->name;
    if (borrowed) {
        return count_if_allocated(
            gear, gears_borrow(scope, &data, borrowed->release, borrowed->argument, &gear->local));
    }
    return gears_data_shape(&data).pointer
               ? count_if_allocated(gear, gears_create(scope, &data, &gear->local))
               : GEARS_OK;
}

static int make(gears_scope *scope, const gears_data *data, int owner, const borrow_args *borrowed,
                gears_gear **handle) {
    if (handle) {
        *handle = NULL;
    }
    gears_data checked;
    int status = check_making(scope, data, handle,
                              borrowed ? "gears_mpi_borrow" : "gears_mpi_create", &checked);
    if (status == GEARS_OK) {
        status = check_owner(dist_of(scope), owner);
    }
    if (status != GEARS_OK) {
        return status;
    }
    dist_scope *self = dist_of(scope);
    dist_gear *gear = NULL;
    status = add_gear(self, &checked, owner, &gear);
    if (status == GEARS_OK && owner == self->rank) {
        status = fill(gear, checked, borrowed);
    }
    status = gears_dist_end_call(self, status);
    if (status == GEARS_OK && gear) {
        *handle = &gear->handle;
    }
    return status;
}

int gears_mpi_create(gears_scope *scope, const gears_data *data, int owner, gears_gear **gear) {
    return make(scope, data, owner, NULL, gear);
}

int gears_mpi_borrow(gears_scope *scope, const gears_data *data, int owner, gears_cleanup *release,
                     void *argument, gears_gear **gear) {
    return make(scope, data, owner, &(borrow_args){release, argument}, gear);
}

static int check_tiles(const dist_scope *self, const gears_data *whole, size_t down, size_t across,
                       const int *owners) {
    int status = gears_split_check(whole, down, across);
    if (status == GEARS_OK && (whole->array.pointer || !owners)) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "gears_mpi_tile needs an array with no pointer, and a list of owners");
    }
    for (size_t index = 0; status == GEARS_OK && index < down * across; index++) {
        status = check_owner(self, owners[index]);
    }
    return status;
}

int gears_mpi_tile(gears_scope *scope, const gears_data *whole, size_t down, size_t across,
                   const int *owners, gears_gear **parts) {
    gears_data tile;
    int status = check_making(scope, whole, parts, __func__, &tile);
    if (status == GEARS_OK) {
        status = check_tiles(dist_of(scope), whole, down, across, owners);
    }
    if (status != GEARS_OK) {
        return status;
    }
    char name[128];
    tile.name = whole->name ? name : NULL;
    for (size_t index = 0; status == GEARS_OK && index < down * across; index++) {
        tile.array.rows = share_length(whole->array.rows, index / across, down);
        tile.array.columns = share_length(whole->array.columns, index % across, across);
        snprintf(name, sizeof name, "%.64s(%zu, %zu)", whole->name ? whole->name : "",
                 index / across, index % across);
        dist_gear *gear = NULL;
        status = add_gear(dist_of(scope), &tile, owners[index], &gear);
        parts[index] = gear ? &gear->handle : NULL;
    }
    return gears_dist_end_call(dist_of(scope), status);
}

/* ---- Freeing. */

static int free_with(gears_scope *scope, const gears_gear *handle, call_kind kind) {
    dist_gear *gear = NULL;
    int status =
        gears_dist_check(scope, kind == CALL_FORGET ? "gears_mpi_forget" : "gears_destroy");
    if (status == GEARS_OK) {
        status = gears_dist_gear_find(dist_of(scope), handle, &gear);
    }
    if (status != GEARS_OK) {
        return status;
    }
    dist_fingerprint_add(dist_of(scope), hash_pair(kind, gear->number));
    dist_of(scope)->freed_bytes += gear_bytes(handle);
    status = kind == CALL_FORGET ? gears_copy_drop(gear) : gears_dist_gear_destroy(gear);
    return gears_dist_end_call(dist_of(scope), status);
}

int gears_mpi_forget(gears_scope *scope, gears_gear *gear) {
    return free_with(scope, gear, CALL_FORGET);
}

int gears_dist_destroy(gears_scope *scope, gears_gear *gear) {
    return free_with(scope, gear, CALL_DESTROY);
}
