#include "double/shim.h"

#include "cuda/threads.cu"

REGISTER_KERNEL(reverse)
REGISTER_KERNEL(reverse_without_barrier)
REGISTER_KERNEL(peek_at_shared)
REGISTER_KERNEL(use_warps)
REGISTER_KERNEL(use_atomics)
REGISTER_KERNEL(take_struct)
REGISTER_KERNEL(part_at_barriers)
REGISTER_KERNEL(wait_for_each_other)
