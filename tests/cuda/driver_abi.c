/* Compiles only if the library's own declarations of the driver agree with the toolkit's. */
#include <cuda.h>

#if CUDA_VERSION < 12030
typedef cuuint64_t CUgraphConditionalHandle;
#endif
#if CUDA_VERSION < 12020
typedef struct CUgraphNodeParams_st CUgraphNodeParams;
#endif

#include "cuda/core/driver.h"

/* The toolkit declares only the second version of these, which differs in its struct alone. */
#undef cuGraphExecKernelNodeSetParams
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec, CUgraphNode,
                                        const CUDA_KERNEL_NODE_PARAMS_v1 *);
#undef cuGraphAddKernelNode
CUresult cuGraphAddKernelNode(CUgraphNode *, CUgraph, const CUgraphNode *, size_t,
                              const CUDA_KERNEL_NODE_PARAMS_v1 *);

/* The second version of this one has another argument. */
#if CUDA_VERSION >= 13000
#undef cuGraphAddNode
CUresult cuGraphAddNode(CUgraphNode *, CUgraph, const CUgraphNode *, size_t, CUgraphNodeParams *);
#endif

#define SAME_TYPE(member, symbol, ...)                                                             \
    _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), CUresult(__VA_ARGS__)),        \
                   #symbol);

DRIVER_REQUIRED(SAME_TYPE)
#if CUDA_VERSION >= 12040
DRIVER_OPTIONAL(SAME_TYPE)
#endif

#define SAME_VALUE(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #theirs)

SAME_VALUE(DRIVER_SUCCESS, CUDA_SUCCESS);
SAME_VALUE(DRIVER_INVALID_VALUE, CUDA_ERROR_INVALID_VALUE);
SAME_VALUE(DRIVER_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
SAME_VALUE(DRIVER_STUB_LIBRARY, CUDA_ERROR_STUB_LIBRARY);
SAME_VALUE(DRIVER_INVALID_IMAGE, CUDA_ERROR_INVALID_IMAGE);
SAME_VALUE(DRIVER_UNSUPPORTED_PTX_VERSION, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
SAME_VALUE(DRIVER_NOT_READY, CUDA_ERROR_NOT_READY);
SAME_VALUE(DRIVER_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING);
SAME_VALUE(DRIVER_EVENT_DISABLE_TIMING, CU_EVENT_DISABLE_TIMING);
SAME_VALUE(DRIVER_JIT_ERROR_LOG, CU_JIT_ERROR_LOG_BUFFER);
SAME_VALUE(DRIVER_JIT_ERROR_LOG_SIZE, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
SAME_VALUE(DRIVER_MEMORY_HOST, CU_MEMORYTYPE_HOST);
SAME_VALUE(DRIVER_MEMORY_DEVICE, CU_MEMORYTYPE_DEVICE);
SAME_VALUE(DRIVER_PINNED_FOR_ALL_CONTEXTS, CU_MEMHOSTALLOC_PORTABLE);
SAME_VALUE(DRIVER_DEVICE_MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME_VALUE(DRIVER_DEVICE_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME_VALUE(DRIVER_DEVICE_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME_VALUE(DRIVER_DEVICE_HAS_POOLS, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
SAME_VALUE(DRIVER_FUNCTION_MAX_THREADS, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
SAME_VALUE(DRIVER_FUNCTION_MAX_DYNAMIC_SHARED, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME_VALUE(DRIVER_POOL_RELEASE_THRESHOLD, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
SAME_VALUE(DRIVER_POOL_NOT_PAGED, CU_MEM_ALLOCATION_TYPE_PINNED);
SAME_VALUE(DRIVER_POOL_ON_DEVICE, CU_MEM_LOCATION_TYPE_DEVICE);
SAME_VALUE(DRIVER_POINTER_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
SAME_VALUE(DRIVER_NOT_CAPTURING, CU_STREAM_CAPTURE_STATUS_NONE);
SAME_VALUE(DRIVER_POINTER_DEVICE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
SAME_VALUE(DRIVER_CAPTURE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED);

SAME_VALUE(offsetof(driver_pool_properties, location_type),
           offsetof(CUmemPoolProps, location.type));
SAME_VALUE(offsetof(driver_pool_properties, location), offsetof(CUmemPoolProps, location.id));
SAME_VALUE(sizeof(driver_pool_properties), sizeof(CUmemPoolProps));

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

SAME_VALUE(offsetof(driver_kernel_node, grid), offsetof(CUDA_KERNEL_NODE_PARAMS_v1, gridDimX));
SAME_VALUE(offsetof(driver_kernel_node, block), offsetof(CUDA_KERNEL_NODE_PARAMS_v1, blockDimX));
SAME_VALUE(offsetof(driver_kernel_node, shared_bytes),
           offsetof(CUDA_KERNEL_NODE_PARAMS_v1, sharedMemBytes));
SAME_VALUE(offsetof(driver_kernel_node, arguments),
           offsetof(CUDA_KERNEL_NODE_PARAMS_v1, kernelParams));
SAME_VALUE(sizeof(driver_kernel_node), sizeof(CUDA_KERNEL_NODE_PARAMS_v1));

SAME_VALUE(DRIVER_PINNED_MAPPED, CU_MEMHOSTALLOC_DEVICEMAP);

#if CUDA_VERSION >= 12040
SAME_VALUE(DRIVER_NODE_CONDITIONAL, CU_GRAPH_NODE_TYPE_CONDITIONAL);
SAME_VALUE(DRIVER_CONDITIONAL_WHILE, CU_GRAPH_COND_TYPE_WHILE);
SAME_VALUE(DRIVER_CONDITION_IS_RESET, CU_GRAPH_COND_ASSIGN_DEFAULT);

#define SAME_PLACE(ours, theirs)                                                                   \
    SAME_VALUE(offsetof(driver_conditional_node, ours), offsetof(CUgraphNodeParams, theirs))

SAME_PLACE(condition, conditional.handle);
SAME_PLACE(kind, conditional.type);
SAME_PLACE(body_count, conditional.size);
SAME_PLACE(bodies, conditional.phGraph_out);
SAME_PLACE(context, conditional.ctx);
SAME_VALUE(sizeof(driver_conditional_node), sizeof(CUgraphNodeParams));
#endif
