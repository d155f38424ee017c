/* The suspend/resume token.
 *
 *     OPEN --park--> PARKED --resume--> RESUMED     (the resumer wakes the Context)
 *     OPEN --resume--> RESUMED                      (park then fails, and the owner runs on)
 *     OPEN or PARKED --revoke--> REVOKED            (a later resume returns an error)
 *
 * Each arrow is one compare-and-exchange, so exactly one thread comes to own the Context. The
 * owner parks only after its segment has returned. tests/models/token.pml checks this. */
#ifndef GEARS_CONTEXT_TOKEN_H
#define GEARS_CONTEXT_TOKEN_H

#include "base/list.h"
#include "context/context.h"
#include "queue/timers.h"

typedef enum {
    TOKEN_OPEN,
    TOKEN_PARKED,
    TOKEN_RESUMED,
    TOKEN_REVOKED
} token_state;

/* What revokes a parked token besides a cancellation, so that its task goes on. */
typedef enum {
    SOURCE_NONE,
    SOURCE_SLEEP,      /* its timer */
    SOURCE_AWAIT,      /* its timer, unless the await's child comes first */
    SOURCE_DESCRIPTOR, /* its timer, or the descriptor_wait that lies in `result` */
} token_source;

/* A wait that a cancellation can end: see task/cancel/waits.h. */
typedef struct {
    list_link link;
    list_link group_link; /* its `next` is NULL while the wait has no group */
} wait_entry;

/* It is apart from its Context, and held by both sides, so that it may outlive the runtime. */
struct gears_token {
    _Atomic token_state state;
    atomic_uchar holders;
    bool is_internal; /* the runtime itself is sure to resume it */
    bool is_watched;  /* so the resumer sets `cause`, which is published as the result is */
    uint8_t source;   /* a token_source; the wait lock guards it, and the timer */
    union {
        timer_entry timer; /* while it has a source */
        path_point cause;
    };
    gears_context *context;
    int (*wake)(gears_token *token); /* set before parking; the resumer calls it */
    wait_entry wait;                 /* for whoever parks it */
    void *destination;
    size_t size;
    char result[];
};

/* The release publishes the Context, or the result, to the acquire of the next change. */
static inline bool token_change(gears_token *token, token_state from, token_state to) {
    return atomic_compare_exchange_strong_explicit(&token->state, &from, to, memory_order_acq_rel,
                                                   memory_order_acquire);
}

static inline bool token_is_resumed(gears_token *token) {
    return atomic_load_explicit(&token->state, memory_order_acquire) == TOKEN_RESUMED;
}

static inline gears_token *context_token(const gears_context *context) {
    return context->extras ? context->extras->token : NULL;
}

/* Makes a token that only its Context holds, so it is never resumed. `result` has `room` bytes. */
int gears_token_create_private(gears_context *context, size_t room, gears_token **token);

/* For the Context's owner. These end its hold on its token; the first also delivers the result,
 * if there is one. */
void gears_token_collect(gears_context *context);
void gears_token_abandon(gears_context *context);

#endif
