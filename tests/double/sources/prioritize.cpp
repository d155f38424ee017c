#include "double/shim.h"

#include "prioritize/search/breed.cu"

REGISTER_KERNEL(breed)
