/* The local gears that stand for a distributed gear on this rank: see gear.h. */
#include "mpi/gear.h"

#include <stdlib.h>
#include <sys/mman.h>

/* ---- Counting. */

/* Of a root that is cut, only the rank's own tiles count. */
static uint64_t bytes_held(const dist_gear *root) {
    if (!root->cut) {
        return gear_bytes(&root->handle);
    }
    uint64_t bytes = 0;
    for (size_t index = 0; index < cut_tile_count(root->cut); index++) {
        const dist_gear *tile = root->cut->tiles[index];
        bytes += tile->owner == root->scope->rank ? gear_bytes(&tile->handle) : 0;
    }
    return bytes;
}

void gears_local_count(const dist_gear *root) {
    root->scope->bytes_held += bytes_held(root);
}

/* ---- Making. */

static size_t mapped_size(const gear_root *root) {
    return greater(gear_bytes(&root->gear), 1);
}

static void unmap(void *argument) {
    gear_root *root = argument;
    munmap(root->gear.data.array.pointer, mapped_size(root));
}

/* An array that is cut may be larger than one rank's memory. So it only gets addresses, and the
 * system gives it the pages that are touched. */
static int reserve(dist_gear *root) {
    gears_scope *scope = root->scope->tasks;
    gears_data shape = bare_shape(root->handle.data);
    shape.array.place = GEARS_HOST;
    gear_root *made = NULL;
    int status = gears_root_begin(scope, &shape, &made);
    if (status != GEARS_OK) {
        return status;
    }
    void *memory = mmap(NULL, mapped_size(made), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) {
        status = REFUSE(GEARS_ERROR_MEMORY, "no addresses for the %zu bytes of gear '%.80s'",
                        mapped_size(made), root->name);
        return gears_root_finish(scope, made, status, &root->local);
    }
    made->gear.data.array.pointer = memory;
    status = gears_root_enter_span(made);
    if (status != GEARS_OK) {
        unmap(made);
    }
    made->release = unmap;
    made->release_argument = made;
    return gears_root_finish(scope, made, status, &root->local);
}

static int cut_local(dist_gear *root) {
    const dist_cut *cut = root->cut;
    gears_gear **parts = calloc(cut_tile_count(cut), sizeof(gears_gear *));
    int status = parts ? gears_cut(root->scope->tasks, root->local, cut->down, cut->rows,
                                   cut->across, cut->columns, parts)
                       : no_memory_for("the tiles of a gear");
    for (size_t index = 0; status == GEARS_OK && index < cut_tile_count(cut); index++) {
        cut->tiles[index]->local = parts[index];
    }
    free(parts);
    return status;
}

static int make_root(dist_gear *root) {
    dist_scope *self = root->scope;
    int status =
        root->cut ? reserve(root) : gears_create(self->tasks, &root->handle.data, &root->local);
    if (status != GEARS_OK) {
        return status;
    }
    gears_local_count(root);
    if (!root->cut && root->owner != self->rank) {
        list_append(&self->stale, &root->stale_link);
    }
    return root->cut ? cut_local(root) : GEARS_OK;
}

int gears_local_of(dist_gear *gear, gears_gear **local) {
    int status = gear->root->local ? GEARS_OK : make_root(gear->root);
    if (status == GEARS_OK && !gear->local) {
        GEARS_ASSERT(!dist_is_tile(gear));
        gears_region region = gear_region(&gear->handle);
        status = gears_view(gear->scope->tasks, gear->root->local, &region, &gear->local);
    }
    *local = gear->local;
    return status;
}

int gears_local_of_patch(dist_patch *patch, gears_gear **local) {
    const dist_gear *root = patch->tile->root;
    int status = gears_local_of(patch->tile, local);
    if (status != GEARS_OK || patch_is_tile(patch)) {
        return status;
    }
    if (!patch->view) {
        status = gears_view(root->scope->tasks, root->local, &patch->region, &patch->view);
    }
    *local = patch->view;
    return status;
}

int gears_local_recut(dist_gear *root, dist_cut *cut) {
    list_remove(&root->stale_link);
    root->scope->bytes_held -= root->local ? bytes_held(root) : 0;
    root->cut = cut;
    if (!root->local) {
        return GEARS_OK;
    }
    gears_local_count(root);
    int status = gears_unsplit(root->scope->tasks, root->local);
    return status == GEARS_OK ? cut_local(root) : status;
}

/* ---- Freeing. */

typedef struct {
    dist_scope *scope;
    size_t bytes;
    gear_root *mapped; /* if its memory is from reserve(); or NULL */
} retirement;

static void count_as_freed(void *argument) {
    retirement *record = argument;
    if (record->mapped) {
        unmap(record->mapped);
    }
    atomic_fetch_sub(&record->scope->retired_bytes, record->bytes);
    free(record);
}

/* If the record cannot be allocated, the bytes go uncounted. */
int gears_local_retire(dist_scope *self, gears_gear *local) {
    gear_root *root = local->root;
    retirement *record = root->is_borrowed ? NULL : malloc(sizeof *record);
    if (record) {
        *record = (retirement){self, gear_bytes(local), root->release == unmap ? root : NULL};
        atomic_fetch_add(&self->retired_bytes, record->bytes);
        root->release = count_as_freed;
        root->release_argument = record;
    }
    int status = gears_destroy(self->tasks, local);
    if (status != GEARS_OK && record) {
        root->release = record->mapped ? unmap : NULL;
        root->release_argument = root;
        record->mapped = NULL;
        count_as_freed(record);
    }
    return status;
}

int gears_local_end_patch(dist_patch *patch) {
    gears_gear *view = patch->view;
    patch->view = NULL;
    return view ? gears_destroy(patch->tile->scope->tasks, view) : GEARS_OK;
}

/* The local views end with their root. */
int gears_local_free(dist_gear *root) {
    gears_gear *local = root->local;
    list_remove(&root->stale_link);
    if (!local) {
        return GEARS_OK;
    }
    root->scope->bytes_held -= bytes_held(root);
    root->local = NULL;
    LIST_EACH (link, &root->views) {
        dist_gear *view = CONTAINER_OF(link, dist_gear, link);
        view->local = NULL;
        PATCH_EACH (patch, view) {
            patch->view = NULL;
        }
    }
    return gears_local_retire(root->scope, local);
}

/* The acquire pairs with the release in gears_dist_gear_drop. */
int gears_local_free_copy(dist_gear *root) {
    bool is_needed = root->cut || root->owner == root->scope->rank ||
                     atomic_load_explicit(&root->references, memory_order_acquire) > 1;
    return is_needed ? GEARS_OK : gears_local_free(root);
}
