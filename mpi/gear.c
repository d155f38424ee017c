/* The handles of a distributed scope, and the calls that make, forget and destroy roots. */
#include "mpi/walk.h"

#include "allocator/memory.h"

#include <stdio.h>

enum {
    NAME_SIZE = 128
};

/* ---- Handles. */

dist_gear *gears_dist_gear_make(dist_scope *self, const gears_data *data, const char *name) {
    char text[NAME_SIZE];
    self->gear_count++;
    if (name) {
        snprintf(text, sizeof text, "%s", name);
    } else {
        snprintf(text, sizeof text, "#%llu", (unsigned long long)self->gear_count);
    }
    dist_gear *gear = gears_memory_zeroed(1, offsetof(dist_gear, name) + strlen(text) + 1);
    if (!gear) {
        return NULL;
    }
    gear->handle.data = bare_shape(*data);
    gear->handle.data.name = memcpy(gear->name, text, strlen(text) + 1);
    gear->handle.domain = self;
    gear->handle.root = self->root;
    atomic_init(&gear->references, 1);
    gear->scope = self;
    gear->root = gear;
    gear->number = self->gear_count;
    gear->only_patch = (dist_patch){gear, gear_region(&gear->handle), NULL};
    gear->patches = &gear->only_patch;
    gear->patch_count = 1;
    list_init(&gear->link);
    list_init(&gear->views);
    list_init(&gear->stale_link);
    return gear;
}

int gears_dist_check_handle(const dist_scope *self, const gears_gear *handle) {
    if (!handle || handle->domain != self) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "a distributed scope takes only its own gears, by handle");
    }
    return GEARS_OK;
}

int gears_dist_gear_find(dist_scope *self, const gears_gear *handle, dist_gear **found) {
    int status = gears_dist_check_handle(self, handle);
    if (status != GEARS_OK) {
        return status;
    }
    *found = dist_gear_of(handle);
    PATCH_EACH (patch, *found) {
        if (patch->tile->is_held) {
            return REFUSE(GEARS_ERROR_INVALID, "gear '%.80s' is acquired", patch->tile->name);
        }
    }
    return GEARS_OK;
}

/* The release puts this thread's use of the gear before the acquire of whoever frees it. */
void gears_dist_gear_drop(void *gear) {
    dist_gear *dropped = gear;
    if (atomic_fetch_sub_explicit(&dropped->references, 1, memory_order_acq_rel) == 1) {
        if (!dist_is_tile(dropped)) {
            free(dropped->patches);
        }
        free(dropped);
    }
}

void gears_dist_gear_end(dist_gear *gear) {
    gear->scope->version++;
    gear->scope->ended_count++;
    gear->has_ended = true;
    list_remove(&gear->link);
    gears_copies_clear(&gear->state);
    gears_dist_gear_drop(gear);
}

int gears_dist_root_destroy(dist_gear *root) {
    int status = gears_local_free(root);
    LIST_EACH (link, &root->views) {
        gears_dist_gear_end(CONTAINER_OF(link, dist_gear, link));
    }
    gears_cut_end(root->cut);
    gears_dist_gear_end(root);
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

int gears_dist_check_owners(const dist_scope *self, const int *owners, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (owners[index] < 0 || owners[index] >= self->ranks) {
            return REFUSE(GEARS_ERROR_INVALID, "the owner is rank %d, and there are %d",
                          owners[index], self->ranks);
        }
    }
    return GEARS_OK;
}

static int add_root(dist_scope *self, const gears_data *data, int owner, dist_gear **added) {
    gears_array shape = gears_data_shape(data);
    const uint64_t facts[] = {CALL_CREATE, data->kind,    shape.element_size,
                              shape.rows,  shape.columns, (uint64_t)owner};
    dist_fingerprint_add(self, gears_hash_bytes(0, facts, sizeof facts));
    *added = gears_dist_gear_make(self, data, data->name);
    if (!*added) {
        return no_memory_for("a gear");
    }
    (*added)->owner = owner;
    list_append(&self->gears, &(*added)->link);
    return GEARS_OK;
}

/* The further arguments of gears_borrow. */
typedef struct {
    gears_cleanup *release;
    void *argument;
} borrow_args;

static int fill(dist_gear *root, gears_data data, const borrow_args *borrowed) {
    if (!borrowed && !gears_data_shape(&data).pointer) {
        return GEARS_OK;
    }
    gears_scope *scope = root->scope->tasks;
    data.name = root->name;
    int status =
        borrowed ? gears_borrow(scope, &data, borrowed->release, borrowed->argument, &root->local)
                 : gears_create(scope, &data, &root->local);
    if (status == GEARS_OK) {
        root->is_borrowed = borrowed != NULL;
        root->state.is_written = true;
        gears_local_count(root);
    }
    return status;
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
        status = gears_dist_check_owners(dist_of(scope), &owner, 1);
    }
    if (status != GEARS_OK) {
        return status;
    }
    dist_scope *self = dist_of(scope);
    dist_gear *gear = NULL;
    status = add_root(self, &checked, owner, &gear);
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
    return status == GEARS_OK ? gears_dist_check_owners(self, owners, down * across) : status;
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
    char name[NAME_SIZE];
    tile.name = whole->name ? name : NULL;
    for (size_t index = 0; status == GEARS_OK && index < down * across; index++) {
        tile.array.rows = share_length(whole->array.rows, index / across, down);
        tile.array.columns = share_length(whole->array.columns, index % across, across);
        snprintf(name, sizeof name, "%.64s(%zu, %zu)", whole->name ? whole->name : "",
                 index / across, index % across);
        dist_gear *gear = NULL;
        status = add_root(dist_of(scope), &tile, owners[index], &gear);
        parts[index] = gear ? &gear->handle : NULL;
    }
    return gears_dist_end_call(dist_of(scope), status);
}

/* ---- Freeing. */

static int find_for(gears_scope *scope, const gears_gear *handle, const char *call,
                    dist_gear **gear) {
    int status = gears_dist_check(scope, call);
    return status == GEARS_OK ? gears_dist_gear_find(dist_of(scope), handle, gear) : status;
}

static void begin_freeing(const dist_gear *gear, call_kind kind) {
    dist_fingerprint_add(gear->scope, hash_pair(kind, gear->number));
    gear->scope->freed_bytes += gear == gear->root ? gear_bytes(&gear->handle) : 0;
}

int gears_mpi_forget(gears_scope *scope, gears_gear *gear) {
    dist_gear *found = NULL;
    int status = find_for(scope, gear, __func__, &found);
    if (status != GEARS_OK) {
        return status;
    }
    begin_freeing(found, CALL_FORGET);
    PATCH_EACH (patch, found) {
        gears_copies_invalidate(&dist_of(scope)->walk, patch->tile);
    }
    return gears_dist_end_call(dist_of(scope), gears_local_free_copy(found->root));
}

static int destroy_view(dist_gear *view) {
    int status = view->local ? gears_destroy(view->scope->tasks, view->local) : GEARS_OK;
    PATCH_EACH (patch, view) {
        status = status == GEARS_OK ? gears_local_end_patch(patch) : status;
    }
    gears_dist_gear_end(view);
    return status;
}

static int destroy(dist_gear *gear) {
    int status = gears_reductions_close_for(&gear->scope->walk, gear, NULL);
    if (status == GEARS_OK && gear != gear->root) {
        return destroy_view(gear);
    }
    status = status == GEARS_OK ? gears_cut_give_back(gear) : status;
    return status == GEARS_OK ? gears_dist_root_destroy(gear) : status;
}

int gears_dist_destroy(gears_scope *scope, gears_gear *gear) {
    dist_gear *found = NULL;
    int status = find_for(scope, gear, "gears_destroy", &found);
    if (status != GEARS_OK) {
        return status;
    }
    if (found != found->root && dist_is_tile(found)) {
        return REFUSE(GEARS_ERROR_INVALID, "a gear is destroyed whole, and '%.80s' is a tile",
                      found->name);
    }
    begin_freeing(found, CALL_DESTROY);
    return gears_dist_end_call(dist_of(scope), destroy(found));
}
