/* Linked with --wrap into the README's program, so that the library refuses its submissions. */
#include <gears/gears.h>

int real_submit(gears_scope *scope, const gears_task *task,
                size_t size) __asm__("__real_gears_submit_sized");
int wrapped_submit(gears_scope *scope, const gears_task *task,
                   size_t size) __asm__("__wrap_gears_submit_sized");

int wrapped_submit(gears_scope *scope, const gears_task *task, size_t size) {
    gears_task spoiled = *task;
    spoiled.code = NULL;
    return real_submit(scope, &spoiled, size);
}
