#include "double/shim.h"

#include "heat/heat.cu"

REGISTER_KERNEL(heat_step)
REGISTER_KERNEL(heat_solve)
REGISTER_KERNEL(heat_survey)
