#include "double/shim.h"

#include "nbody/nbody.cu"

REGISTER_KERNEL(interact)
REGISTER_KERNEL(add_totals)
