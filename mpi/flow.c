/* Inferring the sends and receives.
 *
 * The owner always gets the latest contents, and every copy comes from there. So only the owner
 * must know who has one, and each other rank only whether it has. A rank keeps one gear for all its
 * copies: a receive then waits for the readers of the last, and that bounds the memory. */
#include "mpi/team.h"

#include "base/error.h"
#include "mpi/post.h"
#include "task/data/gear.h"
#include "task/host/distributed.h"

#include <stdlib.h>

/* ---- Couriers: the tasks that send and receive. Each declares its gear as any task does, and
 * suspends while the post has it. So the runtime orders them, and brings the data back from a GPU.
 */

typedef struct {
    parcel_kind kind; /* to send or to receive */
    int peer;
    uint64_t id;
    gears_gear *gear;
} courier_errand;

/* The parcel's room follows. */
typedef struct {
    post *office;
    parcel item;
} courier_frame;

/* The cause keeps its own words, however many ranks it passes through. */
static int end(gears_context *context, void *frame) {
    parcel *item = &((courier_frame *)frame)->item;
    if (item->kind == PARCEL_TO_RECEIVE && item->head.kind == LETTER_FAILURE) {
        gears_error_format(item->head.status, "%s", parcel_body(item));
        gears_task_note_error(task_of_context(context), item->head.status);
    }
    return gears_exit(context);
}

static gears_code end_code = {LIBRARY_SEGMENT(end_code), .name = "mpi_done", .run = end,
                              .frame_size = sizeof(courier_frame)};

static void write_letter(parcel *item, const failure *cause) {
    size_t bytes = array_bytes(&item->array);
    if (cause) {
        gears_parcel_fail(item, cause->status, cause->message);
    } else if (fits_in_letter(bytes)) {
        gears_layout_pack(&item->array, parcel_body(item));
        item->head.size = (uint32_t)bytes;
    } else {
        item->head.kind = LETTER_OFFER;
    }
}

/* With no memory for a token it tries again later, as to fail would leave the peer waiting. */
static int start(gears_context *context, void *frame) {
    courier_frame *courier = frame;
    parcel *item = &courier->item;
    if (gears_token_create(context, NULL, 0, &item->token) != GEARS_OK) {
        return gears_suspend(context, (gears_code *)gears_current_code(context));
    }
    item->array = gears_data_shape(gears_slot(context, 0));
    if (item->kind == PARCEL_TO_SEND) {
        write_letter(item, task_of_context(context)->scope.cause);
    }
    gears_post_hand_in(courier->office, item);
    return gears_suspend(context, &end_code);
}

static gears_code send_code = {LIBRARY_SEGMENT(send_code), .name = "mpi_send", .run = start,
                               .frame_size = sizeof(courier_frame)};
static gears_code receive_code = {LIBRARY_SEGMENT(receive_code), .name = "mpi_receive",
                                  .run = start, .frame_size = sizeof(courier_frame)};

/* The scope must never be cancelled, since the peer relies on the courier. */
static int courier_submit(gears_scope *scope, post *office, courier_errand errand) {
    bool sends = errand.kind == PARCEL_TO_SEND;
    size_t room = sends ? parcel_room(gear_bytes(errand.gear)) : LEAST_ROOM;
    struct {
        courier_frame frame;
        char room[LETTER_ROOM];
    } arguments;
    arguments.frame = (courier_frame){
        office,
        {.kind = errand.kind, .peer = errand.peer, .head = {.id = errand.id, .kind = LETTER_DATA}}};
    memset(arguments.room, 0, room);
    gears_access access = gears_use(errand.gear, sends ? GEARS_READ : GEARS_WRITE);
    return submit_transfer(scope, &(gears_task){.code = sends ? &send_code : &receive_code,
                                                .arguments = &arguments,
                                                .argument_size = sizeof(courier_frame) + room,
                                                .accesses = &access,
                                                .access_count = 1,
                                                .priority = GEARS_HIGH});
}

/* ---- Copies. */

static int rank_of(const shared_gear *gear) {
    return gear->team->rank;
}

/* One call sends a gear from one rank to another at most once. */
static int carry(shared_gear *gear, int from, int to) {
    team *self = gear->team;
    int status = gears_shared_place(gear);
    if (status != GEARS_OK) {
        return status;
    }
    bool sends = self->rank == from;
    self->counts.sends += sends;
    self->counts.receives += !sends;
    self->counts.bytes_sent += sends ? gear_bytes(gear->local) : 0;
    uint64_t route = (uint64_t)from << 32 | (uint64_t)to;
    courier_errand errand = {.kind = sends ? PARCEL_TO_SEND : PARCEL_TO_RECEIVE,
                             .peer = sends ? to : from,
                             .id = hash_pair(hash_pair(self->fingerprint, gear->number), route),
                             .gear = gear->local};
    return courier_submit(self->couriers, &self->office, errand);
}

/* For the owner, and for that rank. */
static bool has_copy(const shared_gear *gear, int rank) {
    if (rank_of(gear) == rank) {
        return gear->is_valid;
    }
    return gear->holders && (gear->holders[rank / 8] >> rank % 8 & 1);
}

static int note_copy(shared_gear *gear, int rank) {
    if (rank_of(gear) == rank) {
        gear->is_valid = true;
        list_remove(&gear->stale_link);
        return GEARS_OK;
    }
    if (!gear->holders) {
        gear->holders = calloc((size_t)gear->team->ranks / 8 + 1, 1);
    }
    if (!gear->holders) {
        return no_memory_for("the ranks that have a gear");
    }
    gear->holders[rank / 8] |= (uint8_t)(1U << rank % 8);
    return GEARS_OK;
}

static bool is_one_end(const shared_gear *gear, int rank) {
    return rank != gear->owner && (rank_of(gear) == rank || rank_of(gear) == gear->owner);
}

int gears_flow_fetch(shared_gear *gear, int rank) {
    if (!is_one_end(gear, rank) || has_copy(gear, rank)) {
        return GEARS_OK;
    }
    int status = carry(gear, gear->owner, rank);
    return status == GEARS_OK ? note_copy(gear, rank) : status;
}

void gears_flow_invalidate(shared_gear *gear) {
    if (gear->holders) {
        memset(gear->holders, 0, (size_t)gear->team->ranks / 8 + 1);
    }
    if (gear->is_valid) {
        gear->is_valid = false;
        list_append(&gear->team->stale, &gear->stale_link);
    }
}

int gears_flow_written(shared_gear *gear, int rank) {
    gears_flow_invalidate(gear);
    if (!is_one_end(gear, rank)) {
        return GEARS_OK;
    }
    int status = carry(gear, rank, gear->owner);
    return status == GEARS_OK ? note_copy(gear, rank) : status;
}
