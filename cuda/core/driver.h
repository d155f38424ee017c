/* The part of the CUDA Driver API that Gears calls, loaded from libcuda.so.1 at run time.
 *
 * The types are declared here, so that the library builds with no toolkit. Each symbol is named
 * with its exact version: the macros of a new cuda.h would silently ask for a newer driver.
 * Where the toolkit is installed, tests/cuda/driver_abi.c checks all this against it. */
#ifndef GEARS_CUDA_CORE_DRIVER_H
#define GEARS_CUDA_CORE_DRIVER_H

#include <gears/status.h>

#include <stdint.h>

#ifndef CUDA_VERSION
typedef unsigned CUresult;
typedef int CUdevice;
typedef unsigned CUjit_option;
typedef unsigned CUdevice_attribute;
typedef unsigned CUfunction_attribute;
typedef unsigned CUmemPool_attribute;
typedef unsigned CUpointer_attribute;
typedef unsigned CUstreamCaptureMode;
typedef unsigned CUstreamCaptureStatus;
typedef unsigned long long CUdeviceptr;
typedef uint64_t CUgraphConditionalHandle;
typedef struct CUctx_st *CUcontext;
typedef struct CUevent_st *CUevent;
typedef struct CUfunc_st *CUfunction;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;
typedef struct CUgraphNode_st *CUgraphNode;
typedef struct CUmemPoolHandle_st *CUmemoryPool;
typedef struct CUmod_st *CUmodule;
typedef struct CUstream_st *CUstream;
typedef struct CUDA_KERNEL_NODE_PARAMS_st CUDA_KERNEL_NODE_PARAMS_v1;
typedef struct CUDA_MEMCPY2D_st CUDA_MEMCPY2D;
typedef struct CUmemPoolProps_st CUmemPoolProps;
typedef struct CUgraphNodeParams_st CUgraphNodeParams;
#endif

enum {
    DRIVER_SUCCESS = 0,
    DRIVER_INVALID_VALUE = 1,
    DRIVER_OUT_OF_MEMORY = 2,
    DRIVER_STUB_LIBRARY = 34,
    DRIVER_INVALID_IMAGE = 200,
    DRIVER_UNSUPPORTED_PTX_VERSION = 222,
    DRIVER_NOT_READY = 600,
    DRIVER_STREAM_NON_BLOCKING = 1,
    DRIVER_EVENT_DISABLE_TIMING = 2,
    DRIVER_JIT_ERROR_LOG = 5,
    DRIVER_JIT_ERROR_LOG_SIZE = 6,
    DRIVER_MEMORY_HOST = 1,
    DRIVER_MEMORY_DEVICE = 2,
    DRIVER_PINNED_FOR_ALL_CONTEXTS = 1,
    DRIVER_PINNED_MAPPED = 2,
    DRIVER_DEVICE_MULTIPROCESSORS = 16,
    DRIVER_DEVICE_MAJOR = 75,
    DRIVER_DEVICE_MINOR = 76,
    DRIVER_DEVICE_HAS_POOLS = 115,
    DRIVER_FUNCTION_MAX_THREADS = 0,
    DRIVER_FUNCTION_MAX_DYNAMIC_SHARED = 8,
    DRIVER_POOL_RELEASE_THRESHOLD = 4,
    DRIVER_POOL_NOT_PAGED = 1,
    DRIVER_POOL_ON_DEVICE = 1,
    DRIVER_POINTER_MEMORY_TYPE = 2,
    DRIVER_POINTER_DEVICE = 9,
    DRIVER_NOT_CAPTURING = 0,
    DRIVER_CAPTURE_RELAXED = 2,
    DRIVER_NODE_CONDITIONAL = 13,
    DRIVER_CONDITIONAL_WHILE = 1,
    DRIVER_CONDITION_IS_RESET = 1
};

/* The layout of CUDA_MEMCPY2D. */
typedef struct {
    size_t x;
    size_t y;
    unsigned memory_type;
    const void *host;
    CUdeviceptr device;
    void *array;
    size_t pitch;
} driver_copy_end;

typedef struct {
    driver_copy_end from;
    driver_copy_end to;
    size_t width;
    size_t height;
} driver_copy_2d;

/* The layout of CUmemPoolProps. */
typedef struct {
    unsigned allocation_type;
    unsigned handle_types;
    unsigned location_type;
    int location;
    void *unused[9];
} driver_pool_properties;

/* The layout of CUDA_KERNEL_NODE_PARAMS_v1. */
typedef struct {
    CUfunction function;
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
    void **arguments;
    void **extra;
} driver_kernel_node;

/* The layout of CUgraphNodeParams, for a conditional node. */
typedef struct {
    unsigned node_type;
    int reserved[3];
    CUgraphConditionalHandle condition;
    unsigned kind;
    unsigned body_count;
    CUgraph *bodies; /* the driver sets this, and owns them */
    CUcontext context;
    long long unused[26];
} driver_conditional_node;

/* X(member, symbol, parameters...). Drivers since CUDA 11.2 have them all. */
#define DRIVER_REQUIRED(X)                                                                         \
    X(init, cuInit, unsigned)                                                                      \
    X(version, cuDriverGetVersion, int *)                                                          \
    X(error_name, cuGetErrorName, CUresult, const char **)                                         \
    X(error_text, cuGetErrorString, CUresult, const char **)                                       \
    X(device_count, cuDeviceGetCount, int *)                                                       \
    X(device_attribute, cuDeviceGetAttribute, int *, CUdevice_attribute, CUdevice)                 \
    X(device_memory, cuDeviceTotalMem_v2, size_t *, CUdevice)                                      \
    X(device_get, cuDeviceGet, CUdevice *, int)                                                    \
    X(device_name, cuDeviceGetName, char *, int, CUdevice)                                         \
    X(context_retain, cuDevicePrimaryCtxRetain, CUcontext *, CUdevice)                             \
    X(context_release, cuDevicePrimaryCtxRelease_v2, CUdevice)                                     \
    X(context_push, cuCtxPushCurrent_v2, CUcontext)                                                \
    X(context_pop, cuCtxPopCurrent_v2, CUcontext *)                                                \
    X(context_set, cuCtxSetCurrent, CUcontext)                                                     \
    X(capture_mode, cuThreadExchangeStreamCaptureMode, CUstreamCaptureMode *)                      \
    X(memory_info, cuMemGetInfo_v2, size_t *, size_t *)                                            \
    X(pointer_attribute, cuPointerGetAttribute, void *, CUpointer_attribute, CUdeviceptr)          \
    X(pool_create, cuMemPoolCreate, CUmemoryPool *, const CUmemPoolProps *)                        \
    X(pool_destroy, cuMemPoolDestroy, CUmemoryPool)                                                \
    X(pool_set, cuMemPoolSetAttribute, CUmemoryPool, CUmemPool_attribute, void *)                  \
    X(pool_allocate, cuMemAllocFromPoolAsync, CUdeviceptr *, size_t, CUmemoryPool, CUstream)       \
    X(pool_free, cuMemFreeAsync, CUdeviceptr, CUstream)                                            \
    X(allocate, cuMemAlloc_v2, CUdeviceptr *, size_t)                                              \
    X(free, cuMemFree_v2, CUdeviceptr)                                                             \
    X(allocate_pinned, cuMemHostAlloc, void **, size_t, unsigned)                                  \
    X(free_pinned, cuMemFreeHost, void *)                                                          \
    X(upload, cuMemcpyHtoDAsync_v2, CUdeviceptr, const void *, size_t, CUstream)                   \
    X(download, cuMemcpyDtoHAsync_v2, void *, CUdeviceptr, size_t, CUstream)                       \
    X(copy_2d, cuMemcpy2DAsync_v2, const CUDA_MEMCPY2D *, CUstream)                                \
    X(stream_create, cuStreamCreate, CUstream *, unsigned)                                         \
    X(stream_destroy, cuStreamDestroy_v2, CUstream)                                                \
    X(stream_synchronize, cuStreamSynchronize, CUstream)                                           \
    X(stream_is_capturing, cuStreamIsCapturing, CUstream, CUstreamCaptureStatus *)                 \
    X(stream_wait, cuStreamWaitEvent, CUstream, CUevent, unsigned)                                 \
    X(event_create, cuEventCreate, CUevent *, unsigned)                                            \
    X(event_destroy, cuEventDestroy_v2, CUevent)                                                   \
    X(event_record, cuEventRecord, CUevent, CUstream)                                              \
    X(event_query, cuEventQuery, CUevent)                                                          \
    X(event_elapsed, cuEventElapsedTime, float *, CUevent, CUevent)                                \
    X(module_load, cuModuleLoadDataEx, CUmodule *, const void *, unsigned, CUjit_option *,         \
      void **)                                                                                     \
    X(module_unload, cuModuleUnload, CUmodule)                                                     \
    X(module_function, cuModuleGetFunction, CUfunction *, CUmodule, const char *)                  \
    X(function_get, cuFuncGetAttribute, int *, CUfunction_attribute, CUfunction)                   \
    X(function_set, cuFuncSetAttribute, CUfunction, CUfunction_attribute, int)                     \
    X(graph_create, cuGraphCreate, CUgraph *, unsigned)                                            \
    X(graph_destroy, cuGraphDestroy, CUgraph)                                                      \
    X(graph_add, cuGraphAddKernelNode, CUgraphNode *, CUgraph, const CUgraphNode *, size_t,        \
      const CUDA_KERNEL_NODE_PARAMS_v1 *)                                                          \
    X(graph_launch, cuGraphLaunch, CUgraphExec, CUstream)                                          \
    X(graph_free, cuGraphExecDestroy, CUgraphExec)                                                 \
    X(launch, cuLaunchKernel, CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned,        \
      unsigned, unsigned, CUstream, void **, void **)

/* Each may be NULL, and Gears then does without it. `graph_update` wants a node of the graph that
 * was instantiated, so that graph must still exist. */
#define DRIVER_OPTIONAL(X)                                                                         \
    X(graph_update, cuGraphExecKernelNodeSetParams, CUgraphExec, CUgraphNode,                      \
      const CUDA_KERNEL_NODE_PARAMS_v1 *)                                                          \
    X(graph_instantiate, cuGraphInstantiateWithFlags, CUgraphExec *, CUgraph, unsigned long long)  \
    X(capture_begin, cuStreamBeginCapture_v2, CUstream, CUstreamCaptureMode)                       \
    X(capture_end, cuStreamEndCapture, CUstream, CUgraph *)                                        \
    X(graph_add_child, cuGraphAddChildGraphNode, CUgraphNode *, CUgraph, const CUgraphNode *,      \
      size_t, CUgraph)                                                                             \
    X(graph_add_node, cuGraphAddNode, CUgraphNode *, CUgraph, const CUgraphNode *, size_t,         \
      CUgraphNodeParams *)                                                                         \
    X(condition_create, cuGraphConditionalHandleCreate, CUgraphConditionalHandle *, CUgraph,       \
      CUcontext, unsigned, unsigned)                                                               \
    X(parameter_info, cuFuncGetParamInfo, CUfunction, size_t, size_t *, size_t *)

#define DRIVER_MEMBER(member, symbol, ...) CUresult (*(member))(__VA_ARGS__);

typedef struct {
    DRIVER_REQUIRED(DRIVER_MEMBER)
    DRIVER_OPTIONAL(DRIVER_MEMBER)
} cuda_driver;

/* Loads and initialises the driver, or returns GEARS_ERROR_NO_DEVICE with the reason. */
int gears_driver_load(cuda_driver *driver);

/* Whether a result means that the context is dead for the rest of the process. */
bool gears_driver_is_fatal(CUresult result);

/* Returns GEARS_OK for success. Otherwise sets the error text to what was being done, in the manner
 * of printf, followed by the driver's reason. */
int gears_driver_check(CUresult result, const char *doing, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds the driver's reason for a failed result to the error text, and returns a status. */
int gears_driver_explain(CUresult result);

#endif
