/* Rounds (see scope.h): the all-reduce by which the ranks compare their calls and agree on an
 * error, and the breaking of a scope whose ranks differ. */
#include "mpi/scope.h"

#include <inttypes.h>
#include <stdio.h>

/* ---- The value that a round reduces. */

void gears_round_keep_error(const dist_scope *self, round_value *into, int status, uint64_t order) {
    if (order < into->order) {
        into->order = order;
        into->position = 0;
        into->rank = self->rank;
        into->status = status;
        snprintf(into->text, sizeof into->text, "%s", gears_last_error());
    }
}

static round_value value_for_status(const dist_scope *self, int status) {
    round_value own = no_error();
    if (status != GEARS_OK) {
        gears_round_keep_error(self, &own, status, self->calls);
    }
    return own;
}

static int report(const round_value *error) {
    return REFUSE(error->status, "%s", error->text);
}

static int report_with_rank(const round_value *error) {
    return REFUSE(error->status, "on rank %d, %s", error->rank, error->text);
}

static void widen(uint64_t *range, const uint64_t *other) {
    range[0] = lesser(range[0], other[0]);
    range[1] = greater(range[1], other[1]);
}

static bool is_earlier(const round_value *first, const round_value *second) {
    if (first->order != second->order) {
        return first->order < second->order;
    }
    return first->position != second->position ? first->position < second->position
                                               : first->rank < second->rank;
}

/* The reduction's operator. It copies each value, since MPI's own buffers need not be aligned. */
static void merge(void *given, void *merged, int *count, MPI_Datatype *type) {
    (void)type;
    for (size_t index = 0; index < (size_t)*count; index++) {
        round_value first;
        round_value second;
        memcpy(&first, (char *)given + index * sizeof first, sizeof first);
        memcpy(&second, (char *)merged + index * sizeof second, sizeof second);
        bool first_wins = is_earlier(&first, &second);
        round_value *kept = first_wins ? &first : &second;
        const round_value *other = first_wins ? &second : &first;
        widen(kept->fingerprints, other->fingerprints);
        widen(kept->calls, other->calls);
        kept->load.is_behind |= other->load.is_behind;
        kept->load.is_active |= other->load.is_active;
        kept->origin.has_contents |= other->origin.has_contents;
        kept->origin.is_borrowed |= other->origin.is_borrowed;
        kept->waiting.waits |= other->waiting.waits;
        kept->waiting.has_moved |= other->waiting.has_moved;
        kept->waiting.unmatched_messages += other->waiting.unmatched_messages;
        memcpy((char *)merged + index * sizeof *kept, kept, sizeof *kept);
    }
}

void gears_round_open(dist_scope *self) {
    self->round_type = MPI_DATATYPE_NULL;
    self->round_op = MPI_OP_NULL;
    gears_mpi_lock();
    MPI_Type_contiguous(sizeof(round_value), MPI_BYTE, &self->round_type);
    MPI_Type_commit(&self->round_type);
    MPI_Op_create(merge, 1, &self->round_op);
    gears_mpi_unlock();
    self->outcome = no_error();
}

void gears_round_close(dist_scope *self) {
    gears_mpi_lock();
    MPI_Op_free(&self->round_op);
    MPI_Type_free(&self->round_type);
    gears_mpi_unlock();
}

static void begin_round(dist_scope *self, const round_value *own) {
    GEARS_ASSERT(!self->is_round_open);
    self->agreed = *own;
    for (size_t end = 0; end < 2; end++) {
        self->agreed.fingerprints[end] = self->fingerprint;
        self->agreed.calls[end] = self->calls;
    }
    self->agreed.load = self->load;
    self->is_round_open = true;
    gears_mpi_lock();
    MPI_Iallreduce(MPI_IN_PLACE, &self->agreed, 1, self->round_type, self->round_op,
                   self->transport.communicator, &self->round.mpi_request);
    gears_transport_begin_round(&self->transport, &self->round);
    gears_mpi_unlock();
}

static void end_round(dist_scope *self) {
    gears_transport_await_round(&self->transport, &self->round);
    self->is_round_open = false;
}

/* ---- Comparing. */

static int explain_difference(const round_value *agreed) {
    static const char words[] = "the ranks have submitted different graphs";
    if (agreed->calls[0] != agreed->calls[1]) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "%s: one has made %" PRIu64 " calls on the scope, and another %" PRIu64,
                      words, agreed->calls[0], agreed->calls[1]);
    }
    return REFUSE(GEARS_ERROR_INVALID,
                  "%s: they differ in a gear, a segment's name or an access, by call %" PRIu64
                  " on the scope",
                  words, agreed->calls[0]);
}

/* Cancels the tasks and ends every transfer. Every rank comes here from the same round. Afterwards
 * the scope sends and receives nothing. */
static int break_scope(dist_scope *self, int status) {
    GEARS_ASSERT(status != GEARS_OK && self->broken.status == GEARS_OK);
    self->broken = value_for_status(self, status);
    gears_cancel(self->tasks);
    gears_mpi_lock();
    gears_transport_stop(&self->transport, status, self->broken.text);
    gears_mpi_unlock();
    gears_dist_drain(self);
    gears_transport_flush(&self->transport);
    return report(&self->broken);
}

int gears_round_confirm(dist_scope *self) {
    if (!self->is_round_open) {
        return GEARS_OK;
    }
    end_round(self);
    const round_value *agreed = &self->agreed;
    if (agreed->status != GEARS_OK) {
        return break_scope(self, report_with_rank(agreed));
    }
    if (agreed->fingerprints[0] != agreed->fingerprints[1] ||
        agreed->calls[0] != agreed->calls[1]) {
        return break_scope(self, explain_difference(agreed));
    }
    return GEARS_OK;
}

int gears_round_compare(dist_scope *self, int status) {
    round_value own = value_for_status(self, status);
    status = gears_round_confirm(self);
    if (status == GEARS_OK) {
        begin_round(self, &own);
    }
    return status;
}

int gears_round_agree(dist_scope *self, int status) {
    status = gears_round_compare(self, status);
    return status == GEARS_OK ? gears_round_confirm(self) : status;
}

void gears_round_reduce(dist_scope *self, const round_value *own) {
    begin_round(self, own);
    end_round(self);
}

int gears_round_error(const dist_scope *self) {
    return self->agreed.status == GEARS_OK ? GEARS_OK : report_with_rank(&self->agreed);
}
