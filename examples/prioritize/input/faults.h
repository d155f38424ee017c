/* The faults that each test reveals, in any format of coverage. */
#ifndef EXAMPLES_PRIORITIZE_INPUT_FAULTS_H
#define EXAMPLES_PRIORITIZE_INPUT_FAULTS_H

#include "prioritize/input/formats.h"
#include "prioritize/matrix.h"

/* The result has a row for each test of `suite`. A file with names may leave out the tests that
 * reveal nothing. It exits with a message on bad input. */
matrix read_faults(coverage *suite, char *path, format_choice choice);

#endif
