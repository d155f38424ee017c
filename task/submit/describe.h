/* Checking a user's task, and turning it into a recipe. */
#ifndef GEARS_TASK_SUBMIT_DESCRIBE_H
#define GEARS_TASK_SUBMIT_DESCRIBE_H

#include "task/submit/admit.h"

/* It leaves the count of claims to the caller. For a task on a GPU, it opens that. */
int gears_task_describe(gears_runtime *runtime, const gears_task *task, unsigned flags,
                        task_desc *desc);

#endif
