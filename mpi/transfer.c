/* Infers the sends and receives that a call needs, and submits a task for each.
 *
 * The owner always gets a gear's latest contents, and every copy comes from the owner. So only the
 * owner must know which ranks have a valid copy, and each other rank only whether it has. A rank
 * keeps one local gear for all its copies: a receive then waits for the readers of the previous
 * copy, which bounds the memory. */
#include "mpi/scope.h"

#include "base/error.h"
#include "mpi/transport.h"
#include "task/data/gear.h"
#include "task/host/distributed.h"

#include <stdlib.h>

/* ---- *Transfer tasks* send and receive. Each declares its gear as any task does, and suspends
 * while the transport has its request. So the runtime orders them, and brings the data back from a
 * GPU. */

typedef struct {
    request_kind kind; /* REQUEST_SEND or REQUEST_RECEIVE */
    int peer;
    uint64_t id;
    gears_gear *gear;
} transfer_desc;

/* The request's body follows the frame. */
typedef struct {
    mpi_transport *transport;
    transport_request request;
} transfer_frame;

/* A failure that was received keeps its own text, however many ranks it passes through. */
static int end(gears_context *context, void *frame) {
    transport_request *request = &((transfer_frame *)frame)->request;
    if (request->kind == REQUEST_RECEIVE && request->header.kind == MESSAGE_FAILURE) {
        gears_error_format(request->header.status, "%s", request_body(request));
        gears_task_note_error(task_of_context(context), request->header.status);
    }
    return gears_exit(context);
}

static gears_code end_code = {LIBRARY_SEGMENT(end_code), .name = "mpi_done", .run = end,
                              .frame_size = sizeof(transfer_frame)};

static void write_message(transport_request *request, const failure *cause) {
    size_t bytes = array_bytes(&request->array);
    if (cause) {
        gears_request_fail(request, cause->status, cause->message);
    } else if (is_eager(bytes)) {
        gears_layout_pack(&request->array, request_body(request));
        request->header.size = (uint32_t)bytes;
    } else {
        request->header.kind = MESSAGE_READY_TO_SEND;
    }
}

/* With no memory for a token the task tries again later, since to fail would leave the peer
 * waiting. */
static int start(gears_context *context, void *frame) {
    transfer_frame *transfer = frame;
    transport_request *request = &transfer->request;
    if (gears_token_create(context, NULL, 0, &request->token) != GEARS_OK) {
        return gears_suspend(context, (gears_code *)gears_current_code(context));
    }
    request->array = gears_data_shape(gears_slot(context, 0));
    if (request->kind == REQUEST_SEND) {
        write_message(request, task_of_context(context)->scope.cause);
    }
    gears_transport_submit(transfer->transport, request);
    return gears_suspend(context, &end_code);
}

static gears_code send_code = {LIBRARY_SEGMENT(send_code), .name = "mpi_send", .run = start,
                               .frame_size = sizeof(transfer_frame)};
static gears_code receive_code = {LIBRARY_SEGMENT(receive_code), .name = "mpi_receive",
                                  .run = start, .frame_size = sizeof(transfer_frame)};

/* The scope must never be cancelled, since the peer relies on the transfer. */
static int submit_transfer_task(gears_scope *scope, mpi_transport *transport, transfer_desc desc) {
    GEARS_ASSERT(!outer_is_cancelled(scope->outer));
    bool sends = desc.kind == REQUEST_SEND;
    size_t body_size = sends ? request_body_size(gear_bytes(desc.gear)) : FAILURE_TEXT_SIZE;
    struct {
        transfer_frame frame;
        char body[EAGER_LIMIT];
    } arguments;
    arguments.frame = (transfer_frame){
        transport,
        {.kind = desc.kind, .peer = desc.peer, .header = {.id = desc.id, .kind = MESSAGE_DATA}}};
    memset(arguments.body, 0, body_size);
    gears_access access = gears_use(desc.gear, sends ? GEARS_READ : GEARS_WRITE);
    return submit_transfer(scope, &(gears_task){.code = sends ? &send_code : &receive_code,
                                                .arguments = &arguments,
                                                .argument_size = sizeof(transfer_frame) + body_size,
                                                .accesses = &access,
                                                .access_count = 1,
                                                .priority = GEARS_HIGH});
}

/* ---- Which ranks have a valid copy. */

static int rank_of(const dist_gear *gear) {
    return gear->scope->rank;
}

/* Submits this rank's end of a transfer. The id is unique, since one call sends a gear from one
 * rank to another at most once. */
static int add_transfer(dist_gear *gear, int from, int to) {
    GEARS_ASSERT((from == gear->owner) != (to == gear->owner));
    GEARS_ASSERT(rank_of(gear) == from || rank_of(gear) == to);
    dist_scope *self = gear->scope;
    int status = gears_dist_gear_allocate(gear);
    if (status != GEARS_OK) {
        return status;
    }
    bool sends = self->rank == from;
    self->counts.sends += sends;
    self->counts.receives += !sends;
    self->counts.bytes_sent += sends ? gear_bytes(gear->local) : 0;
    uint64_t route = (uint64_t)from << 32 | (uint64_t)to;
    transfer_desc desc = {.kind = sends ? REQUEST_SEND : REQUEST_RECEIVE,
                          .peer = sends ? to : from,
                          .id = hash_pair(hash_pair(self->fingerprint, gear->number), route),
                          .gear = gear->local};
    return submit_transfer_task(self->transfers, &self->transport, desc);
}

/* Only the owner and `rank` itself can tell. */
static bool has_copy(const dist_gear *gear, int rank) {
    if (rank_of(gear) == rank) {
        return gear->is_valid;
    }
    return gear->holders && (gear->holders[rank / 8] >> rank % 8 & 1);
}

static int note_copy(dist_gear *gear, int rank) {
    if (rank_of(gear) == rank) {
        gear->is_valid = true;
        list_remove(&gear->stale_link);
        return GEARS_OK;
    }
    if (!gear->holders) {
        gear->holders = calloc((size_t)gear->scope->ranks / 8 + 1, 1);
    }
    if (!gear->holders) {
        return no_memory_for("the ranks that have a gear");
    }
    gear->holders[rank / 8] |= (uint8_t)(1U << rank % 8);
    return GEARS_OK;
}

static bool is_one_end(const dist_gear *gear, int rank) {
    return rank != gear->owner && (rank_of(gear) == rank || rank_of(gear) == gear->owner);
}

int gears_copy_fetch(dist_gear *gear, int rank) {
    if (!is_one_end(gear, rank) || has_copy(gear, rank)) {
        return GEARS_OK;
    }
    int status = add_transfer(gear, gear->owner, rank);
    return status == GEARS_OK ? note_copy(gear, rank) : status;
}

void gears_copy_invalidate(dist_gear *gear) {
    GEARS_ASSERT(rank_of(gear) == gear->owner ? !gear->is_valid : !gear->holders);
    if (gear->holders) {
        memset(gear->holders, 0, (size_t)gear->scope->ranks / 8 + 1);
    }
    if (gear->is_valid) {
        gear->is_valid = false;
        list_append(&gear->scope->stale, &gear->stale_link);
    }
}

int gears_copy_write_back(dist_gear *gear, int rank) {
    gears_copy_invalidate(gear);
    if (!is_one_end(gear, rank)) {
        return GEARS_OK;
    }
    int status = add_transfer(gear, rank, gear->owner);
    return status == GEARS_OK ? note_copy(gear, rank) : status;
}
