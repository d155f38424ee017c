#include "double/shim.h"

#include "cuda/reduce.cu"

REGISTER_KERNEL(reduce_int32_t)
REGISTER_KERNEL(reduce_uint32_t)
REGISTER_KERNEL(reduce_int64_t)
REGISTER_KERNEL(reduce_uint64_t)
REGISTER_KERNEL(reduce_float)
REGISTER_KERNEL(reduce_double)
REGISTER_KERNEL(finish_arg_min)
