#ifndef TESTS_CUDA_CHEVRONS_H
#define TESTS_CUDA_CHEVRONS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Appends a digit to a number on the device, with a <<<>>> call. It returns a cudaError_t. */
int append_with_chevrons(int64_t *number, int64_t digit, void *stream);

#ifdef __cplusplus
}
#endif

#endif
