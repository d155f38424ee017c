/* The post: it carries gears between ranks, and has the one thread that polls MPI.
 *
 * The two ends of a *parcel* know it by the same id, so two tags are all that it takes. The sender
 * posts a *letter* with that id. A small gear goes in the letter, and so does a failure in place of
 * any gear. For a large one the letter is an offer, and gets one answer. If that is yes, the
 * receiver has posted its receive; the sender sends in the order of those answers, and MPI's
 * messages do not overtake each other.
 *
 * So no large message is ever unexpected, and a post that is *stopped* can fail its receives and
 * decline all offers, and leave nothing unmatched. */
#ifndef GEARS_MPI_TRANSPORT_H
#define GEARS_MPI_TRANSPORT_H

#include <gears/mpi.h>

#include "base/assert.h"
#include "base/list.h"
#include "base/thread.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    EAGER_LIMIT = 3968, /* with its head, a letter is within the usual limits of an eager send */
    FAILURE_TEXT_SIZE = 512, /* for the text of a failure */
    MATCH_BUCKETS = 4096
};

typedef enum {
    MESSAGE_DATA,
    MESSAGE_FAILURE,
    MESSAGE_READY_TO_SEND,
    MESSAGE_CLEAR_TO_SEND,
    MESSAGE_DECLINED
} message_kind;

/* Its body follows it. Ranks are taken to have one byte order. */
typedef struct {
    uint64_t id;
    uint16_t kind;
    int16_t status; /* of a failure */
    uint32_t size;  /* of the body */
} message_header;

typedef enum {
    REQUEST_SEND,
    REQUEST_RECEIVE,
    REQUEST_UNEXPECTED, /* a letter that came before its receiver; from malloc */
    REQUEST_ROUND       /* a collective call, for which a thread waits */
} request_kind;

/* It is the post's from when it is handed in until its token is resumed. The room for a body
 * follows it: parcel_room bytes, where a received failure is left too. */
typedef struct transport_request {
    struct transport_request *next; /* in the tray, on a shelf, or in flight */
    request_kind kind;
    int peer;
    gears_array array; /* the gear's memory */
    gears_token *token;
    MPI_Request mpi_request;
    bool is_done; /* of a round */
    message_header header;
} transport_request;

typedef struct {
    MPI_Comm communicator;
    pthread_t thread;

    /* Under the process's lock on MPI. */
    transport_request *match_table[MATCH_BUCKETS]; /* by id: receives, early letters, and offers
                                                      that await an answer */
    transport_request *in_flight;                  /* with a request that ends them */
    size_t open_count;                             /* the parcels that somebody waits for */
    size_t rendezvous_count;                       /* those of them in flight with a large gear */
    MPI_Request inbox_request;
    bool is_inbox_full;
    int inbox_source;
    struct {
        message_header header;
        char body[EAGER_LIMIT];
    } inbox;
    uint64_t *messages_sent; /* to each rank, and received from all; answers do not count */
    uint64_t messages_received;
    int stop_status; /* GEARS_OK until it is stopped */
    const char *stop_text;

    pthread_mutex_t queue_lock; /* of the rest; it is taken after the lock on MPI */
    pthread_cond_t has_work;
    pthread_cond_t round_done;
    transport_request *queue; /* handed in, for the thread to begin; latest first */
    bool must_poll;
    bool must_end;
} mpi_transport;

/* The room is in the parcel's allocation, and in none of its members. A pointer that came from
 * `head` would be bounded by that member, and _FORTIFY_SOURCE would end the program at a write. */
static inline char *request_body(transport_request *request) {
    return (char *)request + sizeof *request;
}

static inline bool is_eager(size_t bytes) {
    return bytes <= EAGER_LIMIT;
}

static inline size_t request_body_size(size_t bytes) {
    return is_eager(bytes) && bytes > FAILURE_TEXT_SIZE ? bytes : FAILURE_TEXT_SIZE;
}

/* ---- thread.c */

/* At MPI_THREAD_SERIALIZED, the posts of a process must take turns too. */
void gears_mpi_lock(void);
void gears_mpi_unlock(void);

/* Whether the calling thread holds the MPI lock. It is defined only where assertions are on. */
bool gears_mpi_holds_lock(void);

/* For a cleared post with its communicator. Call gears_post_close afterwards only if it succeeds.
 */
int gears_transport_open(mpi_transport *transport, size_t ranks, const thread_settings *threads);

/* Collective: receives the letters that are still on their way. No parcel is open on any rank. */
void gears_transport_flush(mpi_transport *transport);

/* Ends the thread, once the post has settled or if it was never used. */
void gears_transport_close(mpi_transport *transport);

/* For a worker. It does not block. */
void gears_transport_submit(mpi_transport *transport, transport_request *request);

/* For the scope's thread. The first is called with the lock on MPI, once `round` has its request.
 */
void gears_transport_begin_round(mpi_transport *transport, transport_request *round);
void gears_transport_await_round(mpi_transport *transport, const transport_request *round);

/* ---- post.c, with the lock on MPI. */

void gears_transport_listen(mpi_transport *transport);
void gears_transport_begin(mpi_transport *transport, transport_request *request);

/* Returns whether anything happened. */
bool gears_transport_poll(mpi_transport *transport);

/* Fails every receive from now on with this cause, which must last. */
void gears_transport_stop(mpi_transport *transport, int status, const char *text);

/* Into a letter's body, which has no gaps. */
void gears_layout_pack(const gears_array *array, char *body);

/* Makes the parcel's letter a failure. */
void gears_request_fail(transport_request *request, int status, const char *text);

#endif
