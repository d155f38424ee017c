#include "double/shim.h"

#include "chordal/learn/gain.cu"
#include "chordal/moves.cu"

REGISTER_KERNEL(can_delete)
REGISTER_KERNEL(can_add)
REGISTER_KERNEL(can_move)
REGISTER_KERNEL(score_gains)
