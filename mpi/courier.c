#include "mpi/courier.h"

#include "base/error.h"
#include "mpi/layout.h"
#include "task/data/gear.h"
#include "task/host/distributed.h"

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

int gears_courier_submit(gears_scope *scope, post *office, courier_errand errand) {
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
