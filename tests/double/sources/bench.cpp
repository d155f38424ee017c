#include "double/shim.h"

#include "gpu/host/tiles.cu"
#include "gpu/kernels.cu"
#include "gpu/stencil.cu"

REGISTER_KERNEL(count)
REGISTER_KERNEL(fill_with_ones)
REGISTER_KERNEL(count_equal)
REGISTER_KERNEL(multiply_add)
REGISTER_KERNEL(step_tile)
