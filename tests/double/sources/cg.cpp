#include "double/shim.h"

#include "cg/cg.cu"

REGISTER_KERNEL(cg_turn)
REGISTER_KERNEL(cg_multiply)
REGISTER_KERNEL(cg_advance)
