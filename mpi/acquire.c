/* gears_acquire and gears_release on a distributed scope. All ranks make the call. To read, every
 * rank gets a copy of the gear; to write, only the owner gets its memory. */
#include "mpi/scope.h"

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
    return gear->owner == gear->scope->rank || !mode_writes(mode);
}

static int send_to_all(dist_gear *gear) {
    const dist_scope *self = gear->scope;
    if (gear->owner != self->rank) {
        return gears_copy_fetch(gear, self->rank);
    }
    int status = GEARS_OK;
    for (int rank = 0; status == GEARS_OK && rank < self->ranks; rank++) {
        status = gears_copy_fetch(gear, rank);
    }
    return status;
}

static int prepare(dist_gear *gear, unsigned mode) {
    dist_fingerprint_add(gear->scope,
                         hash_pair(CALL_ACQUIRE, mode_with_number(mode, gear->number)));
    int status = holds_memory(gear, mode) ? gears_dist_gear_allocate(gear) : GEARS_OK;
    if (mode_writes(mode)) {
        gears_copy_invalidate(gear);
    } else if (status == GEARS_OK) {
        status = send_to_all(gear);
    }
    status = gears_dist_end_call(gear->scope, status);
    return status == GEARS_OK ? gears_round_agree(gear->scope, GEARS_OK) : status;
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
        gear->acquired_mode = use->mode;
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
    gear->acquired_mode = use.is_over ? mode : 0;
    int status = gears_dist_await(gear->scope, try_to_take, &use, &use.result);
    if (status != GEARS_OK) {
        gears_dist_gear_release(gear);
    }
    return status;
}

int gears_dist_acquire(gears_scope *scope, gears_access access, int64_t timeout_ms,
                       gears_gear **gear) {
    dist_gear *found = NULL;
    int status = gears_dist_check(scope, "gears_acquire");
    if (status == GEARS_OK) {
        status = timeout_ms < 0 ? gears_dist_gear_find(dist_of(scope), access.gear, &found)
                                : dist_refuse_timeout("gears_acquire");
    }
    if (status == GEARS_OK && (!mode_is_plain(access.mode) || mode_only_orders(access.mode))) {
        status = REFUSE(GEARS_ERROR_INVALID, "the access has no valid mode");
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

void gears_dist_gear_release(dist_gear *gear) {
    if (gear->acquired_mode != 0 && holds_memory(gear, gear->acquired_mode)) {
        gears_release(gear->scope->transfers, gear->local);
    }
    gear->acquired_mode = 0;
    show_memory(gear, NULL);
}

int gears_dist_release(gears_scope *scope, gears_gear *gear) {
    dist_scope *self = dist_of(scope);
    bool is_ours = pthread_equal(self->thread, pthread_self()) && gear && gear->domain == self;
    if (!is_ours || CONTAINER_OF(gear, dist_gear, handle)->acquired_mode == 0) {
        return REFUSE(GEARS_ERROR_INVALID, "this thread has not acquired the gear");
    }
    gears_dist_gear_release(CONTAINER_OF(gear, dist_gear, handle));
    return GEARS_OK;
}
