/* The transport's protocol, which transport.h describes: sending, receiving, and matching messages
 * to requests.
 *
 * No result of MPI's is checked: an error on our communicator is fatal, and a type that could not
 * be made is such an error where it is used. */
#include "mpi/transport/transport.h"

#include "task/data/gear.h"

#include <stdlib.h>
#include <string.h>

/* ---- Requests. */

enum {
    MESSAGE_TAG,
    GEAR_TAG
};

_Static_assert(sizeof(transport_request) ==
                   offsetof(transport_request, header) + sizeof(message_header),
               "the body follows");

/* A transfer task's request is itself a member of its frame. So the text is copied with memcpy,
 * which _FORTIFY_SOURCE checks against the whole allocation; it checks snprintf and strcpy against
 * the nearest member. */
void gears_request_fail(transport_request *request, int status, const char *text) {
    size_t length = strnlen(text, SHORT_BODY_SIZE - 1);
    char *body = memcpy(request_body(request), text, length);
    body[length] = '\0';
    request->header.kind = MESSAGE_FAILURE;
    request->header.status = (int16_t)status;
    request->header.size = (uint32_t)length + 1;
}

/* Flow control: the receiver keeps an eager message until it is needed. So a sender that may be far
 * ahead turns to rendezvous, until a reply shows that the receiver has caught up. */
static bool may_send_long_message(mpi_transport *transport, int peer, size_t bytes) {
    return is_eager(bytes) &&
           atomic_fetch_add_explicit(&transport->unconfirmed_bytes[peer], bytes,
                                     memory_order_relaxed) < MOST_UNCONFIRMED_BYTES;
}

/* With no memory for a long message, the gear goes by rendezvous too. */
void gears_request_pack(mpi_transport *transport, transport_request *request) {
    size_t bytes = array_bytes(&request->array);
    bool is_short = bytes <= SHORT_BODY_SIZE;
    bool is_long = !is_short && may_send_long_message(transport, request->peer, bytes);
    request->long_message = is_long ? malloc(sizeof(message_header) + bytes) : NULL;
    if (!is_short && !request->long_message) {
        request->header.kind = MESSAGE_READY_TO_SEND;
        return;
    }
    request->header.kind = MESSAGE_DATA;
    request->header.size = (uint32_t)bytes;
    gears_layout_pack(&request->array,
                      is_short ? request_body(request) : (char *)(request->long_message + 1));
}

static void finish(mpi_transport *transport, transport_request *request) {
    GEARS_ASSERT(transport->open_count > 0);
    transport->open_count--;
    if (request->kind == REQUEST_UNEXPECTED) {
        free(request);
    } else if (request->kind == REQUEST_ROUND) {
        pthread_mutex_lock(&transport->queue_lock);
        request->is_done = true;
        pthread_cond_broadcast(&transport->round_done);
        pthread_mutex_unlock(&transport->queue_lock);
    } else {
        gears_mpi_resume_on_unlock(request);
    }
}

/* ---- The match table. */

static void match_insert(mpi_transport *transport, transport_request *request) {
    transport_request **bucket = &transport->match_table[request->header.id % MATCH_BUCKETS];
    request->next = *bucket;
    *bucket = request;
}

/* Returns NULL if no request has the id. */
static transport_request *match_remove(mpi_transport *transport, uint64_t id) {
    transport_request **place = &transport->match_table[id % MATCH_BUCKETS];
    while (*place && (*place)->header.id != id) {
        place = &(*place)->next;
    }
    transport_request *found = *place;
    if (found) {
        *place = found->next;
    }
    return found;
}

/* ---- Sending. */

static bool is_rendezvous(const transport_request *request) {
    return request->kind != REQUEST_ROUND && request->header.kind == MESSAGE_CLEAR_TO_SEND;
}

static void set_in_flight(mpi_transport *transport, transport_request *request) {
    request->next = transport->in_flight;
    transport->in_flight = request;
    transport->rendezvous_count += is_rendezvous(request);
}

static void send_message(const mpi_transport *transport, transport_request *request,
                         message_kind kind) {
    GEARS_ASSERT(request->header.size <= EAGER_LIMIT);
    request->header.kind = (uint16_t)kind;
    message_header *message = request->long_message ? request->long_message : &request->header;
    *message = request->header;
    MPI_Isend(message, (int)(sizeof *message + message->size), MPI_BYTE, request->peer, MESSAGE_TAG,
              transport->communicator, &request->mpi_request);
}

/* Sends a message that the peer will respond to. The response shows that the message has arrived
 * and that its memory is free, so its MPI request is not needed. */
static void send_handshake(const mpi_transport *transport, transport_request *request,
                           message_kind kind) {
    send_message(transport, request, kind);
    MPI_Request_free(&request->mpi_request);
}

static void finish_when_sent(mpi_transport *transport, transport_request *request) {
    int is_sent = 0;
    MPI_Test(&request->mpi_request, &is_sent, MPI_STATUS_IGNORE);
    if (is_sent) {
        finish(transport, request);
    } else {
        set_in_flight(transport, request);
    }
}

static void begin_send(mpi_transport *transport, transport_request *request) {
    transport->messages_sent[request->peer]++;
    if (request->header.kind == MESSAGE_READY_TO_SEND) {
        send_handshake(transport, request, MESSAGE_READY_TO_SEND);
        match_insert(transport, request);
    } else {
        send_message(transport, request, request->header.kind);
        finish_when_sent(transport, request);
    }
}

static void move_gear(mpi_transport *transport, transport_request *request) {
    array_layout layout = gears_layout_make(&request->array);
    if (request->kind == REQUEST_SEND) {
        MPI_Isend(request->array.pointer, layout.count, layout.type, request->peer, GEAR_TAG,
                  transport->communicator, &request->mpi_request);
    } else {
        MPI_Irecv(request->array.pointer, layout.count, layout.type, request->peer, GEAR_TAG,
                  transport->communicator, &request->mpi_request);
    }
    gears_layout_free(layout);
}

static void receive_reply(mpi_transport *transport, const message_header *reply) {
    transport_request *request = match_remove(transport, reply->id);
    GEARS_ASSERT(request && request->header.kind == MESSAGE_READY_TO_SEND);
    request->header.kind = reply->kind;
    transport->replies_received++;
    atomic_store_explicit(&transport->unconfirmed_bytes[request->peer], 0, memory_order_relaxed);
    if (reply->kind == MESSAGE_CLEAR_TO_SEND) {
        move_gear(transport, request);
        set_in_flight(transport, request);
    } else {
        finish(transport, request);
    }
}

/* ---- Receiving. */

static void deliver(mpi_transport *transport, transport_request *request,
                    const message_header *arrived, const char *body) {
    GEARS_ASSERT(request->kind == REQUEST_RECEIVE);
    if (arrived->kind == MESSAGE_READY_TO_SEND) {
        move_gear(transport, request);
        MPI_Request receiving = request->mpi_request;
        send_handshake(transport, request, MESSAGE_CLEAR_TO_SEND);
        request->mpi_request = receiving;
        set_in_flight(transport, request);
        return;
    }
    if (arrived->kind == MESSAGE_FAILURE) {
        gears_request_fail(request, arrived->status, body);
    } else {
        GEARS_ASSERT(arrived->size == array_bytes(&request->array));
        gears_layout_unpack(&request->array, body);
    }
    finish(transport, request);
}

static void decline(mpi_transport *transport, transport_request *unexpected) {
    if (unexpected->header.kind != MESSAGE_READY_TO_SEND) {
        free(unexpected);
        return;
    }
    transport->open_count++;
    send_message(transport, unexpected, MESSAGE_DECLINED);
    finish_when_sent(transport, unexpected);
}

static void fail_receive(mpi_transport *transport, transport_request *request) {
    gears_request_fail(request, transport->stop_status, transport->stop_text);
    finish(transport, request);
}

static void begin_receive(mpi_transport *transport, transport_request *request) {
    transport_request *unexpected = match_remove(transport, request->header.id);
    if (unexpected) {
        request->peer = unexpected->peer;
        deliver(transport, request, &unexpected->header, request_body(unexpected));
        free(unexpected);
    } else if (transport->stop_status != GEARS_OK) {
        fail_receive(transport, request);
    } else {
        match_insert(transport, request);
    }
}

void gears_transport_begin(mpi_transport *transport, transport_request *request) {
    GEARS_ASSERT(gears_mpi_holds_lock());
    transport->open_count++;
    if (request->kind == REQUEST_SEND) {
        begin_send(transport, request);
    } else if (request->kind == REQUEST_RECEIVE) {
        begin_receive(transport, request);
    } else {
        set_in_flight(transport, request);
    }
}

/* Delivers the message in `incoming`, or keeps it as unexpected. Returns false if there is no
 * memory to keep it. It then stays in `incoming` until there is, or until its receive begins. */
static bool receive_message(mpi_transport *transport) {
    const message_header *arrived = &transport->incoming.header;
    transport_request *request = match_remove(transport, arrived->id);
    if (request) {
        request->peer = transport->incoming_source;
        deliver(transport, request, arrived, transport->incoming.body);
        return true;
    }
    transport_request *unexpected = malloc(sizeof *unexpected + arrived->size);
    if (!unexpected) {
        return false;
    }
    *unexpected = (transport_request){
        .kind = REQUEST_UNEXPECTED, .peer = transport->incoming_source, .header = *arrived};
    memcpy(request_body(unexpected), transport->incoming.body, arrived->size);
    if (transport->stop_status == GEARS_OK) {
        match_insert(transport, unexpected);
    } else {
        decline(transport, unexpected);
    }
    return true;
}

void gears_transport_listen(mpi_transport *transport) {
    GEARS_ASSERT(gears_mpi_holds_lock());
    transport->has_incoming = false;
    MPI_Irecv(&transport->incoming, sizeof transport->incoming, MPI_BYTE, MPI_ANY_SOURCE,
              MESSAGE_TAG, transport->communicator, &transport->incoming_request);
}

static bool take_incoming(mpi_transport *transport) {
    if (!transport->has_incoming) {
        int has_come = 0;
        MPI_Status envelope;
        MPI_Test(&transport->incoming_request, &has_come, &envelope);
        if (!has_come) {
            return false;
        }
        transport->has_incoming = true;
        transport->incoming_source = envelope.MPI_SOURCE;
    }
    message_header *arrived = &transport->incoming.header;
    if (arrived->kind == MESSAGE_CLEAR_TO_SEND || arrived->kind == MESSAGE_DECLINED) {
        receive_reply(transport, arrived);
    } else if (receive_message(transport)) {
        transport->messages_received++;
    } else {
        return false;
    }
    gears_transport_listen(transport);
    return true;
}

bool gears_transport_poll(mpi_transport *transport) {
    GEARS_ASSERT(gears_mpi_holds_lock());
    bool has_moved = false;
    while (take_incoming(transport)) {
        has_moved = true;
    }
    for (transport_request **place = &transport->in_flight; *place;) {
        transport_request *request = *place;
        int is_over = 0;
        MPI_Test(&request->mpi_request, &is_over, MPI_STATUS_IGNORE);
        if (!is_over) {
            place = &request->next;
            continue;
        }
        *place = request->next;
        transport->rendezvous_count -= is_rendezvous(request);
        finish(transport, request);
        has_moved = true;
    }
    return has_moved;
}

/* This rank's own sends stay in the table: each gets its reply, since every rank stops. */
void gears_transport_stop(mpi_transport *transport, int status, const char *text) {
    GEARS_ASSERT(gears_mpi_holds_lock());
    transport->stop_status = status;
    transport->stop_text = text;
    for (size_t index = 0; index < MATCH_BUCKETS; index++) {
        transport_request *remaining = transport->match_table[index];
        transport->match_table[index] = NULL;
        while (remaining) {
            transport_request *request = remaining;
            remaining = request->next;
            if (request->kind == REQUEST_SEND) {
                match_insert(transport, request);
            } else if (request->kind == REQUEST_UNEXPECTED) {
                decline(transport, request);
            } else {
                fail_receive(transport, request);
            }
        }
    }
}
