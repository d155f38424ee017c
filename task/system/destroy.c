/* gears_destroy: a system task that writes the gear, and so waits for every earlier access. When
 * the task completes, run/run.c retires the root in its frame, or ends a view's partition. */
#include "base/error.h"
#include "task/data/domain.h"
#include "task/device.h"
#include "task/proxy.h"
#include "task/run/run.h"
#include "task/submit/submit.h"

static gears_code destroy_code = {LIBRARY_SEGMENT(destroy_code), .name = "destroy",
                                  .run = gears_do_nothing, .frame_size = sizeof(gear_root *)};

static gears_code destroy_view_code = {LIBRARY_SEGMENT(destroy_view_code), .name = "destroy",
                                       .run = gears_do_nothing, .frame_size = sizeof(list_link)};

static int destroy_view(gears_scope *scope, gears_gear *view) {
    gears_task task = {.code = &destroy_view_code,
                       GEARS_USES(gears_use(view, GEARS_WRITE | GEARS_ORDER_ONLY))};
    return submit_system(scope, &task, TASK_ENDS_PARTITIONS | TASK_LEAVES_POISON, NULL);
}

int gears_destroy(gears_scope *scope, gears_gear *gear) {
    if (PROXY_HAS(scope, destroy)) {
        return proxy_ops_of(scope)->destroy(scope, gear);
    }
    int status = gears_scope_check(scope, __func__);
    if (status != GEARS_OK) {
        return status;
    }
    if (!gear || (gear->whole && !gear_is_view(gear)) || gear_is_promise(gear) ||
        gear->domain != gears_domain_of(scope)) {
        return REFUSE(GEARS_ERROR_INVALID, "a gear is destroyed whole, and where it was made");
    }
    if (gear->whole) {
        return destroy_view(scope, gear);
    }
    /* The task also reads a borrowed gear, which brings its last contents back from the GPU. */
    gears_access access = gears_use(gear, gear->root->is_borrowed ? GEARS_UPDATE : GEARS_WRITE);
    gears_task task = {
        .code = &destroy_code, .arguments = &gear->root, .accesses = &access, .access_count = 1};
    if (gear->root->is_borrowed_on_device) {
        task.code = gears_device_give_back_code();
        return submit_system(scope, &task, TASK_DESTROYS | TASK_SKIPS_FETCH, NULL);
    }
    return submit_system(scope, &task, TASK_DESTROYS, NULL);
}
