#include "double/shim.h"

#include "cuda/contributions.cu"

REGISTER_KERNEL(contribute_int32_t)
REGISTER_KERNEL(contribute_uint32_t)
REGISTER_KERNEL(contribute_int64_t)
REGISTER_KERNEL(contribute_uint64_t)
REGISTER_KERNEL(contribute_float)
REGISTER_KERNEL(contribute_double)
REGISTER_KERNEL(count_threads)
REGISTER_KERNEL(count_three_ways)
REGISTER_KERNEL(count_if_asked)
REGISTER_KERNEL(read_three)
REGISTER_KERNEL(contribute_to_last)
REGISTER_KERNEL(concatenate)
