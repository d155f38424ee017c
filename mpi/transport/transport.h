/* The *transport* moves gears between ranks. It has the one thread that polls MPI.
 *
 * A *request* is one end of a transfer. Both ends know the transfer by the same id, so two MPI tags
 * are enough. The sender sends a *message* with that id. A small gear goes in the message, which is
 * an *eager* send, and so does a failure in place of any gear. A large gear goes by *rendezvous*:
 * the message is a ready-to-send, and gets one reply. If the reply is a clear-to-send, the receiver
 * has begun its MPI receive. The sender sends gears in the order of those replies, and MPI's
 * messages do not overtake each other, so each gear meets its own receive.
 *
 * So no large gear ever arrives unexpected, and a transport that is *stopped* can fail its
 * receives, decline every rendezvous, and leave nothing unmatched. */
#ifndef GEARS_MPI_TRANSPORT_TRANSPORT_H
#define GEARS_MPI_TRANSPORT_TRANSPORT_H

#include <gears/mpi.h>

#include "base/assert.h"
#include "base/list.h"
#include "base/thread.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    /* With its headers, a message fits the 64 KiB that Open MPI sends over TCP with no handshake.
     * A handshake costs two more trips over the network, which is more than two copies do. */
    EAGER_LIMIT = 63 << 10,
    MOST_UNCONFIRMED_BYTES = 4 << 20,
    SHORT_BODY_SIZE = 512, /* a failure's text is cut to it */
    MATCH_BUCKETS = 4096
};

typedef enum {
    MESSAGE_DATA,
    MESSAGE_FAILURE,
    MESSAGE_READY_TO_SEND,
    MESSAGE_CLEAR_TO_SEND,
    MESSAGE_DECLINED
} message_kind;

/* The message's body follows it. Ranks are taken to have one byte order. */
typedef struct {
    uint64_t id;
    uint16_t kind;
    int16_t status; /* of a failure */
    uint32_t size;  /* of the body */
} message_header;

typedef enum {
    REQUEST_SEND,
    REQUEST_RECEIVE,
    REQUEST_UNEXPECTED, /* a message that came before its receive; from malloc */
    REQUEST_ROUND       /* a collective call, for which a thread waits */
} request_kind;

/* The transport owns a request from its submission until its token is resumed. The message's body
 * follows it in memory, in SHORT_BODY_SIZE bytes. A received failure is left there too. */
typedef struct transport_request {
    struct transport_request *next; /* in the queue, in the match table, or in flight */
    request_kind kind;
    int peer;          /* a receive learns it from the message */
    gears_array array; /* the gear's memory */
    gears_token *token;
    MPI_Request mpi_request;
    bool is_done;                 /* of a round */
    message_header *long_message; /* from malloc, if the body is not short: header and body */
    message_header header;
} transport_request;

typedef struct {
    MPI_Comm communicator;
    pthread_t thread;

    /* Guarded by the MPI lock. The match table has, by id, the receives that await a message, the
     * unexpected messages, and the sends that await a reply. */
    transport_request *match_table[MATCH_BUCKETS];
    transport_request *in_flight; /* each ends when its MPI request does */
    size_t open_count;            /* the requests that have begun and not finished */
    size_t rendezvous_count;      /* those in flight with a large gear */
    MPI_Request incoming_request;
    bool has_incoming;
    int incoming_source;
    struct {
        message_header header;
        char body[EAGER_LIMIT];
    } incoming;
    uint64_t *messages_sent; /* to each rank; neither count includes replies */
    uint64_t messages_received;
    uint64_t replies_received;
    int stop_status; /* GEARS_OK until it is stopped */
    const char *stop_text;

    /* For each rank: the bytes of long messages to it since its last clear-to-send. Relaxed, since
     * it publishes nothing. */
    atomic_size_t *unconfirmed_bytes;

    pthread_mutex_t queue_lock; /* guards the rest; it is taken after the MPI lock */
    pthread_cond_t has_work;
    pthread_cond_t round_done;
    transport_request *queue; /* for the progress thread to begin; latest first */
    bool must_poll;
    bool must_end;
} mpi_transport;

/* The body is in the request's allocation, but in none of its members. A pointer that came from
 * `header` would be bounded by that member, and _FORTIFY_SOURCE would end the program at a
 * write. */
static inline char *request_body(transport_request *request) {
    return (char *)request + sizeof *request;
}

static inline bool is_eager(size_t bytes) {
    return bytes <= EAGER_LIMIT;
}

/* ---- progress.c */

/* The *MPI lock* is held around every call into MPI. There is one for the process, since at
 * MPI_THREAD_SERIALIZED its transports must take turns too. */
void gears_mpi_lock(void);
void gears_mpi_unlock(void);

/* Has the token of a finished request resumed once the lock is free. The worker that this wakes may
 * take the caller's core, and could not send while the caller still had the lock. */
void gears_mpi_resume_on_unlock(transport_request *request);

/* Whether the calling thread holds the MPI lock. It is defined only where assertions are on. */
bool gears_mpi_holds_lock(void);

/* Starts a cleared transport whose communicator is set. Call gears_transport_close afterwards only
 * if this succeeds. */
int gears_transport_open(mpi_transport *transport, size_t ranks, const thread_settings *threads);

/* Collective: receives the messages that are still on their way. No request may be open on any
 * rank. */
void gears_transport_flush(mpi_transport *transport);

/* Ends the progress thread. No message may be on its way. */
void gears_transport_close(mpi_transport *transport);

/* Begins a send or a receive, or queues it. A worker calls it, and it does not block. */
void gears_transport_submit(mpi_transport *transport, transport_request *request);

/* The scope's thread calls these. The first needs the MPI lock, and a `round` whose MPI request has
 * begun. The second blocks until that has ended. */
void gears_transport_begin_round(mpi_transport *transport, transport_request *round);
void gears_transport_await_round(mpi_transport *transport, const transport_request *round);

/* ---- transport.c. The first four need the MPI lock. */

/* Begins the MPI receive of the next message, into `incoming`. */
void gears_transport_listen(mpi_transport *transport);
void gears_transport_begin(mpi_transport *transport, transport_request *request);

/* Takes the messages that have come, and finishes the requests that are over. Returns whether
 * anything happened. */
bool gears_transport_poll(mpi_transport *transport);

/* Fails every waiting and later receive with this cause. `text` must outlast the transport's
 * use. */
void gears_transport_stop(mpi_transport *transport, int status, const char *text);

/* Makes the request's message a failure. */
void gears_request_fail(transport_request *request, int status, const char *text);

/* Makes the message of a send, from its array. Free `long_message` when the request is over. */
void gears_request_pack(mpi_transport *transport, transport_request *request);

/* ---- layout.c: an array's bytes as one message. The two ends may have different gaps between
 * their rows. */

typedef struct {
    int count;
    MPI_Datatype type;
} array_layout;

/* Both need the MPI lock. A layout may be freed while a message uses it. */
array_layout gears_layout_make(const gears_array *array);
void gears_layout_free(array_layout layout);

/* A message's body has no gaps. */
void gears_layout_pack(const gears_array *array, char *body);
void gears_layout_unpack(const gears_array *array, const char *body);

#endif
