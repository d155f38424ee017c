/* The transport's progress thread, the calls by which other threads reach it, and the MPI lock. The
 * thread calls MPI only while a request is open. */
#include "mpi/transport/transport.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "task/data/gear.h"

#include <sched.h>
#include <stdlib.h>

/* The thread polls and yields for SPIN_NS before it naps. To nap sooner would cost more than it
 * saves where the thread shares a core: each wake-up interrupts a task, and a yield does not. */
enum {
    SPIN_NS = 4 * NS_PER_MS,
    LONGEST_NAP_NS = NS_PER_MS
};

static pthread_mutex_t mpi_lock = PTHREAD_MUTEX_INITIALIZER;
/* MPI has cancellation points, so the lock's holder disables cancellation. */
static int holder_cancel_state;
/* Under the MPI lock: the requests whose tokens are yet to be resumed. */
static transport_request *finished;

#ifdef GEARS_ASSERTIONS
static _Thread_local bool holds_lock;
#define SET_HOLDS_LOCK(value) (holds_lock = (value))

bool gears_mpi_holds_lock(void) {
    return holds_lock;
}
#else
#define SET_HOLDS_LOCK(value) ((void)0)
#endif

void gears_mpi_lock(void) {
    pthread_mutex_lock(&mpi_lock);
    holder_cancel_state = thread_disable_cancel();
    SET_HOLDS_LOCK(true);
}

static bool try_mpi_lock(void) {
    if (pthread_mutex_trylock(&mpi_lock) != 0) {
        return false;
    }
    holder_cancel_state = thread_disable_cancel();
    SET_HOLDS_LOCK(true);
    return true;
}

void gears_mpi_resume_on_unlock(transport_request *request) {
    GEARS_ASSERT(gears_mpi_holds_lock());
    request->next = finished;
    finished = request;
}

void gears_mpi_unlock(void) {
    GEARS_ASSERT(gears_mpi_holds_lock());
    transport_request *request = finished;
    int cancel_state = holder_cancel_state;
    finished = NULL;
    SET_HOLDS_LOCK(false);
    pthread_mutex_unlock(&mpi_lock);
    while (request) {
        gears_token *token = request->token;
        request = request->next; /* first: the request ends with its task */
        gears_resume(token, NULL);
    }
    thread_restore_cancel(cancel_state);
}

/* ---- The progress thread. */

/* Sleeps until the deadline or until there is work, and takes the queued requests, earliest first.
 * Returns false when the thread must end. */
static bool take_queue(mpi_transport *transport, int64_t deadline_ns,
                       transport_request **earliest) {
    pthread_mutex_lock(&transport->queue_lock);
    if (deadline_ns != 0 && !transport->must_poll && !transport->must_end) {
        gears_condition_wait(&transport->has_work, &transport->queue_lock, deadline_ns);
    }
    *earliest = NULL;
    while (transport->queue) {
        transport_request *request = transport->queue;
        transport->queue = request->next;
        request->next = *earliest;
        *earliest = request;
    }
    transport->must_poll = false;
    bool goes_on = !transport->must_end;
    pthread_mutex_unlock(&transport->queue_lock);
    return goes_on;
}

/* Begins the queued requests, and polls. Returns whether anything happened, or may have: some MPIs
 * move a large gear only while they are polled, and do not say so. */
static bool progress_once(mpi_transport *transport, transport_request *queued, bool *is_idle) {
    bool has_moved = queued != NULL;
    gears_mpi_lock();
    while (queued) {
        transport_request *request = queued;
        queued = request->next;
        gears_transport_begin(transport, request);
    }
    has_moved |= transport->open_count > 0 && gears_transport_poll(transport);
    has_moved |= transport->rendezvous_count > 0;
    *is_idle = transport->open_count == 0;
    gears_mpi_unlock();
    return has_moved;
}

static void *progress_loop(void *argument) {
    mpi_transport *transport = argument;
    int64_t last_active = 0;
    int64_t deadline = NO_DEADLINE;
    transport_request *queued = NULL;
    while (take_queue(transport, deadline, &queued)) {
        bool is_idle = false;
        bool has_moved = progress_once(transport, queued, &is_idle);
        int64_t now = gears_clock_ns();
        if (has_moved || deadline == NO_DEADLINE) {
            last_active = now;
        }
        int64_t quiet_ns = now - last_active;
        if (quiet_ns < SPIN_NS) {
            deadline = 0;
            sched_yield();
        } else {
            deadline =
                is_idle ? NO_DEADLINE : now + (int64_t)lesser((size_t)quiet_ns / 8, LONGEST_NAP_NS);
        }
    }
    return NULL;
}

/* ---- Other threads. */

static void wake(mpi_transport *transport, transport_request *request) {
    pthread_mutex_lock(&transport->queue_lock);
    if (request) {
        request->next = transport->queue;
        transport->queue = request;
    }
    transport->must_poll = true;
    pthread_cond_signal(&transport->has_work);
    pthread_mutex_unlock(&transport->queue_lock);
}

/* The progress thread may have no core of its own, so a worker begins an eager request itself if
 * the MPI lock is free. It keeps out of MPI during a rendezvous, since any MPI call may then copy a
 * large gear. */
void gears_transport_submit(mpi_transport *transport, transport_request *request) {
    if (!is_eager(array_bytes(&request->array)) || !try_mpi_lock()) {
        wake(transport, request);
        return;
    }
    bool begins_here = transport->rendezvous_count == 0;
    if (begins_here) {
        gears_transport_begin(transport, request);
    }
    bool is_open = transport->open_count > 0;
    gears_mpi_unlock();
    if (is_open || !begins_here) {
        wake(transport, begins_here ? NULL : request);
    }
}

void gears_transport_begin_round(mpi_transport *transport, transport_request *round) {
    round->kind = REQUEST_ROUND;
    round->is_done = false;
    gears_transport_begin(transport, round);
    wake(transport, NULL);
}

void gears_transport_await_round(mpi_transport *transport, const transport_request *round) {
    int cancel_state = thread_disable_cancel();
    pthread_mutex_lock(&transport->queue_lock);
    while (!round->is_done) {
        pthread_cond_wait(&transport->round_done, &transport->queue_lock);
    }
    pthread_mutex_unlock(&transport->queue_lock);
    thread_restore_cancel(cancel_state);
}

/* ---- Opening and closing. */

static void clear(mpi_transport *transport) {
    pthread_cond_destroy(&transport->round_done);
    pthread_cond_destroy(&transport->has_work);
    pthread_mutex_destroy(&transport->queue_lock);
    free(transport->messages_sent);
    free(transport->unconfirmed_bytes);
}

int gears_transport_open(mpi_transport *transport, size_t ranks, const thread_settings *threads) {
    pthread_mutex_init(&transport->queue_lock, NULL);
    gears_condition_init(&transport->has_work);
    gears_condition_init(&transport->round_done);
    transport->messages_sent = calloc(ranks, sizeof *transport->messages_sent);
    transport->unconfirmed_bytes = calloc(ranks, sizeof *transport->unconfirmed_bytes);
    int status = transport->messages_sent && transport->unconfirmed_bytes
                     ? gears_service_thread_start(&transport->thread, threads, "gears-mpi",
                                                  progress_loop, transport)
                     : no_memory_for("the counts of messages");
    if (status != GEARS_OK) {
        clear(transport);
        return status;
    }
    gears_mpi_lock();
    gears_transport_listen(transport);
    gears_mpi_unlock();
    return GEARS_OK;
}

/* An unwanted message could otherwise reach the next communicator that MPI gives the same id. */
void gears_transport_flush(mpi_transport *transport) {
    uint64_t expected = 0;
    transport_request round;
    gears_mpi_lock();
    MPI_Ireduce_scatter_block(transport->messages_sent, &expected, 1, MPI_UINT64_T, MPI_SUM,
                              transport->communicator, &round.mpi_request);
    gears_transport_begin_round(transport, &round);
    gears_mpi_unlock();
    gears_transport_await_round(transport, &round);
    gears_mpi_lock();
    while (transport->messages_received < expected || transport->open_count > 0) {
        gears_transport_poll(transport);
        gears_mpi_unlock();
        sched_yield();
        gears_mpi_lock();
    }
    gears_mpi_unlock();
}

void gears_transport_close(mpi_transport *transport) {
    pthread_mutex_lock(&transport->queue_lock);
    transport->must_end = true;
    pthread_cond_signal(&transport->has_work);
    pthread_mutex_unlock(&transport->queue_lock);
    pthread_join(transport->thread, NULL);
    gears_mpi_lock();
    GEARS_ASSERT(transport->open_count == 0 && !transport->in_flight && !transport->queue);
    MPI_Cancel(&transport->incoming_request);
    MPI_Wait(&transport->incoming_request, MPI_STATUS_IGNORE);
    gears_mpi_unlock();
    clear(transport);
}
