#include "double/shim.h"

#include "twice/twice.cu"

REGISTER_KERNEL(twice)
