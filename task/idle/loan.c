/* The steps of lending a worker. See loan.h. */
#include "task/idle/loan.h"

#include "base/assert.h"
#include "base/clock.h"

enum {
    OFFER_NS = 400000
};

void gears_loan_init(worker_loan *loan) {
    pthread_mutex_init(&loan->lock, NULL);
    gears_condition_init(&loan->recalled);
}

void gears_loan_clear(worker_loan *loan) {
    pthread_cond_destroy(&loan->recalled);
    pthread_mutex_destroy(&loan->lock);
}

static bool change(worker_loan *loan, loan_state from, loan_state to) {
    return atomic_load(&loan->state) == from &&
           atomic_compare_exchange_strong(&loan->state, &from, to);
}

/* Another waiter may ask again before the lender has seen that the worker is back. */
static bool is_out(worker_loan *loan) {
    return atomic_load(&loan->state) >= LOAN_OFFERED;
}

void gears_loan_offer(worker_loan *loan) {
    if (!change(loan, LOAN_ASKED, LOAN_OFFERED)) {
        return;
    }
    pthread_mutex_lock(&loan->lock);
    while (is_out(loan)) {
        gears_condition_wait(&loan->recalled, &loan->lock, gears_clock_ns() + OFFER_NS);
        if (!atomic_exchange_explicit(&loan->was_borrowed, false, memory_order_relaxed)) {
            change(loan, LOAN_OFFERED, LOAN_KEPT);
        }
    }
    pthread_mutex_unlock(&loan->lock);
}

bool gears_loan_borrow(worker_loan *loan) {
    if (change(loan, LOAN_OFFERED, LOAN_BORROWED)) {
        atomic_store_explicit(&loan->was_borrowed, true, memory_order_relaxed);
        return true;
    }
    change(loan, LOAN_KEPT, LOAN_ASKED);
    return false;
}

void gears_loan_leave(worker_loan *loan) {
    GEARS_ASSERT(PEEK(loan->state) == LOAN_BORROWED);
    atomic_store(&loan->state, LOAN_OFFERED);
}

/* The lock keeps the signal from falling between the lender's test and its sleep. */
static void wake_lender(worker_loan *loan) {
    pthread_mutex_lock(&loan->lock);
    pthread_mutex_unlock(&loan->lock);
    pthread_cond_signal(&loan->recalled);
}

void gears_loan_return(worker_loan *loan) {
    GEARS_ASSERT(PEEK(loan->state) == LOAN_BORROWED);
    atomic_store(&loan->state, LOAN_KEPT);
    wake_lender(loan);
}

void gears_loan_recall(worker_loan *loan) {
    change(loan, LOAN_ASKED, LOAN_KEPT);
    if (change(loan, LOAN_OFFERED, LOAN_KEPT)) {
        wake_lender(loan);
    }
}
