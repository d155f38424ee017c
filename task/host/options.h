/* Turning a user's options, and the environment, into the settings of a runtime. */
#ifndef GEARS_TASK_HOST_OPTIONS_H
#define GEARS_TASK_HOST_OPTIONS_H

#include "task/runtime.h"

/* Checks the options, and sets the members of a cleared runtime that follow from them. */
int gears_options_apply(gears_runtime *runtime, const gears_runtime_options *options);

/* Once it is known whether the run is serial: sets the limits that depend on the workers. */
void gears_options_set_limits(gears_runtime *runtime, const gears_runtime_options *options);

#endif
