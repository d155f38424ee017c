/* gears_acquire and gears_release on a distributed scope. All ranks make the call. To read, every
 * rank gets a copy of the gear; to write, only the owner gets its memory. */
#include "mpi/walk.h"

static void show_memory(dist_gear *gear, const gears_data *local) {
    gears_data *shown = &gear->handle.data;
    if (shown->kind == GEARS_STRUCT) {
        shown->user.pointer = local ? local->user.pointer : NULL;
    } else {
        shown->array.pointer = local ? local->array.pointer : NULL;
        shown->array.stride = local ? local->array.stride : shown->array.columns;
    }
}

static bool holds_memory(const dist_gear *gear, unsigned mode) {
    return dist_home(gear) == gear->scope->rank || !mode_writes(mode);
}

/* `mode` is 0 for a gear that is released. */
static void set_acquired(dist_gear *gear, unsigned mode) {
    gear->acquired_mode = (uint8_t)mode;
    PATCH_EACH (patch, gear) {
        patch->tile->is_held = mode != 0;
    }
}

static void release(dist_gear *gear) {
    if (gear->acquired_mode != 0 && holds_memory(gear, gear->acquired_mode)) {
        gears_release(gear->scope->transfers, gear->local);
    }
    set_acquired(gear, 0);
    show_memory(gear, NULL);
}

static int send_to_all(dist_gear *gear) {
    dist_scope *self = gear->scope;
    int status = GEARS_OK;
    for (int rank = 0; status == GEARS_OK && rank < self->ranks; rank++) {
        status = gears_copies_prepare(&self->walk, gear, GEARS_READ, rank);
    }
    return status;
}

static int prepare(dist_gear *gear, unsigned mode) {
    dist_scope *self = gear->scope;
    dist_fingerprint_add(self, hash_pair(CALL_ACQUIRE, mode_with_number(mode, gear->number)));
    int status = gears_reductions_close_for(&self->walk, gear, NULL);
    if (status == GEARS_OK && holds_memory(gear, mode)) {
        status = gears_local_of(gear, &(gears_gear *){NULL});
    }
    if (status == GEARS_OK && !mode_writes(mode)) {
        status = send_to_all(gear);
    }
    status = gears_dist_end_call(self, status);
    return status == GEARS_OK ? gears_round_agree(self, GEARS_OK) : status;
}

typedef struct {
    dist_gear *gear;
    unsigned mode;
    bool is_over;
    round_value result;
} acquisition;

static bool try_to_take(dist_scope *self, void *subject, int64_t timeout_ms) {
    acquisition *use = subject;
    dist_gear *gear = use->gear;
    if (use->is_over) {
        return true;
    }
    int status =
        gears_acquire(self->transfers, gears_use(gear->local, use->mode), timeout_ms, NULL);
    if (status == GEARS_OK) {
        gear->acquired_mode = (uint8_t)use->mode;
        show_memory(gear, &gear->local->data);
    } else if (status != GEARS_ERROR_TIMEOUT) {
        gears_round_keep_error(self, &use->result, status, self->calls);
    }
    use->is_over = status != GEARS_ERROR_TIMEOUT;
    return use->is_over;
}

/* The ranks must go on alike, so either all acquire the gear or none does. */
static int take(dist_gear *gear, unsigned mode) {
    acquisition use = {gear, mode, .is_over = !holds_memory(gear, mode), .result = no_error()};
    int status = gears_dist_await(gear->scope, try_to_take, &use, &use.result);
    if (status != GEARS_OK) {
        release(gear);
        return status;
    }
    set_acquired(gear, mode);
    walk_note_change(&gear->scope->walk);
    /* All its tiles have one owner, so this sends nothing, and cannot fail. */
    return mode_writes(mode) ? gears_copies_write_back(&gear->scope->walk, gear, dist_home(gear))
                             : GEARS_OK;
}

static int check_mode(const dist_gear *gear, uint64_t mode) {
    if (!mode_is_plain(mode) || mode_only_orders(mode)) {
        return REFUSE(GEARS_ERROR_INVALID, "the access has no valid mode");
    }
    PATCH_EACH (patch, gear) {
        if (mode_writes(mode) && patch->tile->owner != dist_home(gear)) {
            return REFUSE(GEARS_ERROR_INVALID,
                          "gear '%.80s' has several owners, so it is acquired only to be read",
                          gear->name);
        }
    }
    return GEARS_OK;
}

int gears_dist_acquire(gears_scope *scope, gears_access access, int64_t timeout_ms,
                       gears_gear **gear) {
    dist_gear *found = NULL;
    int status = gears_dist_check(scope, "gears_acquire");
    if (status == GEARS_OK) {
        status = timeout_ms < 0 ? gears_dist_gear_find(dist_of(scope), access.gear, &found)
                                : dist_refuse_timeout("gears_acquire");
    }
    access.mode = mode_in_order(access.mode);
    if (status == GEARS_OK) {
        status = check_mode(found, access.mode);
    }
    if (status == GEARS_OK) {
        status = prepare(found, (unsigned)access.mode);
    }
    if (status == GEARS_OK) {
        status = take(found, (unsigned)access.mode);
    }
    if (status == GEARS_OK && gear) {
        *gear = access.gear;
    }
    return status;
}

static void release_if_acquired(dist_gear *gear) {
    if (gear->acquired_mode != 0) {
        release(gear);
    }
}

void gears_dist_release_all(dist_scope *self) {
    LIST_EACH (link, &self->gears) {
        dist_gear *root = CONTAINER_OF(link, dist_gear, link);
        release_if_acquired(root);
        for (size_t index = 0; root->cut && index < cut_tile_count(root->cut); index++) {
            release_if_acquired(root->cut->tiles[index]);
        }
        LIST_EACH (view, &root->views) {
            release_if_acquired(CONTAINER_OF(view, dist_gear, link));
        }
    }
}

int gears_dist_release(gears_scope *scope, gears_gear *gear) {
    dist_scope *self = dist_of(scope);
    bool is_ours = pthread_equal(self->thread, pthread_self()) && gear && gear->domain == self;
    if (!is_ours || dist_gear_of(gear)->acquired_mode == 0) {
        return REFUSE(GEARS_ERROR_INVALID, "this thread has not acquired the gear");
    }
    release(dist_gear_of(gear));
    return GEARS_OK;
}
