/* What the tools still report when the process ends with a runtime alive: the results at an exit,
 * and the schedule at an abort or a segmentation fault. */
#ifndef GEARS_INSPECT_ENDING_H
#define GEARS_INSPECT_ENDING_H

#include "inspect/common/inspector.h"

void gears_ending_watch(inspector *tools);

/* Returns whether it was watched, and so has not been written. */
bool gears_ending_forget(inspector *tools);

/* In inspector.c: writes the files and the summary. Tasks may still be running. */
int gears_inspector_write(inspector *tools);

#endif
