/* Lending a worker to an outside thread that waits (GEARS_RUNTIME_WAITS_RUN_TASKS).
 *
 * One thread at a time acts as a worker, so no more segments run at once than there are workers.
 * The first worker's own thread, the *lender*, lends it when it is idle and a waiter has asked:
 *
 *   KEPT --ask--> ASKED --offer--> OFFERED <--borrow, leave--> BORROWED
 *     ^             |                 |                           |
 *     '---recall----'-----recall------'----------return-----------'
 *
 * Between two waits the worker stays on offer and the lender asleep, so that a program which
 * submits and waits in a loop makes no system call. The lender takes it back once it has not been
 * borrowed for one or two OFFER_NS, or when it is recalled. Until then the worker counts as busy,
 * so the runtime is not quiescent, and other workers steal what is sent to it.
 *
 * Every change of the state is sequentially consistent, and hands over the worker's private
 * members. tests/models/loan.pml checks the protocol. */
#ifndef GEARS_TASK_IDLE_LOAN_H
#define GEARS_TASK_IDLE_LOAN_H

#include "base/compiler.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef enum {
    LOAN_KEPT,
    LOAN_ASKED,
    LOAN_OFFERED,
    LOAN_BORROWED
} loan_state;

typedef struct {
    alignas(CACHE_LINE) _Atomic loan_state state;
    atomic_bool was_borrowed; /* since the lender last looked; relaxed, as a hint */
    pthread_mutex_t lock;     /* for `recalled` */
    pthread_cond_t recalled;
} worker_loan;

void gears_loan_init(worker_loan *loan);
void gears_loan_clear(worker_loan *loan);

/* ---- For the lender. */

/* Relaxed: it is a hint. */
static inline bool loan_is_asked(worker_loan *loan) {
    return atomic_load_explicit(&loan->state, memory_order_relaxed) == LOAN_ASKED;
}

/* If the worker is still asked for, offers it, and sleeps until it is back. */
void gears_loan_offer(worker_loan *loan);

/* ---- For waiters. */

/* Returns true if the caller now has the worker. Otherwise asks for it, if nobody has yet. */
bool gears_loan_borrow(worker_loan *loan);

/* The borrower puts the worker on offer again. It must have no task of its own left. */
void gears_loan_leave(worker_loan *loan);

/* The borrower gives the worker back to the lender. */
void gears_loan_return(worker_loan *loan);

/* For an outside thread that is about to sleep: withdraws a request, or ends an offer. */
void gears_loan_recall(worker_loan *loan);

#endif
