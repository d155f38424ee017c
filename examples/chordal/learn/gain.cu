/* The twin of the segment in survey.c. */
#include "chordal/learn/gain.h"

extern "C" __global__ void score_gains(gain_question *questions, size_t count,
                                       const uint32_t *members, double *scratch,
                                       const double *products, size_t variables) {
    size_t index = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count) {
        answer_gain({products, variables}, members, scratch, &questions[index]);
    }
}
