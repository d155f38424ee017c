/* What the command line asks for. */
#ifndef EXAMPLES_PRIORITIZE_REQUEST_H
#define EXAMPLES_PRIORITIZE_REQUEST_H

#include "prioritize/input/input.h"
#include "prioritize/search/evolve.h"

/* What is not given is NULL or 0, unless it has a default. */
typedef struct {
    program_settings common;
    times_request times;
    const char *faults;
    const char *format;
    const char *faults_format;
    const char *method; /* in lower case */
    const char *order;
    const char *svg;
    const char *ctest;
    const char *build;
    uint64_t pick;
    evolution_settings search;
} request;

/* It exits after --help, --version or a mistake. */
request read_request(int argc, char **argv);

#endif
