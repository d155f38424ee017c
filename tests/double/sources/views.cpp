#include "double/shim.h"

#include "cuda/views.cu"

REGISTER_KERNEL(add_neighbours)
REGISTER_KERNEL(reverse_in_scratch)
