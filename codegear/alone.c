/* Creating, running and destroying a *lone* Context: one that runs on its caller's thread, with no
 * runtime. */
#include "codegear/alone.h"

#include "base/error.h"
#include "base/options.h"
#include "codegear/dispatch.h"
#include "context/stack.h"
#include "context/token.h"

#include <stdio.h>
#include <stdlib.h>

typedef enum {
    ALONE_READY,
    ALONE_RUNNING,
    ALONE_SUSPENDED,
    ALONE_ENDED
} lone_state;

/* The slots follow the frame. */
typedef struct {
    gears_context context;
    lone_state state;
    const char *refused_call;
    char padding[16]; /* puts `spares` where a task has its worker */
    spare_continuations *spares;
    alignas(FRAME_ALIGNMENT) char frame[];
} lone_context;

_Static_assert(offsetof(lone_context, spares) == SPARES_OFFSET, "spares_of relies on this");

static lone_context *lone_of(gears_context *context) {
    return CONTAINER_OF(context, lone_context, context);
}

static int explain_refusal(const char *call) {
    return REFUSE(GEARS_ERROR_INVALID, "%s needs a task, and this Context runs alone", call);
}

int gears_refuse_alone(gears_context *context, const char *call) {
    lone_of(context)->refused_call = call;
    return explain_refusal(call);
}

static int check_options(const gears_context_options *options, frame_source *source) {
    int status = table_enter(gears_table_or_default(options->table), options->code);
    if (status != GEARS_OK) {
        return status;
    }
    if (options->slot_count > GEARS_MAX_SLOTS) {
        return REFUSE(GEARS_ERROR_LIMIT, "a Context has at most %d slots", GEARS_MAX_SLOTS);
    }
    if (options->slot_count > 0 && !options->slots) {
        return refuse_null("the list of slots");
    }
    return frame_source_make(options->code, options->arguments, options->argument_size, source);
}

int gears_context_create_sized(const gears_context_options *options, size_t size,
                               gears_context **context) {
    if (CLEAR_HANDLE(context) != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    gears_context_options given;
    frame_source source;
    int status = gears_options_copy(&given, sizeof given, options, size);
    if (status == GEARS_OK) {
        status = check_options(&given, &source);
    }
    if (status != GEARS_OK) {
        return status;
    }
    size_t frame_room = round_up(source.frame_size, FRAME_ALIGNMENT);
    lone_context *lone = malloc(sizeof *lone + frame_room + given.slot_count * sizeof(void *));
    if (!lone) {
        return no_memory_for("a Context");
    }
    *lone = (lone_context){.context = {.frame = lone->frame,
                                       .table = gears_table_or_default(given.table),
                                       .slots = (void *)(lone->frame + frame_room),
                                       .frame_size = (uint32_t)source.frame_size,
                                       .slot_count = (uint16_t)given.slot_count}};
    context_set_next(&lone->context, code_id(given.code));
    frame_fill(lone->frame, &source);
    for (size_t index = 0; index < given.slot_count; index++) {
        lone->context.slots[index] = given.slots[index];
    }
    status = gears_meta_watch_alone(&lone->context, &given);
    if (status != GEARS_OK) {
        gears_context_destroy(&lone->context);
        return status;
    }
    *context = &lone->context;
    return GEARS_OK;
}

/* Returns STEP_SUSPEND, STEP_EXIT, or what a failing segment returned. */
static int run_chain(lone_context *lone) {
    bool is_watched = note_of(&lone->context) != NULL;
    for (;;) {
        int step = UNLIKELY(is_watched) ? gears_meta_step_alone(&lone->context)
                                        : context_step(&lone->context);
        if (lone->refused_call && (step == STEP_JOIN || step == STEP_EXIT)) {
            return explain_refusal(lone->refused_call);
        }
        if (step != STEP_CONTINUE && step != STEP_JOIN) {
            return step;
        }
    }
}

/* A cleanup may make calls that overwrite the error text, so it is set again after them. */
static int end_in_failure(gears_context *context, int status) {
    char text[ERROR_TEXT_SIZE];
    snprintf(text, sizeof text, "%s", gears_last_error());
    gears_context_end(context);
    return REFUSE(status, "%s", text);
}

static bool may_go_on(gears_context *context) {
    gears_token *token = context_token(context);
    if (token && !token_is_resumed(token)) {
        return false;
    }
    if (token) {
        gears_token_collect(context);
    }
    return true;
}

int gears_context_run(gears_context *context) {
    if (!context || context->is_task) {
        return REFUSE(GEARS_ERROR_INVALID, "only a Context from gears_context_create can be run");
    }
    lone_context *lone = lone_of(context);
    if (lone->state == ALONE_RUNNING || lone->state == ALONE_ENDED) {
        return REFUSE(GEARS_ERROR_INVALID, "the Context is running or has ended");
    }
    if (lone->state == ALONE_SUSPENDED && !may_go_on(context)) {
        return GEARS_SUSPENDED;
    }
    lone->state = ALONE_RUNNING;
    int step = run_chain(lone);
    if (step == STEP_SUSPEND) {
        lone->state = ALONE_SUSPENDED;
        return GEARS_SUSPENDED;
    }
    lone->state = ALONE_ENDED;
    if (step != STEP_EXIT) {
        return end_in_failure(context, gears_explain_failure(gears_current_code(context), step));
    }
    gears_context_end(context);
    return GEARS_OK;
}

void gears_context_destroy(gears_context *context) {
    if (context && !context->is_task) {
        gears_context_end(context);
        free(lone_of(context));
    }
}

static int run_to_end(gears_context *context) {
    int status = gears_context_run(context);
    while (status == GEARS_SUSPENDED && may_go_on(context)) {
        status = gears_context_run(context);
    }
    if (status != GEARS_SUSPENDED) {
        return status;
    }
    gears_error_format(GEARS_ERROR_INVALID, "segment '%s' waits for a token under gears_run",
                       code_name(gears_current_code(context)));
    return end_in_failure(context, GEARS_ERROR_INVALID);
}

int gears_run(gears_code *code, const void *frame) {
    gears_context *context = NULL;
    int status =
        gears_context_create(&(gears_context_options){.code = code, .arguments = frame}, &context);
    if (status == GEARS_OK) {
        status = run_to_end(context);
    }
    gears_context_destroy(context);
    return status;
}

int gears_context_stand_in(const gears_context *original, gears_function *use, void *argument) {
    lone_context lone = {.context = {.table = original->table,
                                     .slots = original->slots,
                                     .next = original->next,
                                     .library_next = original->library_next,
                                     .slot_count = original->slot_count,
                                     .budget = 1},
                         .state = ALONE_RUNNING};
    int result = use(&lone.context, argument);
    if (lone.refused_call) {
        result = explain_refusal(lone.refused_call);
    }
    if (result < 0) {
        return end_in_failure(&lone.context, result);
    }
    gears_context_end(&lone.context);
    return result;
}
