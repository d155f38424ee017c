/* What gears-twice is asked to do: its options, checked, with the defaults filled in. */
#ifndef EXAMPLES_TWICE_JOB_H
#define EXAMPLES_TWICE_JOB_H

#include "common/program.h"

#include <stdio.h>

typedef struct {
    program_settings settings;
    uint64_t length;
    uint64_t tasks;
    uint64_t rounds;
    const char *input_path;
    FILE *input;  /* or NULL */
    FILE *output; /* or NULL */
    gears_processor on;
} twice_job;

/* Both exit with a message if the job cannot be done. */
twice_job twice_job_read(int argc, char **argv);
void twice_job_place(twice_job *job, gears_runtime *runtime);

#endif
