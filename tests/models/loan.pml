/* The protocol of task/idle/loan.h.
 *
 * Two waiters each try twice to borrow the worker, and then go to sleep. One thread at a time may
 * act as the worker. The lender's sleep times out at most twice, so a sleeping waiter must not need
 * a timeout for the lender to have the worker back; Spin reports that as an invalid end state.
 *
 * Wrong: with OFFERS_BLINDLY, RECALLS_BLINDLY, WAKES_WITHOUT_LOCK or WAITS_UNTIL_KEPT. */

mtype = {KEPT, ASKED, OFFERED, BORROWED};

mtype state = KEPT;
bit is_locked, lender_sleeps;
byte actors = 1; /* the threads that act as the worker */
byte timeouts;

#ifdef WAITS_UNTIL_KEPT
#define IS_OUT (state != KEPT)
#else
#define IS_OUT (state == OFFERED || state == BORROWED)
#endif

inline change(from, to) {
    atomic {
        changed = (state == from);
        state = (changed -> to : state)
    }
}

inline begin_acting() {
    atomic { actors++; assert(actors == 1) }
}

inline wake_lender() {
#ifndef WAKES_WITHOUT_LOCK
    !is_locked;
#endif
    lender_sleeps = 0
}

active proctype lender() {
    bit changed;
end:
    do
    :: state == ASKED ->
        actors--;
#ifdef OFFERS_BLINDLY
        state = OFFERED;
#else
        change(ASKED, OFFERED);
#endif
        is_locked = 1;
        do
        :: IS_OUT ->
            atomic { lender_sleeps = 1; is_locked = 0 }
            atomic {
                if
                :: !lender_sleeps
                :: timeouts < 2 && lender_sleeps -> timeouts++; lender_sleeps = 0
                :: timeouts < 2 -> timeouts = 2; !lender_sleeps
                fi;
                is_locked = 1
            }
            if
            :: timeouts < 2 -> change(OFFERED, KEPT) /* it has not been borrowed lately */
            :: skip
            fi
        :: else -> break
        od;
        is_locked = 0;
        begin_acting()
    od
}

active [2] proctype waiter() {
    bit changed;
    byte tries;
    for (tries : 1 .. 2) {
        change(OFFERED, BORROWED);
        if
        :: changed ->
            begin_acting();
            actors--;
            if
            :: state = OFFERED
            :: state = KEPT; wake_lender()
            fi
        :: else -> change(KEPT, ASKED)
        fi
    }
    change(ASKED, KEPT);
#ifdef RECALLS_BLINDLY
    atomic { changed = 1; state = KEPT }
#else
    change(OFFERED, KEPT);
#endif
    if
    :: changed -> wake_lender()
    :: else
    fi
}
