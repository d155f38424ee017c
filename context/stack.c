/* The blocks of continuations, where no spare serves. See stack.h. */
#include "context/stack.h"

#include <stdlib.h>

static void set_own_spares(gears_context *lone, spare_continuations *spares) {
    memcpy((char *)lone + SPARES_OFFSET, &spares, sizeof(void *));
}

continuation *gears_continuation_take(gears_context *context, size_t frame_size) {
    if (!context->is_task && !spares_of(context)) {
        set_own_spares(context, calloc(1, sizeof(spare_continuations)));
        if (!spares_of(context)) {
            return NULL;
        }
    }
    spare_list *spares = spares_for(context, frame_size);
    return spares && spares->first ? take_spare(spares, frame_size)
                                   : malloc(continuation_size(frame_size));
}

void gears_continuation_free(continuation *block) {
    free(block);
}

void gears_spares_clear(spare_continuations *spares) {
    for (size_t index = 0; index < SPARE_SIZES; index++) {
        while (spares->by_size[index].first) {
            free(take_spare(&spares->by_size[index], 0));
        }
    }
}

void gears_stack_end(gears_context *context) {
    while (context->is_in_sub_chain) {
        free(leave_continuation(context));
    }
    if (!context->is_task && spares_of(context)) {
        gears_spares_clear(spares_of(context));
        free(spares_of(context));
        set_own_spares(context, NULL);
    }
}
