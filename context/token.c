/* Creating and resuming tokens, and delivering their results. token.h has the states. */
#include "context/token.h"

#include "base/error.h"

#include <stdlib.h>

/* The release puts this side's use before the free, whose acquire it pairs with. */
static void let_go(gears_token *token) {
    if (atomic_fetch_sub_explicit(&token->holders, 1, memory_order_acq_rel) == 1) {
        free(token);
    }
}

int gears_token_create(gears_context *ctx, void *result, size_t size, gears_token **token) {
    if (context_token(ctx)) {
        return REFUSE(GEARS_ERROR_INVALID, "the Context has a token that it has not waited for");
    }
    if (CLEAR_HANDLE(token) != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    if (size > GEARS_MAX_FRAME || (size > 0 && !result)) {
        return REFUSE(GEARS_ERROR_INVALID, "a token's result of %zu bytes has no place", size);
    }
    context_extras *extras = gears_context_extras(ctx);
    gears_token *made = extras ? calloc(1, sizeof *made + size) : NULL;
    if (!made) {
        return no_memory_for("a token");
    }
    atomic_init(&made->state, TOKEN_OPEN);
    atomic_init(&made->holders, 2);
    made->is_watched = extras->note != NULL;
    made->context = ctx;
    made->destination = result;
    made->size = size;
    extras->token = made;
    *token = made;
    return GEARS_OK;
}

int gears_token_create_private(gears_context *context, size_t room, gears_token **token) {
    int status = gears_token_create(context, context, room, token);
    if (status == GEARS_OK) {
        atomic_init(&(*token)->holders, 1);
        (*token)->size = 0;
    }
    return status;
}

int gears_resume(gears_token *token, const void *result) {
    if (!token) {
        return refuse_null("the token");
    }
    if (result) {
        memcpy(token->result, result, token->size);
    }
    if (token->is_watched) {
        token->cause = gears_meta_now();
    }
    int status = GEARS_OK;
    if (!token_change(token, TOKEN_OPEN, TOKEN_RESUMED)) {
        status =
            token_change(token, TOKEN_PARKED, TOKEN_RESUMED)
                ? token->wake(token)
                : REFUSE(GEARS_ERROR_CANCELLED, "the token's Context was cancelled or has ended");
    }
    let_go(token);
    return status;
}

void gears_token_collect(gears_context *context) {
    gears_token *token = context->extras->token;
    if (token->size > 0 && token_is_resumed(token)) {
        memcpy(token->destination, token->result, token->size);
    }
    if (token->is_watched && token_is_resumed(token)) {
        gears_meta_resumed(note_of(context), token->cause);
    }
    gears_token_abandon(context);
}

void gears_token_abandon(gears_context *context) {
    gears_token *token = context->extras->token;
    context->extras->token = NULL;
    token_change(token, TOKEN_OPEN, TOKEN_REVOKED);
    let_go(token);
}
