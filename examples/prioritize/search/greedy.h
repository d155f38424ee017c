/* Additional greedy: next comes the test that adds the most, and on a tie the earliest. */
#ifndef EXAMPLES_PRIORITIZE_SEARCH_GREEDY_H
#define EXAMPLES_PRIORITIZE_SEARCH_GREEDY_H

#include "prioritize/search/fitness.h"

typedef struct {
    const uint64_t *ticks; /* to divide each gain by the test's time; or NULL */
    const bool *preferred; /* by test: those to use up before any other; or NULL */
    /* Whenever no test adds anything, forget the coverage and go on, up to a bound on the work. It
     * goes with neither of the above. The tests that are left come by how much they cover. */
    bool goes_on;
} greedy_rule;

/* Keeps the first `kept` tests of `order`, and writes all the others after them. */
void greedy_complete(const matrix *table, greedy_rule rule, uint32_t *order, size_t kept);

#endif
