/* A serial run: one worker runs one segment at a time, in an order that inspect/ chooses.
 *
 * For that order to repeat, nothing else may move meanwhile. So the worker has the *turn* only
 * while an outside thread waits in the lobby, and the wait ends only when the turn is back. Work on
 * a GPU is part of the step that started it. A timeout counts steps, not time, for as long as
 * there are any to take. */
#ifndef GEARS_TASK_RUN_SERIAL_H
#define GEARS_TASK_RUN_SERIAL_H

#include "task/wait/waiter.h"

/* The thread of the one worker. */
void *gears_serial_work(void *argument);

/* The steps that a wait lasts for. */
uint64_t gears_serial_steps(int64_t timeout_ms);

/* In the lobby: lets the worker run until the waiter's condition holds, its steps are used up, or
 * the runtime is at rest. */
void gears_serial_yield(thread_waiter *waiter);

#endif
