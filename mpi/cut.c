/* gears_mpi_cut and gears_view: the tiles and the views of a distributed array, and their
 * patches. */
#include "mpi/walk.h"

#include "task/data/partition.h"

#include <stdio.h>

/* ---- Patches. */

/* The rectangle of tiles that a region, which is not empty, lies in. */
static gears_region tiles_under(const dist_cut *cut, const gears_region *region) {
    size_t top = first_band(cut->rows, cut->down, region->row);
    size_t left = first_band(cut->columns, cut->across, region->column);
    return (gears_region){
        top, left, first_band(cut->rows, cut->down, region_end_row(region) - 1) + 1 - top,
        first_band(cut->columns, cut->across, region_end_column(region) - 1) + 1 - left};
}

/* Stores the patches, for free(), of a region of the root that is not empty. */
static int find_patches(dist_gear *root, gears_region region, dist_patch **patches, size_t *count) {
    const dist_cut *cut = root->cut;
    gears_region span = cut ? tiles_under(cut, &region) : (gears_region){0, 0, 1, 1};
    *count = 0;
    *patches = calloc(greater(region_elements(&span), 1), sizeof **patches);
    if (!*patches) {
        return no_memory_for("the patches of a view");
    }
    for (size_t index = 0; index < region_elements(&span); index++) {
        size_t row = span.row + index / span.columns;
        size_t column = span.column + index % span.columns;
        dist_gear *tile = cut ? cut->tiles[row * cut->across + column] : root;
        gears_region all = gear_region(&tile->handle);
        if (regions_overlap(&all, &region)) {
            (*patches)[(*count)++] = (dist_patch){tile, region_common(&all, &region), NULL};
        }
    }
    return GEARS_OK;
}

static void replace_patches(dist_gear *gear, dist_patch *patches, size_t count) {
    if (!dist_is_tile(gear)) {
        free(gear->patches);
    }
    gear->patches = patches;
    gear->patch_count = count;
}

static int patch_view(dist_gear *view) {
    dist_patch *patches = NULL;
    size_t count = 0;
    int status = find_patches(view->root, gear_region(&view->handle), &patches, &count);
    if (status == GEARS_OK) {
        replace_patches(view, patches, count);
    }
    return status;
}

/* A root has its empty tiles too. */
static int patch_root(dist_gear *root) {
    size_t count = cut_tile_count(root->cut);
    dist_patch *patches = calloc(count, sizeof *patches);
    if (!patches) {
        return no_memory_for("the tiles of a gear");
    }
    for (size_t index = 0; index < count; index++) {
        patches[index] = root->cut->tiles[index]->only_patch;
    }
    replace_patches(root, patches, count);
    return GEARS_OK;
}

/* Makes the handle of a tile or a view. Returns NULL if there is no memory. */
static dist_gear *make_within(dist_gear *root, gears_region region, const char *name) {
    gears_data shape = root->handle.data;
    shape.array.rows = region.rows;
    shape.array.columns = region.columns;
    dist_gear *made = gears_dist_gear_make(root->scope, &shape, name);
    if (made) {
        made->root = root;
        made->handle.row = region.row;
        made->handle.column = region.column;
        made->only_patch.region = region;
    }
    return made;
}

/* ---- Views. */

static int add_view(dist_gear *root, gears_region region, dist_gear **view) {
    dist_fingerprint_add(
        root->scope, gears_hash_bytes(hash_pair(CALL_VIEW, root->number), &region, sizeof region));
    *view = make_within(root, region, root->name);
    if (!*view) {
        return no_memory_for("a view");
    }
    list_append(&root->views, &(*view)->link);
    return patch_view(*view);
}

int gears_dist_view(gears_scope *scope, gears_gear *array, const gears_region *region,
                    gears_gear **view) {
    int status = CLEAR_HANDLE(view);
    status = status == GEARS_OK ? gears_dist_check(scope, "gears_view") : status;
    status = status == GEARS_OK ? gears_dist_check_handle(dist_of(scope), array) : status;
    status = status == GEARS_OK ? gears_view_check(array, region) : status;
    if (status != GEARS_OK) {
        return status;
    }
    gears_region in_root = {array->row + region->row, array->column + region->column, region->rows,
                            region->columns};
    dist_gear *made = NULL;
    status =
        gears_dist_end_call(dist_of(scope), add_view(dist_gear_of(array)->root, in_root, &made));
    *view = status == GEARS_OK && made ? &made->handle : NULL;
    return status;
}

/* ---- Making a cut. */

/* The arguments of gears_mpi_cut. */
typedef struct {
    size_t down;
    const size_t *rows;
    size_t across;
    const size_t *columns;
    const int *owners;
} cut_plan;

/* The boundaries follow the tiles, in the same allocation. */
static dist_cut *make_bands(const dist_gear *root, const cut_plan *plan) {
    size_t count = plan->down * plan->across;
    size_t boundaries = plan->down + plan->across + 2;
    dist_cut *cut =
        calloc(1, sizeof *cut + count * sizeof(dist_gear *) + boundaries * sizeof(size_t));
    if (cut) {
        *cut = (dist_cut){plan->down, plan->across, .rows = (size_t *)(void *)(cut->tiles + count)};
        cut->columns = cut->rows + plan->down + 1;
        set_band_boundaries(cut->rows, plan->down, plan->rows, 0, root->handle.data.array.rows);
        set_band_boundaries(cut->columns, plan->across, plan->columns, 0,
                            root->handle.data.array.columns);
    }
    return cut;
}

static dist_gear *make_tile(dist_gear *root, const dist_cut *cut, size_t down, size_t across) {
    const size_t *row = &cut->rows[down];
    const size_t *column = &cut->columns[across];
    char name[128];
    snprintf(name, sizeof name, "%.64s(%zu, %zu)", root->name, down, across);
    return make_within(
        root, (gears_region){row[0], column[0], row[1] - row[0], column[1] - column[0]}, name);
}

static int make_tiles(dist_gear *root, dist_cut *cut, const int *owners) {
    dist_gear **tile = cut->tiles;
    for (size_t down = 0; down < cut->down; down++) {
        for (size_t across = 0; across < cut->across; across++) {
            *tile = make_tile(root, cut, down, across);
            if (!*tile) {
                return no_memory_for("the tiles of a gear");
            }
            (*tile++)->owner = *owners++;
        }
    }
    return GEARS_OK;
}

void gears_cut_end(dist_cut *cut) {
    for (size_t index = 0; cut && index < cut_tile_count(cut) && cut->tiles[index]; index++) {
        gears_dist_gear_end(cut->tiles[index]);
    }
    free(cut);
}

/* ---- Moving the contents. */

/* Sends a rank those of the patches that have contents. Stores whether any has. */
static int fetch_written(dist_patch *patches, size_t count, int rank, bool *has_contents) {
    int status = GEARS_OK;
    for (dist_patch *patch = patches; status == GEARS_OK && patch < patches + count; patch++) {
        if (patch->tile->state.is_written) {
            *has_contents = true;
            status = gears_copies_fetch(&patch->tile->scope->walk, patch, rank);
            status = status == GEARS_OK ? gears_local_end_patch(patch) : status;
        }
    }
    return status;
}

int gears_cut_give_back(dist_gear *root) {
    return root->cut && root->is_borrowed
               ? fetch_written(root->patches, root->patch_count, root->owner, &(bool){false})
               : GEARS_OK;
}

/* Sends a new tile's owner its rectangle, from the tiles that the root still has. */
static int fill_tile(dist_gear *tile) {
    if (gear_bytes(&tile->handle) == 0) {
        return GEARS_OK;
    }
    dist_patch *patches = NULL;
    size_t count = 0;
    int status = find_patches(tile->root, tile->only_patch.region, &patches, &count);
    if (status == GEARS_OK) {
        status = fetch_written(patches, count, tile->owner, &tile->state.is_written);
    }
    free(patches);
    return status;
}

/* A rank's new tiles all get any poison of its local root, so stale copies must have none. */
static int move_contents(dist_gear *root, const dist_cut *cut) {
    dist_scope *self = root->scope;
    int status = gears_reductions_close_for(&self->walk, root, NULL);
    PATCH_EACH (old, root) {
        if (status == GEARS_OK && root->local && old->tile->state.is_written) {
            status = gears_copies_clear_poison(&self->walk, old->tile, self->rank);
        }
    }
    for (size_t index = 0; status == GEARS_OK && index < cut_tile_count(cut); index++) {
        status = fill_tile(cut->tiles[index]);
    }
    return status;
}

/* Ends the old tiles, whatever the result. After an error the patches are good only to be freed. */
static int replace_cut(dist_gear *root, dist_cut *cut) {
    dist_cut *old = root->cut;
    int status = GEARS_OK;
    LIST_EACH (link, &root->views) {
        PATCH_EACH (patch, CONTAINER_OF(link, dist_gear, link)) {
            status = status == GEARS_OK ? gears_local_end_patch(patch) : status;
        }
    }
    int of_local = gears_local_recut(root, cut);
    status = status == GEARS_OK ? of_local : status;
    status = status == GEARS_OK ? patch_root(root) : status;
    LIST_EACH (link, &root->views) {
        status = status == GEARS_OK ? patch_view(CONTAINER_OF(link, dist_gear, link)) : status;
    }
    gears_cut_end(old);
    gears_copies_clear(&root->state);
    root->scope->version++;
    root->scope->ended_count++;
    return status;
}

/* ---- The call. */

static void fingerprint_cut(dist_gear *root, const cut_plan *plan) {
    uint64_t hash =
        hash_pair(hash_pair(CALL_CUT, root->number), hash_pair(plan->down, plan->across));
    hash = gears_hash_bytes(hash, plan->rows, plan->rows ? plan->down * sizeof(size_t) : 0);
    hash = gears_hash_bytes(hash_mix(hash), plan->columns,
                            plan->columns ? plan->across * sizeof(size_t) : 0);
    dist_fingerprint_add(
        root->scope, gears_hash_bytes(hash, plan->owners, plan->down * plan->across * sizeof(int)));
}

/* Before its first cut, only the owner has looked at a root's pointer. */
static int share_origin(dist_gear *root) {
    dist_scope *self = root->scope;
    int status = gears_round_agree(self, GEARS_OK);
    if (status == GEARS_OK) {
        round_value own = no_error();
        own.origin = (gear_origin){root->state.is_written, root->is_borrowed};
        gears_round_reduce(self, &own);
        root->state.is_written = self->agreed.origin.has_contents;
        root->is_borrowed = self->agreed.origin.is_borrowed;
    }
    return status;
}

static int cut_anew(dist_gear *root, const cut_plan *plan) {
    dist_cut *cut = make_bands(root, plan);
    int status = cut ? make_tiles(root, cut, plan->owners) : no_memory_for("the tiles of a gear");
    status = status == GEARS_OK ? move_contents(root, cut) : status;
    if (status != GEARS_OK) {
        gears_cut_end(cut);
        return status;
    }
    return replace_cut(root, cut);
}

static int check_cut(gears_scope *scope, gears_gear *whole, const cut_plan *plan,
                     dist_gear **root) {
    int status = gears_dist_check(scope, "gears_mpi_cut");
    status = status == GEARS_OK ? gears_dist_gear_find(dist_of(scope), whole, root) : status;
    if (status != GEARS_OK) {
        return status;
    }
    if (*root != (*root)->root || !plan->owners) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "gears_mpi_cut needs an array that is no tile or view, and a list of owners");
    }
    status = gears_cut_check(whole, plan->down, plan->rows, plan->across, plan->columns);
    return status == GEARS_OK
               ? gears_dist_check_owners(dist_of(scope), plan->owners, plan->down * plan->across)
               : status;
}

int gears_mpi_cut(gears_scope *scope, gears_gear *whole, size_t down, const size_t *rows,
                  size_t across, const size_t *columns, const int *owners, gears_gear **parts) {
    const cut_plan plan = {down, rows, across, columns, owners};
    dist_gear *root = NULL;
    int status =
        parts ? check_cut(scope, whole, &plan, &root) : refuse_null("the place for the handles");
    if (status != GEARS_OK) {
        return status;
    }
    fingerprint_cut(root, &plan);
    status = root->cut ? GEARS_OK : share_origin(root);
    status = status == GEARS_OK ? gears_dist_end_call(root->scope, cut_anew(root, &plan)) : status;
    for (size_t index = 0; status == GEARS_OK && index < down * across; index++) {
        parts[index] = &root->patches[index].tile->handle;
    }
    return status;
}
