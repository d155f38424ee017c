/* Which ranks have a valid copy of a patch, and so who sends what.
 *
 * The ranks that get one patch make a binomial tree, in the order in which they come to need it:
 * the owner has place 0, and place k gets it from k without its highest bit. So no rank sends it
 * more than log2(ranks) times, and the tree need not know who else will read.
 *
 * A rank keeps one local gear for all its copies of a tile. A receive then waits for the readers of
 * the previous copy, which bounds the memory. Invariant: where some of a copy is valid, the copy
 * has the poison that the owner's tile has. */
#include "mpi/walk.h"

#include "task/run/run.h"

enum {
    MOST_COPY_SETS = 64 /* of a tile. Then all are forgotten, which only costs sending them again */
};

typedef struct {
    int rank;
    int place; /* in the tree */
} copy_holder;

/* The ranks besides the owner that have a valid copy of one rectangle. */
struct copy_set {
    gears_region region;
    copy_holder *holders; /* sorted by rank */
    size_t count;
    size_t room;
};

/* ---- The sets. */

/* Where the rank is in the list, or else where it belongs. */
static size_t index_of(const copy_set *set, int rank) {
    size_t low = 0;
    for (size_t high = set->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (set->holders[middle].rank < rank) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static const copy_holder *find_holder(const copy_set *set, int rank) {
    size_t index = index_of(set, rank);
    return index < set->count && set->holders[index].rank == rank ? &set->holders[index] : NULL;
}

/* Whether the rank has all of the region; or, for NULL, any of the tile. */
static bool has_copy(const tile_state *state, const gears_region *region, int rank) {
    for (size_t index = 0; index < state->copy_count; index++) {
        const copy_set *set = &state->copies[index];
        if ((!region || region_contains(&set->region, region)) && find_holder(set, rank)) {
            return true;
        }
    }
    return false;
}

/* Sets past the count keep their memory, for the next version of the tile. */
static copy_set *add_set(tile_state *state, const gears_region *region) {
    state->copy_count %= MOST_COPY_SETS;
    size_t room = state->copy_room;
    copy_set *sets = with_room_for_one_more(state->copies, state->copy_count, &room, sizeof *sets);
    if (!sets) {
        return NULL;
    }
    state->copies = sets;
    state->copy_room = (uint32_t)room;
    copy_set *added = &sets[state->copy_count++];
    added->region = *region;
    added->count = 0;
    return added;
}

static copy_set *set_for(tile_state *state, const gears_region *region) {
    for (size_t index = 0; index < state->copy_count; index++) {
        if (memcmp(&state->copies[index].region, region, sizeof *region) == 0) {
            return &state->copies[index];
        }
    }
    return add_set(state, region);
}

/* Notes that the rank has the patch. Returns its set, or NULL if there is no memory. */
static copy_set *add_holder(dist_walk *walk, const dist_patch *patch, int rank) {
    copy_set *set = set_for(walk_state(walk, patch->tile), &patch->region);
    copy_holder *holders =
        set ? with_room_for_one_more(set->holders, set->count, &set->room, sizeof *holders) : NULL;
    if (!holders) {
        return NULL;
    }
    set->holders = holders;
    size_t index = index_of(set, rank);
    memmove(holders + index + 1, holders + index, (set->count - index) * sizeof *holders);
    holders[index] = (copy_holder){rank, (int)++set->count};
    walk_note_change(walk);
    if (!walk->recording && rank == walk->scope->rank) {
        list_remove(&patch->tile->stale_link);
    }
    return set;
}

static int refuse_holder(void) {
    return no_memory_for("the ranks that have a gear");
}

void gears_copies_invalidate(dist_walk *walk, dist_gear *tile) {
    tile_state *state = walk_state(walk, tile);
    if (state->copy_count > 0) {
        state->copy_count = 0;
        walk_note_change(walk);
    }
    bool is_copy_here = tile == tile->root && tile->local && tile->owner != walk->scope->rank;
    if (is_copy_here && !walk->recording && list_is_empty(&tile->stale_link)) {
        list_append(&walk->scope->stale, &tile->stale_link);
    }
}

void gears_copies_clear(tile_state *state) {
    for (size_t index = 0; index < state->copy_room; index++) {
        free(state->copies[index].holders);
    }
    free(state->copies);
    *state = (tile_state){0};
}

/* ---- Transfers. */

/* Whether this rank is to send to the set's newest holder. */
static bool is_parent_of_newest(const copy_set *set, const dist_gear *tile) {
    unsigned newest = (unsigned)set->count;
    int parent = (int)(newest & ~(1U << (31 - __builtin_clz(newest))));
    if (parent == 0) {
        return tile->owner == tile->scope->rank;
    }
    const copy_holder *own = find_holder(set, tile->scope->rank);
    return own && own->place == parent;
}

/* Does this rank's end of a transfer to `rank`, if it has one. */
static int move(dist_walk *walk, dist_patch *patch, dist_transfer transfer, bool sends, int rank) {
    transfer.id = transfer_take_id(walk->scope);
    if (!sends && rank != walk->scope->rank) {
        return GEARS_OK;
    }
    int status = gears_local_of_patch(patch, &transfer.local);
    if (status != GEARS_OK) {
        return status;
    }
    return sends ? gears_transfer_send(walk, transfer, rank)
                 : gears_transfer_receive(walk, transfer);
}

int gears_copies_fetch(dist_walk *walk, dist_patch *patch, int rank) {
    dist_gear *tile = patch->tile;
    if (tile->owner == rank) {
        return GEARS_OK;
    }
    const tile_state *state = walk_state(walk, tile);
    if (has_copy(state, &patch->region, rank)) {
        return GEARS_OK;
    }
    bool is_input = walk->recording && !state->is_written;
    int status = is_input ? gears_recording_add_input(walk->recording, patch, rank) : GEARS_OK;
    if (status == GEARS_OK && rank == walk->scope->rank) {
        status = gears_local_of(tile, &(gears_gear *){NULL}); /* first: a new copy is stale */
    }
    if (status != GEARS_OK) {
        return status;
    }
    const copy_set *set = add_holder(walk, patch, rank);
    return set ? move(walk, patch, (dist_transfer){.input = is_input ? tile : NULL},
                      is_parent_of_newest(set, tile), rank)
               : refuse_holder();
}

static gears_code clear_code = {LIBRARY_SEGMENT(clear_code), .name = "mpi_clear",
                                .run = gears_do_nothing};

/* Any task that overwrites all of a gear clears its poison. */
int gears_copies_clear_poison(dist_walk *walk, dist_gear *tile, int rank) {
    if (rank != walk->scope->rank || rank == tile->owner ||
        has_copy(walk_state(walk, tile), NULL, rank)) {
        return GEARS_OK;
    }
    gears_gear *local = NULL;
    int status = gears_local_of(tile, &local);
    gears_task task = {&clear_code, GEARS_USES(gears_use(local, GEARS_WRITE | GEARS_ORDER_ONLY))};
    return status == GEARS_OK ? gears_walk_step(walk, &task, (walk_step){.kind = STEP_CLEAR_POISON})
                              : status;
}

/* To write a part of a stale copy would keep its old poison, which would then go to the owner. */
int gears_copies_prepare(dist_walk *walk, dist_gear *gear, uint64_t mode, int rank) {
    int status = GEARS_OK;
    PATCH_EACH (patch, gear) {
        if (status == GEARS_OK && mode_reads(mode)) {
            status = gears_copies_fetch(walk, patch, rank);
        } else if (status == GEARS_OK && !patch_is_tile(patch)) {
            status = gears_copies_clear_poison(walk, patch->tile, rank);
        }
    }
    return status;
}

/* After a write of less than the tile, the writer's copy may lack the owner's poison. */
static int write_back_patch(dist_walk *walk, dist_patch *patch, int rank) {
    dist_gear *tile = patch->tile;
    gears_copies_invalidate(walk, tile);
    walk_state(walk, tile)->is_written = true;
    if (tile->owner == rank) {
        return GEARS_OK;
    }
    if (patch_is_tile(patch) && !add_holder(walk, patch, rank)) {
        return refuse_holder();
    }
    return move(walk, patch, (dist_transfer){.keeps_poison = !patch_is_tile(patch)},
                rank == walk->scope->rank, tile->owner);
}

int gears_copies_write_back(dist_walk *walk, dist_gear *gear, int rank) {
    int status = GEARS_OK;
    PATCH_EACH (patch, gear) {
        status = status == GEARS_OK ? write_back_patch(walk, patch, rank) : status;
    }
    return status;
}
