/* A shared object with its own copy of the library, for the test of unloading. */
#include <gears/gears.h>

int plugin_run(void);

static int total;

GEARS_CODE(add_one, gears_no_frame, frame) {
    __atomic_fetch_add(&total, 1, __ATOMIC_RELAXED);
    return gears_exit(ctx);
}

/* Returns how many tasks ran. */
int plugin_run(void) {
    gears_runtime *runtime = NULL;
    gears_runtime_create(&(gears_runtime_options){.workers = 2}, &runtime);
    for (int index = 0; index < 100; index++) {
        gears_submit(gears_runtime_scope(runtime),
                     &(gears_task){.code = &add_one, .flags = index % 50 ? 0 : GEARS_BLOCKING});
    }
    gears_wait(gears_runtime_scope(runtime), GEARS_FOREVER);
    gears_runtime_destroy(runtime);
    return total;
}
