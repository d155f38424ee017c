/* A made-up suite whose tests overlap as real ones do. */
#ifndef BENCH_PRIORITIZE_GENERATE_H
#define BENCH_PRIORITIZE_GENERATE_H

#include <stddef.h>
#include <stdint.h>

enum {
    FUNCTION_STATEMENTS = 20
};

/* Returns a row of bytes, 0 or 1, for each test. `statements` is a multiple of FUNCTION_STATEMENTS,
 * and some test covers each. */
uint8_t *generate_suite(size_t tests, size_t statements, uint64_t seed);

#endif
