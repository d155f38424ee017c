/* The transitions between segments that are not inline, and the explaining of a segment's failure.
 * See dispatch.h. */
#include "codegear/dispatch.h"

#include "base/error.h"

int gears_context_aim_slowly(gears_context *context, gears_code *next, int step) {
    int status = table_enter(context->table, next);
    if (status != GEARS_OK) {
        return status;
    }
    if (next->frame_size > context->frame_size) {
        return REFUSE(GEARS_ERROR_INVALID, "'%s' needs a frame of %zu bytes, and this one has %u",
                      code_name(next), next->frame_size, context->frame_size);
    }
    context_set_next(context, code_id(next));
    return step;
}

int gears_hop(gears_context *ctx, gears_code *next) {
    segment_id id = next ? code_id(next) : 0;
    const gears_code *entry = table_entry(ctx->table, id);
    if (UNLIKELY(id == 0 || !entry || next->frame_size > ctx->frame_size)) {
        return gears_context_aim_slowly(ctx, next, STEP_CONTINUE);
    }
    context_set_next(ctx, id);
    if (UNLIKELY(--ctx->budget == 0)) {
        return STEP_CONTINUE;
    }
    return entry->run(ctx, ctx->frame);
}

int gears_suspend(gears_context *ctx, gears_code *next) {
    return context_aim(ctx, next, STEP_SUSPEND);
}

int gears_fail(gears_context *ctx, const char *format, ...) {
    (void)ctx;
    va_list arguments;
    va_start(arguments, format);
    gears_error_format_list(GEARS_ERROR_FAILED, format, arguments);
    va_end(arguments);
    return GEARS_ERROR_FAILED;
}

int gears_fail_with(gears_context *ctx, gears_attachment *attachment, const char *message) {
    if (!attachment || !attachment->release) {
        return refuse_null("the attachment or its `release`");
    }
    gears_attachment *unused = attachment;
    context_extras *extras = gears_context_extras(ctx);
    if (extras) {
        unused = extras->attachment;
        extras->attachment = attachment;
    }
    /* The message is copied first, since it may lie in an attachment. */
    gears_error_format(GEARS_ERROR_FAILED, "%s", message ? message : "");
    attachment_release(unused);
    return GEARS_ERROR_FAILED;
}

/* From a wait, a timeout and a stall mean that work is still pending, so a task's failure must not
 * look like either. */
bool gears_can_report(int status) {
    return status != GEARS_ERROR_TIMEOUT && status != GEARS_ERROR_STALLED &&
           status >= GEARS_ERROR_DEVICE;
}

int gears_explain_failure(const gears_code *segment, int result) {
    if (result >= 0) {
        return REFUSE(GEARS_ERROR_INVALID, "segment '%s' returned %d and did not name what is next",
                      code_name(segment), result);
    }
    int status = gears_can_report(result) ? result : GEARS_ERROR_FAILED;
    return REFUSE(status, "segment '%s' failed: %s", code_name(segment),
                  gears_error_text_for(result));
}
