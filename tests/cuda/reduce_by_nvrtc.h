/* Compiling reduce.cu with NVRTC, which is given <gears/reduce.cuh> and no other header. */
#ifndef TESTS_CUDA_REDUCE_BY_NVRTC_H
#define TESTS_CUDA_REDUCE_BY_NVRTC_H

/* Returns PTX for free(). If NVRTC has an error or a warning, it prints that and returns NULL. */
char *compile_reduce_kernels(void);

#endif
