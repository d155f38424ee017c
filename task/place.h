/* Placing a task on a GPU, or on whichever processor has its data. */
#ifndef GEARS_TASK_PLACE_H
#define GEARS_TASK_PLACE_H

#include "task/admit.h"

/* Completes the recipe of a task that is for GEARS_CUDA or GEARS_EITHER. */
int gears_recipe_place(gears_runtime *runtime, const gears_task *task, task_recipe *recipe);

#endif
