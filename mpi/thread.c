/* The post's thread, and how other threads reach it. It is in MPI only while a parcel is open. */
#include "mpi/post.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "task/data/gear.h"

#include <sched.h>
#include <stdlib.h>

/* To nap sooner would cost more than it saves where the thread shares a core: each wake-up
 * interrupts a task, and a yield does not. */
enum {
    SPIN_NS = 4 * NS_PER_MS,
    LONGEST_NAP_NS = NS_PER_MS
};

static pthread_mutex_t mpi_lock = PTHREAD_MUTEX_INITIALIZER;
static int holder_cancel_state; /* MPI has cancellation points, so the holder is kept from those */

void gears_mpi_lock(void) {
    pthread_mutex_lock(&mpi_lock);
    holder_cancel_state = thread_disable_cancel();
}

static bool try_mpi_lock(void) {
    if (pthread_mutex_trylock(&mpi_lock) != 0) {
        return false;
    }
    holder_cancel_state = thread_disable_cancel();
    return true;
}

void gears_mpi_unlock(void) {
    thread_restore_cancel(holder_cancel_state);
    pthread_mutex_unlock(&mpi_lock);
}

/* ---- The thread. */

/* Sleeps until the deadline or until there is work. Returns false when it must end. */
static bool take_tray(post *office, int64_t deadline_ns, parcel **earliest) {
    pthread_mutex_lock(&office->tray_lock);
    if (deadline_ns != 0 && !office->must_poll && !office->must_end) {
        gears_condition_wait(&office->has_work, &office->tray_lock, deadline_ns);
    }
    *earliest = NULL;
    while (office->tray) {
        parcel *item = office->tray;
        office->tray = item->next;
        item->next = *earliest;
        *earliest = item;
    }
    office->must_poll = false;
    bool goes_on = !office->must_end;
    pthread_mutex_unlock(&office->tray_lock);
    return goes_on;
}

/* Returns whether anything happened, or may have: some MPIs move a large gear only while they are
 * polled, and do not say so. */
static bool work_once(post *office, parcel *handed_in, bool *is_idle) {
    bool has_moved = handed_in != NULL;
    gears_mpi_lock();
    while (handed_in) {
        parcel *item = handed_in;
        handed_in = item->next;
        gears_post_begin(office, item);
    }
    has_moved |= office->open_count > 0 && gears_post_poll(office);
    has_moved |= office->large_count > 0;
    *is_idle = office->open_count == 0;
    gears_mpi_unlock();
    return has_moved;
}

static void *serve(void *argument) {
    post *office = argument;
    int64_t last_active = 0;
    int64_t deadline = NO_DEADLINE;
    parcel *handed_in = NULL;
    while (take_tray(office, deadline, &handed_in)) {
        bool is_idle = false;
        bool has_moved = work_once(office, handed_in, &is_idle);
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

static void wake(post *office, parcel *item) {
    pthread_mutex_lock(&office->tray_lock);
    if (item) {
        item->next = office->tray;
        office->tray = item;
    }
    office->must_poll = true;
    pthread_cond_signal(&office->has_work);
    pthread_mutex_unlock(&office->tray_lock);
}

/* The thread may have no core of its own, so a worker sends a letter itself if it can. It keeps out
 * of MPI while that has a large gear to copy, which any call may do. */
void gears_post_hand_in(post *office, parcel *item) {
    if (!fits_in_letter(array_bytes(&item->array)) || !try_mpi_lock()) {
        wake(office, item);
        return;
    }
    bool is_quick = office->large_count == 0;
    if (is_quick) {
        gears_post_begin(office, item);
    }
    bool is_open = office->open_count > 0;
    gears_mpi_unlock();
    if (is_open || !is_quick) {
        wake(office, is_quick ? NULL : item);
    }
}

void gears_post_follow(post *office, parcel *round) {
    round->kind = PARCEL_ROUND;
    round->is_done = false;
    gears_post_begin(office, round);
    wake(office, NULL);
}

void gears_post_await(post *office, const parcel *round) {
    int cancel_state = thread_disable_cancel();
    pthread_mutex_lock(&office->tray_lock);
    while (!round->is_done) {
        pthread_cond_wait(&office->has_news, &office->tray_lock);
    }
    pthread_mutex_unlock(&office->tray_lock);
    thread_restore_cancel(cancel_state);
}

/* ---- Opening and closing. */

static void clear(post *office) {
    pthread_cond_destroy(&office->has_news);
    pthread_cond_destroy(&office->has_work);
    pthread_mutex_destroy(&office->tray_lock);
    free(office->letters_sent);
}

int gears_post_open(post *office, size_t ranks, const thread_settings *threads) {
    pthread_mutex_init(&office->tray_lock, NULL);
    gears_condition_init(&office->has_work);
    gears_condition_init(&office->has_news);
    office->letters_sent = calloc(ranks, sizeof *office->letters_sent);
    int status = office->letters_sent ? gears_service_thread_start(&office->thread, threads,
                                                                   "gears-mpi", serve, office)
                                      : no_memory_for("the counts of messages");
    if (status != GEARS_OK) {
        clear(office);
        return status;
    }
    gears_mpi_lock();
    gears_post_listen(office);
    gears_mpi_unlock();
    return GEARS_OK;
}

/* A letter that nobody wanted could else reach whoever gets our communicator's number next. */
void gears_post_settle(post *office) {
    uint64_t expected = 0;
    parcel round;
    gears_mpi_lock();
    MPI_Ireduce_scatter_block(office->letters_sent, &expected, 1, MPI_UINT64_T, MPI_SUM,
                              office->communicator, &round.request);
    gears_post_follow(office, &round);
    gears_mpi_unlock();
    gears_post_await(office, &round);
    gears_mpi_lock();
    while (office->letters_received < expected || office->open_count > 0) {
        gears_post_poll(office);
        gears_mpi_unlock();
        sched_yield();
        gears_mpi_lock();
    }
    gears_mpi_unlock();
}

void gears_post_close(post *office) {
    pthread_mutex_lock(&office->tray_lock);
    office->must_end = true;
    pthread_cond_signal(&office->has_work);
    pthread_mutex_unlock(&office->tray_lock);
    pthread_join(office->thread, NULL);
    gears_mpi_lock();
    MPI_Cancel(&office->inbox_request);
    MPI_Wait(&office->inbox_request, MPI_STATUS_IGNORE);
    gears_mpi_unlock();
    clear(office);
}
