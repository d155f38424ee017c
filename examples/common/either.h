/* For a function that is written once for C and CUDA, so that both get the same result. */
#ifndef EXAMPLES_COMMON_EITHER_H
#define EXAMPLES_COMMON_EITHER_H

#ifdef __CUDACC__
#define ON_EITHER static inline __device__
#else
#define ON_EITHER static inline
#endif

#endif
