/* The report of what waits for what, which explains a stall (a deadlock) or a timeout. */
#ifndef GEARS_TASK_WAIT_REPORT_H
#define GEARS_TASK_WAIT_REPORT_H

#include "task/wait/stuck.h"

/* With the wait lock held, after a wait for the subject has returned the error `status`: sets the
 * error text to a report on the subject, and returns the status for the user. */
int gears_report_wait(gears_runtime *runtime, stuck_subject subject, int status,
                      int64_t timeout_ms);

#endif
