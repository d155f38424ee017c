/* A Context that runs with no runtime and no threads. */
#ifndef GEARS_CODEGEAR_ALONE_H
#define GEARS_CODEGEAR_ALONE_H

#include <gears/context.h>

/* Refuses a call that needs a task. The Context also fails at its next join or at its exit, since
 * segments need not check a spawn. */
int gears_refuse_alone(gears_context *context, const char *call);

#endif
