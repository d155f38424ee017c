/* Scoring the individuals of a file. */
#ifndef EXAMPLES_GA_SCORE_H
#define EXAMPLES_GA_SCORE_H

#include "ga/table.h"

#include <gears/gears.h>

/* Each returns a score for each individual, which lasts as long as the runtime. If one cannot be
 * had, it exits with the line and the cause. */
const int64_t *score_exactly(gears_scope *scope, const gene_table *table, gears_processor on);
const int64_t *score_by_module(gears_scope *scope, const gene_table *table, gears_code *module);

#endif
