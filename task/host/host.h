/* What a host program makes and ends: runtimes, and their outer scopes. This folder is the top of
 * task/: it starts and stops the parts that the other folders implement. */
#ifndef GEARS_TASK_HOST_HOST_H
#define GEARS_TASK_HOST_HOST_H

#include "task/runtime.h"

/* ---- options.c */

/* Checks the options, and sets the members of a cleared runtime that follow from them. */
int gears_options_apply(gears_runtime *runtime, const gears_runtime_options *options);

/* Once it is known whether the run is serial: sets the limits that depend on the workers. */
void gears_options_set_limits(gears_runtime *runtime, const gears_runtime_options *options);

/* ---- scopes.c */

/* With the wait lock held: marks the scope as cancelled, and ends its tasks' waits for tokens and
 * promises. */
void gears_scope_cancel(outer_scope *outer);

/* Frees every outer scope of a runtime that has stopped. */
void gears_scopes_free(gears_runtime *runtime);

/* ---- runtime.c */

/* As gears_runtime_create, for options of this library's own size. Unless `reads_environment` is
 * set, no environment variable turns a tool on. */
int gears_runtime_make(const gears_runtime_options *options, bool reads_environment,
                       gears_runtime **runtime);

#endif
