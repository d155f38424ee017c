#include "double/shim.h"

#include "gpu/cg/by_hand.cu"

REGISTER_KERNEL(turn_by_hand)
REGISTER_KERNEL(multiply_by_hand)
REGISTER_KERNEL(advance_by_hand)
REGISTER_KERNEL(add_pq_by_hand)
REGISTER_KERNEL(add_rr_by_hand)
