/* The protocol of task/idle/sleep.h, on a machine that buffers stores.
 *
 * One thread queues two tasks for two workers, in a shared queue or in the first worker's inbox. A
 * task ends only once both have been taken, so both workers must wake: a lost wake-up is a
 * deadlock, which Spin reports as an invalid end state. A searcher may leave a task that it sees,
 * as it does one in an inbox that is not overdue.
 *
 * The system may start to refuse membarrier at any time.
 *
 * Right: as it stands, and with NO_MEMBARRIER (it is refused from the start).
 * Wrong: with WITHOUT_BARRIER, WITHOUT_SECOND_LOOK, WITHOUT_REPLACEMENT, WITHOUT_FALLBACK,
 * WITHOUT_NAP, WAKES_ONLY_OWNER or WITHOUT_SETTLING. */

#define WORKERS 2
#define FIRST_WORKER 3 /* its process number */

byte searchers = WORKERS, sleepers;
bit is_asleep[WORKERS], wake_up[WORKERS], is_settled[WORKERS];
bit is_queuing; /* stall detection learns this from the scope's lock */
byte queued;   /* tasks that other threads can see */
byte buffered; /* tasks still in the queuer's store buffer */
byte taken;
#ifdef NO_MEMBARRIER
bit has_membarrier = 0;
#else
bit has_membarrier = 1;
#endif
bit is_refused;

inline drain_buffer() {
    queued = queued + buffered;
    buffered = 0
}

/* With the lock held; the post comes after. */
inline take_sleeper(which) {
    woken = which + 1;
    is_asleep[which] = 0;
    is_settled[which] = 0;
    sleepers--;
    searchers++
}

inline post() {
    if
    :: woken > 0 -> wake_up[woken - 1] = 1
    :: else
    fi
}

/* gears_sleep_wake(state, 1). Any sleeper may be the latest. */
inline wake() {
    atomic {
        if
        :: searchers == 0 && is_asleep[0] -> take_sleeper(0)
        :: searchers == 0 && is_asleep[1] -> take_sleeper(1)
        :: else -> woken = 0
        fi
    }
    post()
}

inline wake_this(which) {
    atomic {
        if
        :: is_asleep[which] -> take_sleeper(which)
        :: else -> woken = 0
        fi
    }
    post()
}

active proctype memory() {
end:
    do
    :: atomic { buffered > 0 -> buffered--; queued++ }
    od
}

active proctype sandbox() {
    if
    :: is_refused = 1
    :: skip
    fi
}

active proctype queuer() {
    byte count;
    byte woken;
    for (count : 1 .. WORKERS) {
        atomic { is_queuing = 1; buffered++ }
        if
        :: !has_membarrier -> atomic { drain_buffer() } /* the atomic addition */
        :: else
        fi;
        if
        :: sleepers > 0 && searchers == 0 -> atomic { drain_buffer() }; wake()
        :: sleepers == 0 || searchers > 0
        :: sleepers > 0 -> /* gears_inbox_send */
            wake_this(0);
#ifndef WAKES_ONLY_OWNER
            if
            :: woken == 0 -> wake()
            :: else
            fi
#endif
        fi;
        is_queuing = 0
    }
}

active [WORKERS] proctype worker() {
    byte self = _pid - FIRST_WORKER;
    byte woken;
    do
    :: atomic { queued > 0 -> queued--; taken++ }; break
    :: atomic { searchers--; sleepers++; is_asleep[self] = 1 }
        if
        :: has_membarrier && !is_refused ->
#ifndef WITHOUT_BARRIER
            atomic { drain_buffer() }
#endif
            skip
        :: has_membarrier && is_refused ->
#ifndef WITHOUT_FALLBACK
            has_membarrier = 0;
#endif
#if !defined(WITHOUT_FALLBACK) && !defined(WITHOUT_NAP)
            buffered == 0; /* the nap outlasts any store */
#endif
            skip
        :: else
        fi;
#ifndef WITHOUT_SECOND_LOOK
        if
        :: queued > 0 -> wake()
        :: queued > 0 && self == 0 -> wake_this(0)
        :: else
        fi
#endif
        is_settled[self] = is_asleep[self];
        atomic { wake_up[self] -> wake_up[self] = 0 }
    od
    searchers--;
#ifndef WITHOUT_REPLACEMENT
    wake();
#endif
    taken == WORKERS
}

/* A waiter that takes the workers for idle must be right. */
active proctype waiter() {
end:
#ifdef WITHOUT_SETTLING
    atomic { !is_queuing && sleepers == WORKERS -> assert(queued + buffered == 0) }
#else
    atomic { !is_queuing && is_settled[0] && is_settled[1] -> assert(queued + buffered == 0) }
#endif
}
