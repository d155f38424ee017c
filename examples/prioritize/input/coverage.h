/* What each test covers, as it is read. Faults are read into one of these too. */
#ifndef EXAMPLES_PRIORITIZE_INPUT_COVERAGE_H
#define EXAMPLES_PRIORITIZE_INPUT_COVERAGE_H

#include "common/key_table.h"
#include "common/lines.h"

enum {
    MAX_TESTS = 250000,
    MAX_STATEMENTS = 1 << 24,
    MAX_NAME_BYTES = 4096,
    MAX_ID_DIGITS = 19,       /* which fit in 64 bits */
    MAX_TIMES = 4 * MAX_TESTS /* a report may hold more tests than the coverage does */
};

#define MAX_CELLS (UINT64_C(1) << 36) /* tests times statements */
#define MAX_COVERAGE_BYTES (UINT64_C(64) << 30)
#define MAX_TIMES_BYTES (UINT64_C(4) << 30)

typedef enum {
    FORMAT_UNKNOWN,
    FORMAT_MATRIX,
    FORMAT_LISTS,
    FORMAT_CSV,
    FORMAT_LCOV,
    FORMAT_JSON
} coverage_format;

/* A word of a bitset of statements, by their numbers. */
typedef struct {
    uint64_t bits;
    size_t word;
} chunk;

typedef struct {
    const char *name;
    double time;
    location at;           /* where it first stands */
    bool may_be_respelled; /* its punctuation may be lost: lcov wrote the name, or it is a file's */
    LIST_OF(chunk) chunks; /* in no order; a test that was read in parts may have a word twice */
} test_record;

/* It starts as zero. A format knows a statement by a key, and statements are numbered as they are
 * first covered. */
typedef struct {
    coverage_format format;
    LIST_OF(test_record) tests;
    key_table statements;
    bool has_names;
    bool has_times;      /* or else each test takes 1 */
    bool has_merged;     /* two tracefiles of one test */
    size_t blank_tests;  /* those that are blank lines or empty files */
    size_t added_tests;  /* the last ones, which only the times have */
    size_t matrix_width; /* the cells of a matrix's first row, or 0 */

    json_t *test_numbers;        /* by name; its keys are where the names are kept */
    json_t *label_numbers;       /* of source files, columns or ids, by name */
    LIST_OF(size_t) last_chunks; /* by word: its place in the last test that had it */
} coverage;

/* `at` is the line that a message blames. Each of these exits on bad input. */

/* Returns the number of a new test. With a NULL name it is called by its position. */
size_t coverage_add_test(coverage *suite, const char *name, location at);

/* The same, but the test may be known already. */
size_t coverage_find_test(coverage *suite, const char *name, location at);

void coverage_rename(coverage *suite, size_t test, const char *name, location at);
void coverage_mark(coverage *suite, size_t test, uint64_t key, location at);

/* A small number that stands for `label`. */
uint64_t coverage_label(coverage *suite, const char *label, location at);

/* Exits if so many statements would pass a limit. */
void coverage_check_size(const coverage *suite, size_t statements, location at);

/* A suite is freed in two steps: what the tests cover, once compacted, and then the rest. */
void coverage_free_bits(coverage *suite);
void coverage_free(coverage *suite);

/* Why a name cannot be written as text into every output, or NULL. */
const char *fault_of_name(const char *name);

#endif
