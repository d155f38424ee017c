/* A *lone* Context: one that runs on its caller's thread, with no runtime. */
#ifndef GEARS_CODEGEAR_ALONE_H
#define GEARS_CODEGEAR_ALONE_H

#include <gears/context.h>

/* Refuses a call that needs a task. The Context also fails at its next join or at its exit, since
 * segments need not check a spawn. */
int gears_refuse_alone(gears_context *context, const char *call);

/* Calls `use` with a Context that has the slots of `original` and nothing else of it, and that
 * cannot go on to a segment. Returns its result, or the refusal of a call that it did not check. */
int gears_context_stand_in(const gears_context *original, gears_function *use, void *argument);

#endif
