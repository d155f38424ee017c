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
#ifndef GEARS_MPI_POST_H
#define GEARS_MPI_POST_H

#include <gears/mpi.h>

#include "base/list.h"
#include "base/thread.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    LETTER_ROOM = 3968, /* with its head, a letter is within the usual limits of an eager send */
    LEAST_ROOM = 512,   /* for the text of a failure */
    SHELVES = 4096
};

typedef enum {
    LETTER_DATA,
    LETTER_FAILURE,
    LETTER_OFFER,
    LETTER_YES,
    LETTER_NO
} letter_kind;

/* Its body follows it. Ranks are taken to have one byte order. */
typedef struct {
    uint64_t id;
    uint16_t kind;
    int16_t status; /* of a failure */
    uint32_t size;  /* of the body */
} letter;

typedef enum {
    PARCEL_TO_SEND,
    PARCEL_TO_RECEIVE,
    PARCEL_EARLY, /* a letter that came before its receiver; from malloc */
    PARCEL_ROUND  /* a collective call, for which a thread waits */
} parcel_kind;

/* It is the post's from when it is handed in until its token is resumed. The room for a body
 * follows it: parcel_room bytes, where a received failure is left too. */
typedef struct parcel {
    struct parcel *next; /* in the tray, on a shelf, or in flight */
    parcel_kind kind;
    int peer;
    gears_array array; /* the gear's memory */
    gears_token *token;
    MPI_Request request;
    bool is_done; /* of a round */
    letter head;
} parcel;

typedef struct {
    MPI_Comm communicator;
    pthread_t thread;

    /* Under the process's lock on MPI. */
    parcel *shelves[SHELVES]; /* by id: receives, early letters, and offers that await an answer */
    parcel *in_flight;        /* with a request that ends them */
    size_t open_count;        /* the parcels that somebody waits for */
    size_t large_count;       /* those of them in flight with a large gear */
    MPI_Request inbox_request;
    bool is_inbox_full;
    int inbox_source;
    struct {
        letter head;
        char body[LETTER_ROOM];
    } inbox;
    uint64_t *letters_sent; /* to each rank, and received from all; answers do not count */
    uint64_t letters_received;
    int stop_status; /* GEARS_OK until it is stopped */
    const char *stop_text;

    pthread_mutex_t tray_lock; /* of the rest; it is taken after the lock on MPI */
    pthread_cond_t has_work;
    pthread_cond_t has_news;
    parcel *tray; /* handed in, for the thread to begin; latest first */
    bool must_poll;
    bool must_end;
} post;

/* The room is in the parcel's allocation, and in none of its members. A pointer that came from
 * `head` would be bounded by that member, and _FORTIFY_SOURCE would end the program at a write. */
static inline char *parcel_body(parcel *item) {
    return (char *)item + sizeof *item;
}

static inline bool fits_in_letter(size_t bytes) {
    return bytes <= LETTER_ROOM;
}

static inline size_t parcel_room(size_t bytes) {
    return fits_in_letter(bytes) && bytes > LEAST_ROOM ? bytes : LEAST_ROOM;
}

/* ---- thread.c */

/* At MPI_THREAD_SERIALIZED, the posts of a process must take turns too. */
void gears_mpi_lock(void);
void gears_mpi_unlock(void);

/* For a cleared post with its communicator. Call gears_post_close afterwards only if it succeeds.
 */
int gears_post_open(post *office, size_t ranks, const thread_settings *threads);

/* Collective: receives the letters that are still on their way. No parcel is open on any rank. */
void gears_post_settle(post *office);

/* Ends the thread, once the post has settled or if it was never used. */
void gears_post_close(post *office);

/* For a worker. It does not block. */
void gears_post_hand_in(post *office, parcel *item);

/* For the scope's thread. The first is called with the lock on MPI, once `round` has its request.
 */
void gears_post_follow(post *office, parcel *round);
void gears_post_await(post *office, const parcel *round);

/* ---- post.c, with the lock on MPI. */

void gears_post_listen(post *office);
void gears_post_begin(post *office, parcel *item);

/* Returns whether anything happened. */
bool gears_post_poll(post *office);

/* Fails every receive from now on with this cause, which must last. */
void gears_post_stop(post *office, int status, const char *text);

/* Into a letter's body, which has no gaps. */
void gears_layout_pack(const gears_array *array, char *body);

/* Makes the parcel's letter a failure. */
void gears_parcel_fail(parcel *item, int status, const char *text);

#endif
