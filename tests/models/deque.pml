/* The gate of queue/deque.h, on a machine that buffers stores.
 *
 * The owner pops three items, and may close the deque before each pop. Two thieves each try twice
 * to steal one. No item may be taken twice.
 *
 * Wrong: with WITHOUT_BARRIER, POPS_OLDEST_UNFENCED, GATE_BEFORE_TOP or OPENS_ANY_KNOCK. */

#define ITEMS 3
#define OPEN 0
#define CLOSED 1
#define KNOCKED 2
#define CYCLE 4

byte top, gate;
byte bottom = ITEMS;     /* as the thieves see it */
byte own_bottom = ITEMS; /* as the owner does: the latest store may still be in its buffer */
bit is_taken[ITEMS];

inline take(item) {
    assert(!is_taken[item]);
    is_taken[item] = 1
}

inline fence() {
    bottom = own_bottom
}

inline open(knocked) {
    atomic {
        if
#ifdef OPENS_ANY_KNOCK
        :: gate % CYCLE == KNOCKED -> gate = gate - KNOCKED + CYCLE
#else
        :: gate == knocked -> gate = knocked - KNOCKED + CYCLE
#endif
        :: else
        fi
    }
}

active proctype memory() {
end:
    do
    :: atomic { bottom != own_bottom -> fence() }
    od
}

inline pop_fenced() {
    fence();
    seen_top = top;
    atomic {
        if
        :: seen_top < own_bottom -> take(own_bottom)
        :: seen_top == own_bottom && top == seen_top -> top++; take(own_bottom); own_bottom++
        :: else -> own_bottom++
        fi
    }
}

active proctype owner() {
    byte seen_top, seen_gate;
    do
    :: atomic { gate % CYCLE == OPEN && gate < 2 * CYCLE -> fence(); gate++ }
    :: seen_top = top;
        if
        :: own_bottom <= seen_top -> break
        :: else
        fi;
        own_bottom--;
        seen_gate = gate;
        if
#ifdef POPS_OLDEST_UNFENCED
        :: seen_gate % CYCLE == CLOSED -> take(own_bottom)
#else
        :: seen_gate % CYCLE == CLOSED && seen_top < own_bottom -> take(own_bottom)
#endif
        :: seen_gate % CYCLE == KNOCKED -> fence(); open(seen_gate); pop_fenced()
        :: else -> pop_fenced()
        fi
    od
}

active [2] proctype thief() {
    byte tries, knocked, seen_top;
    bit is_open;
    for (tries : 1 .. 2) {
        if
        :: atomic { gate % CYCLE == CLOSED -> gate++; knocked = gate }
#ifndef WITHOUT_BARRIER
            fence();
#endif
            open(knocked)
        :: skip
        fi;
#ifdef GATE_BEFORE_TOP
        is_open = (gate % CYCLE == OPEN);
        seen_top = top;
#else
        seen_top = top;
        is_open = (gate % CYCLE == OPEN);
#endif
        if
        :: is_open && seen_top < bottom ->
            atomic {
                if
                :: top == seen_top -> top++; take(seen_top)
                :: else
                fi
            }
        :: else
        fi;
        atomic { knocked = 0; seen_top = 0; is_open = 0 } /* fewer states */
    }
}
