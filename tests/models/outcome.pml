/* How the waits for an outer scope share its outcome: see task/wait/outcome.c.
 *
 * A scope has a failed task, and is cancelled. Two threads wait for it. Each then submits a good
 * task and waits again. Each section under the wait lock is one atomic step. Spin checks:
 *   - each thread that waits when the outcome is taken gets it, and no wait that begins later does;
 *   - once any wait has returned it, no task is cancelled;
 *   - no waiter sleeps for ever, which would be an invalid end state.
 *
 * Wrong: with LAST_CLEARS (the last of the waiters clears it), FIRST_KEEPS (the others get no copy)
 * or WITHOUT_WAKE (they get one, and are not woken). */

#define THREADS 2

byte pending = 1;
bit failed, cancelled = 1; /* the scope's outcome */
bit is_armed;              /* wake_below */
bit waits[THREADS], is_asleep[THREADS];
bit has_copy[THREADS], copy[THREADS];
bit was_returned; /* by any wait */
bit is_owed[THREADS];
byte index;

inline wait_for_scope() {
    atomic {
        waits[me] = 1;
        has_copy[me] = 0;
        is_late = was_returned
    }
    do
    :: atomic {
           !is_asleep[me] ->
           if
           :: has_copy[me] -> result = copy[me]; leave()
           :: !has_copy[me] && pending == 0 -> take_outcome(); leave()
           :: else -> is_armed = 1; is_asleep[me] = 1
           fi
       }
       if
       :: !waits[me] -> break
       :: else
       fi
    od
}

inline take_outcome() {
    result = failed || cancelled;
    for (index : 0 .. THREADS - 1) {
        if
        :: index != me && waits[index] && !has_copy[index] ->
            is_owed[index] = result && !was_returned;
#if !defined(LAST_CLEARS) && !defined(FIRST_KEEPS)
            has_copy[index] = 1;
            copy[index] = result;
#ifndef WITHOUT_WAKE
            is_asleep[index] = 0
#endif
#endif
        :: else
        fi
    }
#ifdef LAST_CLEARS
    if
    :: !waits[1 - me] -> failed = 0; cancelled = 0
    :: else
    fi
#else
    failed = 0;
    cancelled = 0
#endif
}

inline leave() {
    assert(result || !is_owed[me]);
    assert(!result || !is_late);
    is_owed[me] = 0;
    waits[me] = 0;
    was_returned = was_returned || result
}

active [THREADS] proctype thread() {
    byte me = _pid;
    bit result, is_late;
    wait_for_scope();
    atomic {
        assert(was_returned);
        pending++
    }
    wait_for_scope()
}

/* gears_scope_count_done: the count, the test, and then a section under the wait lock. */
inline complete() {
    pending--;
    if
    :: is_armed && pending == 0 ->
        atomic {
            is_armed = 0;
            for (index : 0 .. THREADS - 1) {
                if
                :: is_asleep[index] && (has_copy[index] || pending == 0) -> is_asleep[index] = 0
                :: else -> is_armed = is_armed || is_asleep[index]
                fi
            }
        }
    :: else
    fi
}

/* A good task may be waiting for a thread that has been given its outcome. So giving the outcome
 * must itself wake the thread: no completion will. */
active proctype worker() {
    failed = 1;
    complete();
end:
    do
    :: pending > 0 && !(waits[0] && has_copy[0]) ->
        assert(!cancelled);
        complete()
    od
}
