/* How the slots of the loops in solve.c become the parameters of the kernels in cg.cu. */
#include "cg/job.h"

const gears_cuda_task turn_on_gpu = {.kernel = "cg_turn",
                                     .image = cg_ptx,
                                     PARAMETERS(FROM_SLOT(LENGTH, 0),
                                                GEARS_CUDA_MEMBER(cg_frame, scalar),
                                                FROM_SLOT(POINTER, 0), FROM_SLOT(POINTER, 1))};

const gears_cuda_task multiply_on_gpu = {.kernel = "cg_multiply",
                                         .image = cg_ptx,
                                         PARAMETERS(FROM_SLOT(LENGTH, 0), FROM_SLOT(POINTER, 0),
                                                    FROM_SLOT(POINTER, 1), FROM_SLOT(POINTER, 2),
                                                    FROM_SLOT(POINTER, 3), FROM_SLOT(POINTER, 4),
                                                    FROM_SLOT(POINTER, 5))};

const gears_cuda_task advance_on_gpu = {
    .kernel = "cg_advance",
    .image = cg_ptx,
    PARAMETERS(FROM_SLOT(LENGTH, 0), GEARS_CUDA_MEMBER(cg_frame, scalar), FROM_SLOT(POINTER, 0),
               FROM_SLOT(POINTER, 1), FROM_SLOT(POINTER, 2), FROM_SLOT(POINTER, 3),
               FROM_SLOT(POINTER, 4), FROM_SLOT(POINTER, 5))};
