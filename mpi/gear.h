/* The gears of a distributed scope, as every rank knows them.
 *
 * A gear that the user makes is a *root*. A *tile* is what has an owner: a root that has not been
 * cut, or a part of one that has. The owner always gets a tile's latest contents. A *view* names a
 * rectangle of a root. Any of these is, for each tile that it touches, a *patch* of that tile, and
 * patches are what the ranks send each other.
 *
 * The user has a pointer to a *handle*, which gives the shape but is never claimed. Tasks claim
 * *local* gears of the runtime. A rank has one local root for its own tiles and its copies of the
 * others, so a view has one pointer and one stride, and a patch is received in place. */
#ifndef GEARS_MPI_GEAR_H
#define GEARS_MPI_GEAR_H

#include "mpi/scope.h"

typedef struct dist_gear dist_gear;
typedef struct copy_set copy_set;
typedef struct dist_reduction dist_reduction;

typedef struct {
    dist_gear *tile;
    gears_region region; /* in the root */
    gears_gear *view;    /* local, of less than the tile; NULL until this rank needs it */
} dist_patch;

/* What a walk (walk.h) knows of a tile. It is the same on every rank. Zero will do for a start. */
typedef struct {
    copy_set *copies; /* the patches that other ranks have got since it was last written */
    uint32_t copy_count;
    uint32_t copy_room;
    dist_reduction *reduction; /* that is open on it, or NULL */
    bool is_written;           /* so it has contents; in a recording, by a recorded task */
} tile_state;

typedef struct {
    size_t down;
    size_t across;
    size_t *rows;       /* `down` + 1 boundaries */
    size_t *columns;    /* `across` + 1 */
    dist_gear *tiles[]; /* in row-major order */
} dist_cut;

struct dist_gear {
    gears_gear handle;
    /* One until the gear ends, and one for each graph that uses it. A graph may be freed on any
     * thread. Of a gear that has ended, only `has_ended` and the name are good. */
    atomic_size_t references;
    dist_scope *scope;
    dist_gear *root;
    list_link link; /* of a root, in the scope's gears; of a view, in its root's views */
    uint64_t number;
    gears_gear *local; /* NULL until this rank needs it */
    dist_patch *patches;
    size_t patch_count;
    dist_patch only_patch; /* of a tile */
    uint64_t mark;         /* for submit.c to tell what a task has named already */
    int owner;             /* of a tile; and of a root, as it was made */
    uint8_t acquired_mode;
    bool is_held; /* of a tile: an acquired gear touches it */
    bool has_ended;
    bool is_borrowed; /* of a root. Until it is cut, only its owner knows */
    tile_state state; /* of a tile, in the scope's own walk */
    /* A cache: the number of the recording that named it last, and its state there. */
    uint64_t last_recording;
    tile_state *recorded_state;

    /* Of a root. */
    dist_cut *cut; /* or NULL */
    list_link views;
    list_link stale_link;
    char name[];
};

static inline dist_gear *dist_gear_of(const gears_gear *handle) {
    return CONTAINER_OF(handle, dist_gear, handle);
}

static inline bool dist_is_tile(const dist_gear *gear) {
    return gear->patches == &gear->only_patch;
}

/* The rank on which the gear's writers run. */
static inline int dist_home(const dist_gear *gear) {
    return gear->patches->tile->owner;
}

static inline bool patch_is_tile(const dist_patch *patch) {
    gears_region all = gear_region(&patch->tile->handle);
    return region_elements(&patch->region) == region_elements(&all);
}

static inline size_t cut_tile_count(const dist_cut *cut) {
    return cut->down * cut->across;
}

/* The shape of a copy, which has no memory yet and no gaps between its rows. */
static inline gears_data bare_shape(gears_data data) {
    if (data.kind == GEARS_ARRAY) {
        data.array.pointer = NULL;
        data.array.stride = data.array.columns;
    } else {
        data.user.pointer = NULL;
    }
    return data;
}

#define PATCH_EACH(patch, gear)                                                                    \
    for (dist_patch * (patch) = (gear)->patches; (patch) < (gear)->patches + (gear)->patch_count;  \
         (patch)++)

/* ---- gear.c */

/* Makes a handle with the shape of `data`, which is a tile and a root until it is told otherwise.
 * `name` may be NULL. Returns NULL if there is no memory. */
dist_gear *gears_dist_gear_make(dist_scope *self, const gears_data *data, const char *name);

/* The first refuses a handle of another scope, and the second also one that touches an acquired
 * gear. */
int gears_dist_check_handle(const dist_scope *self, const gears_gear *handle);
int gears_dist_gear_find(dist_scope *self, const gears_gear *handle, dist_gear **found);

int gears_dist_check_owners(const dist_scope *self, const int *owners, size_t count);

/* Ends a handle whose local gears have been dealt with. */
void gears_dist_gear_end(dist_gear *gear);

/* Drops a reference. It has the type of a gears_cleanup. */
void gears_dist_gear_drop(void *gear);

/* Ends a root with its tiles and views, and frees its memory once the tasks on it have ended. */
int gears_dist_root_destroy(dist_gear *root);

/* ---- cut.c */

/* Ends the tiles, and frees the cut, which may be NULL. */
void gears_cut_end(dist_cut *cut);

/* If the root is borrowed and cut, brings its contents back to the borrowed memory. */
int gears_cut_give_back(dist_gear *root);

/* ---- local.c */

/* These give the local gear, and make it first if need be. */
int gears_local_of(dist_gear *gear, gears_gear **local);
int gears_local_of_patch(dist_patch *patch, gears_gear **local);

/* For a root that has just got its local gear. */
void gears_local_count(const dist_gear *root);

/* Gives a root the new cut, or its first, on this rank. */
int gears_local_recut(dist_gear *root, dist_cut *cut);

/* Destroys the local view of a patch, if it has one. */
int gears_local_end_patch(dist_patch *patch);

/* Frees the root's memory on this rank, once the tasks on it have ended. */
int gears_local_free(dist_gear *root);

/* The same if it is only a copy, which no graph uses. */
int gears_local_free_copy(dist_gear *root);

/* Destroys a local gear. The memory that it has allocated counts in `retired_bytes` until then. */
int gears_local_retire(dist_scope *self, gears_gear *local);

#endif
