/* The protocol of task/idle/sleep.h, on a machine that buffers stores.
 *
 * One thread queues two tasks for two workers. A task ends only once both have been taken, so both
 * workers must wake: a lost wake-up is a deadlock, which Spin reports as an invalid end state.
 *
 * The system may start to refuse membarrier at any time.
 *
 * Right: as it stands, and with NO_MEMBARRIER (it is refused from the start).
 * Wrong: with WITHOUT_BARRIER, WITHOUT_SECOND_LOOK, WITHOUT_REPLACEMENT, WITHOUT_FALLBACK or
 * WITHOUT_NAP. */

#define WORKERS 2

byte searchers = WORKERS, sleepers, wake_ups;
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

/* gears_sleep_wake(state, 1): the compare-and-exchange, and then the post. */
inline wake() {
    atomic {
        claimed = (sleepers > 0 && searchers == 0);
        sleepers = sleepers - claimed;
        searchers = searchers + claimed
    }
    wake_ups = wake_ups + claimed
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
    bit claimed;
    for (count : 1 .. WORKERS) {
        buffered++;
        if
        :: !has_membarrier -> atomic { drain_buffer() } /* the atomic addition */
        :: else
        fi;
        if
        :: sleepers > 0 && searchers == 0 -> atomic { drain_buffer() }; wake()
        :: else
        fi
    }
}

active [WORKERS] proctype worker() {
    bit claimed;
    do
    :: atomic { queued > 0 -> queued--; taken++ }; break
    :: queued == 0 ->
        atomic { searchers--; sleepers++ }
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
        :: else
        fi
#endif
        atomic { wake_ups > 0 -> wake_ups-- }
    od
    searchers--;
#ifndef WITHOUT_REPLACEMENT
    wake();
#endif
    taken == WORKERS
}
