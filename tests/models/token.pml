/* The protocol of context/token.h and task/run/suspend.c.
 *
 * A task hands out a token and suspends, while a resume, a cancellation, or both race with it. The
 * task must go on exactly once and only after its segment has returned; a resume may be refused only
 * after a cancellation; and the token must be freed once, after its last use.
 *
 * Wrong: with PARK_IN_SEGMENT, PARK_BLINDLY, REVOKE_BLINDLY, WITHOUT_CANCEL_CHECK or ONE_HOLDER. */

mtype = { OPEN, PARKED, RESUMED, REVOKED };

mtype state = OPEN;
#ifdef ONE_HOLDER
byte holders = 1;
#else
byte holders = 2;
#endif
bool in_segment = true, wait_lock, cancelled, listed;
byte queued, continued;
bool resumes, cancels;

inline change(from, to) {
    atomic {
        assert(holders > 0);
        changed = (state == from);
        if
        :: changed -> state = to
        :: else
        fi
    }
}

inline take_wait_lock() {
    atomic { !wait_lock -> wait_lock = true }
}

inline let_go() {
    atomic { assert(holders > 0); holders-- }
}

inline go_on() {
    assert(!in_segment && (state == RESUMED || cancelled));
    continued++;
    change(OPEN, REVOKED);
    let_go()
}

proctype owner() {
    bool changed;
#ifndef PARK_IN_SEGMENT
    in_segment = false;
#endif
    take_wait_lock();
    if
#ifndef WITHOUT_CANCEL_CHECK
    :: cancelled -> changed = false
#endif
#ifdef PARK_BLINDLY
    :: else -> state = PARKED; changed = true
#else
    :: else -> change(OPEN, PARKED)
#endif
    fi
    listed = changed;
    wait_lock = false;
    in_segment = false;
    if
    :: changed
    :: else -> go_on()
    fi
}

proctype resumer() {
    bool changed;
    change(OPEN, RESUMED);
    if
    :: changed
    :: else ->
        change(PARKED, RESUMED);
        if
        :: changed -> take_wait_lock(); assert(listed); listed = false; queued++; wait_lock = false
        :: else -> assert(cancelled)
        fi
    fi
    let_go()
}

proctype canceller() {
    bool changed;
    take_wait_lock();
    cancelled = true;
    if
#ifdef REVOKE_BLINDLY
    :: listed -> state = REVOKED; changed = true
#else
    :: listed -> change(PARKED, REVOKED)
#endif
    :: else
    fi
    if
    :: changed -> listed = false; queued++
    :: else
    fi
    wait_lock = false
}

proctype worker() {
    bool changed;
end:
    do
    :: atomic { queued > 0 -> queued-- }; go_on()
    od
}

init {
    atomic {
        if
        :: resumes = true
        :: cancels = true
        :: resumes = true; cancels = true
        fi
        run worker();
        run owner();
        if
        :: resumes -> run resumer()
        :: else
        fi
        if
        :: cancels -> run canceller()
        :: else
        fi
    }
    timeout;
    assert(continued == 1 && !listed && holders == 1 - resumes)
}
