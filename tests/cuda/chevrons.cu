/* The part of chevrons.c that nvcc compiles, for the host too. */
#include "chevrons.h"

static __global__ void append(int64_t *number, int64_t digit) {
    *number = *number * 10 + digit;
}

int append_with_chevrons(int64_t *number, int64_t digit, void *stream) {
    append<<<1, 1, 0, static_cast<cudaStream_t>(stream)>>>(number, digit);
    return cudaGetLastError();
}
