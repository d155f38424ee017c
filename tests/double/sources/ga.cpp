#include "double/shim.h"

#include "ga/fitness.cu"
#include "ga/zigzag.cu"

REGISTER_KERNEL(power_sum_of_few)
REGISTER_KERNEL(power_sum_of_many)
REGISTER_KERNEL(exact_sum)
REGISTER_KERNEL(zigzag)

/* Without Random123 there is no gears-ga to launch these. */
#if __has_include(<Random123/philox.h>)
#include "ga/population.cu"

REGISTER_KERNEL(sow_genes)
REGISTER_KERNEL(breed_genes)
REGISTER_KERNEL(find_best_genes)
#endif
