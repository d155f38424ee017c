/* Compiles only if the library's own declarations of the driver agree with the toolkit's. */
#include <cuda.h>

#include "cuda/driver.h"

#define SAME_TYPE(member, symbol, ...)                                                             \
    _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), CUresult(__VA_ARGS__)),        \
                   #symbol);

DRIVER_REQUIRED(SAME_TYPE)
#if CUDA_VERSION >= 12040
DRIVER_OPTIONAL(SAME_TYPE)
#endif

#define SAME_VALUE(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #theirs)

SAME_VALUE(DRIVER_SUCCESS, CUDA_SUCCESS);
SAME_VALUE(DRIVER_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
SAME_VALUE(DRIVER_STUB_LIBRARY, CUDA_ERROR_STUB_LIBRARY);
SAME_VALUE(DRIVER_UNSUPPORTED_PTX_VERSION, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
SAME_VALUE(DRIVER_NOT_READY, CUDA_ERROR_NOT_READY);
SAME_VALUE(DRIVER_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING);
SAME_VALUE(DRIVER_EVENT_DISABLE_TIMING, CU_EVENT_DISABLE_TIMING);
SAME_VALUE(DRIVER_JIT_ERROR_LOG, CU_JIT_ERROR_LOG_BUFFER);
SAME_VALUE(DRIVER_JIT_ERROR_LOG_SIZE, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
SAME_VALUE(DRIVER_MEMORY_HOST, CU_MEMORYTYPE_HOST);
SAME_VALUE(DRIVER_MEMORY_DEVICE, CU_MEMORYTYPE_DEVICE);

#define SAME_OFFSET(ours, theirs)                                                                  \
    SAME_VALUE(offsetof(driver_copy_2d, ours), offsetof(CUDA_MEMCPY2D, theirs))

SAME_OFFSET(from.memory_type, srcMemoryType);
SAME_OFFSET(from.host, srcHost);
SAME_OFFSET(from.device, srcDevice);
SAME_OFFSET(from.pitch, srcPitch);
SAME_OFFSET(to, dstXInBytes);
SAME_OFFSET(to.pitch, dstPitch);
SAME_OFFSET(width, WidthInBytes);
SAME_OFFSET(height, Height);
SAME_VALUE(sizeof(driver_copy_2d), sizeof(CUDA_MEMCPY2D));
