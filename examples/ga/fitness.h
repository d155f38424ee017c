/* The tasks that score a population. Each writes slot 0, an int64_t for each individual, from the
 * genes in slot 1. The built-in score is the sum of gene[i] ^ (G - 1 - i), where 0 ^ 0 is 1. */
#ifndef EXAMPLES_GA_FITNESS_H
#define EXAMPLES_GA_FITNESS_H

#include <gears/gears.h>

extern const char ga_fitness_ptx[]; /* empty in a build with no nvcc */

/* For up to MAX_GENES int32_t genes below GENE_VALUES. On a GPU they start at a multiple of 16
 * bytes, as a whole gear does. */
gears_code *power_sum_code(size_t genes_each);

/* For any int64_t genes. It also writes slot 2: each individual's int32_t overflow, as in genes.h.
 */
extern gears_code exact_sum_code;

/* The user's kernel, for int32_t genes and the GPU alone. Call it once. */
gears_code *module_code(const char *file, const char *kernel);

#endif
