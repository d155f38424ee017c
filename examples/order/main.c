#include <gears/gears.h>

#include <stdio.h>
#include <stdlib.h>

/* A task finds the gears that it declared in its slots, in the order of the declaration. */
static int *int_in(gears_context *ctx, size_t slot) {
    return gears_slot(ctx, slot)->user.pointer;
}

GEARS_CODE(set, int, value) {
    *int_in(ctx, 0) = *value;
    return gears_exit(ctx);
}

GEARS_CODE(add, gears_no_frame, frame) {
    *int_in(ctx, 1) += *int_in(ctx, 0);
    return gears_exit(ctx);
}

GEARS_CODE(print, gears_no_frame, frame) {
    printf("%d\n", *int_in(ctx, 0));
    return gears_exit(ctx);
}

static void check(int status) {
    if (status != GEARS_OK) {
        fprintf(stderr, "%s\n", gears_last_error());
        exit(1);
    }
}

int main(void) {
    gears_runtime *runtime = NULL;
    check(gears_runtime_create(NULL, &runtime));
    gears_scope *scope = gears_runtime_scope(runtime);

    gears_gear *term = NULL;
    gears_gear *sum = NULL;
    check(gears_create(scope, GEARS_VALUE(int, NULL), &term));
    check(gears_create(scope, GEARS_VALUE(int, NULL), &sum));

    const gears_task tasks[] = {
        {.code = &set, .arguments = &(int){100}, GEARS_USES(gears_write(sum))},
        {.code = &set, .arguments = &(int){20}, GEARS_USES(gears_write(term))},
        {.code = &add, GEARS_USES(gears_read(term), gears_update(sum))},
        {.code = &set, .arguments = &(int){3}, GEARS_USES(gears_write(term))},
        {.code = &add, GEARS_USES(gears_read(term), gears_update(sum))},
        {.code = &print, GEARS_USES(gears_read(sum))},
    };
    for (size_t index = 0; index < sizeof tasks / sizeof tasks[0]; index++) {
        check(gears_submit(scope, &tasks[index]));
    }

    check(gears_wait(scope, GEARS_FOREVER));
    check(gears_runtime_destroy(runtime)); /* and its gears */
    return 0;
}
