/* *Transfer tasks* send and receive. Each declares its gear as any task does, and suspends while
 * the transport has its request. So the runtime orders them, and brings the data back from a GPU.
 *
 * Poison travels in place of the data. It fails neither end, since its cause has been reported
 * where it arose. */
#include "mpi/walk.h"

#include "task/run/hand_off.h"

/* With no memory for a token the task tries again later, since to fail would leave the peer
 * waiting. */
int gears_transfer_begin(gears_context *context, mpi_transport *transport,
                         transport_request *request, gears_code *next) {
    if (gears_token_create(context, NULL, 0, &request->token) != GEARS_OK) {
        return gears_suspend(context, (gears_code *)gears_current_code(context));
    }
    const failure *cause = task_of_context(context)->scope.cause;
    if (request->kind == REQUEST_SEND && cause) {
        gears_request_fail(request, cause->status, cause->message);
    } else if (request->kind == REQUEST_SEND) {
        gears_request_pack(transport, request);
    }
    gears_transport_submit(transport, request);
    return gears_suspend(context, next);
}

/* A failure keeps its own text, however many ranks it passes through. */
failure *gears_transfer_end(transport_request *request) {
    free(request->long_message);
    request->long_message = NULL;
    if (request->kind != REQUEST_RECEIVE || request->header.kind != MESSAGE_FAILURE) {
        return NULL;
    }
    gears_error_format(request->header.status, "%s", request_body(request));
    return gears_failure_make(request->header.status);
}

/* ---- The segments. */

typedef struct {
    mpi_transport *transport;
    uint64_t id;
    int peer;
    bool sends;
    bool keeps_poison;
} transfer_arguments;

typedef struct {
    transfer_arguments given;
    transport_request request;
    char body[SHORT_BODY_SIZE];
} transfer_frame;

static int end(gears_context *context, void *argument) {
    transfer_frame *frame = argument;
    task_record *task = task_of_context(context);
    failure *cause = gears_transfer_end(&frame->request);
    if (frame->given.sends) {
        task_forget_failure(task);
    } else if (cause || !frame->given.keeps_poison) {
        GEARS_ASSERT(task->claim_count == 1);
        gears_gear_set_poison(task_claims(task)->queue->gear, cause);
    }
    return gears_exit(context);
}

static gears_code end_code = {LIBRARY_SEGMENT(end_code), .name = "mpi_done", .run = end,
                              .frame_size = sizeof(transfer_frame)};

/* A recorded transfer has another id in each replay. */
static int start(gears_context *context, void *argument) {
    transfer_frame *frame = argument;
    const task_record *task = task_of_context(context);
    uint64_t tag = task_is_outer(task) ? 0 : frame_of_replay(task_of_scope(task->parent))->tag;
    frame->request =
        (transport_request){.kind = frame->given.sends ? REQUEST_SEND : REQUEST_RECEIVE,
                            .peer = frame->given.peer,
                            .array = gears_data_shape(gears_slot(context, 0)),
                            .header.id = frame->given.id ^ tag};
    return gears_transfer_begin(context, frame->given.transport, &frame->request, &end_code);
}

static gears_code send_code = {LIBRARY_SEGMENT(send_code), .name = "mpi_send", .run = start,
                               .frame_size = sizeof(transfer_frame)};
static gears_code receive_code = {LIBRARY_SEGMENT(receive_code), .name = "mpi_receive",
                                  .run = start, .frame_size = sizeof(transfer_frame)};

static int add_task(dist_walk *walk, dist_transfer transfer, bool sends, int peer) {
    transfer_arguments given = {&walk->scope->transport, transfer.id, peer, sends,
                                transfer.keeps_poison};
    gears_task task = {.code = sends ? &send_code : &receive_code,
                       .arguments = &given,
                       .argument_size = sizeof given,
                       GEARS_USES(gears_use(transfer.local, sends ? GEARS_READ : GEARS_WRITE)),
                       .priority = GEARS_HIGH};
    walk_step step = {sends ? STEP_SEND : STEP_RECEIVE, gear_bytes(transfer.local), transfer.input};
    return gears_walk_step(walk, &task, step);
}

int gears_transfer_send(dist_walk *walk, dist_transfer transfer, int to) {
    GEARS_ASSERT(to != walk->scope->rank);
    return add_task(walk, transfer, true, to);
}

int gears_transfer_receive(dist_walk *walk, dist_transfer transfer) {
    return add_task(walk, transfer, false, MPI_PROC_NULL);
}
