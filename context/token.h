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

typedef enum {
    TOKEN_OPEN,
    TOKEN_PARKED,
    TOKEN_RESUMED,
    TOKEN_REVOKED
} token_state;

/* It is apart from its Context, and held by both sides, so that it may outlive the runtime. */
struct gears_token {
    _Atomic token_state state;
    atomic_uchar holders;
    bool is_internal; /* the runtime itself is sure to resume it */
    bool is_watched;  /* so the resumer sets `cause`, which is published as the result is */
    path_point cause;
    gears_context *context;
    int (*wake)(gears_token *token); /* set before parking; the resumer calls it */
    list_link link;                  /* for whoever parks it */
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

/* For the Context's owner. These end its hold on its token; the first also delivers the result,
 * if there is one. */
void gears_token_collect(gears_context *context);
void gears_token_abandon(gears_context *context);

#endif
