/* What placement by cost needs of place.c. */
#ifndef GEARS_CUDA_API_PLACE_H
#define GEARS_CUDA_API_PLACE_H

#include "task/place/planner.h"

/* For the thread that has a ready task with a GPU implementation, once the engine has started. */
void gears_task_find_needs(task_record *task, task_needs *needs);

#endif
