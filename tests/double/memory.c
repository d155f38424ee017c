/* Device memory, page-locked memory, and copies between them. */
#include "double/inside.h"

#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 256, /* as the driver promises */
    GAP = 4096       /* between allocations, so that an overrun meets no other */
};

typedef struct allocation {
    struct allocation *next;
    CUcontext context;
    CUdeviceptr address; /* for page-locked memory, the same as `bytes` */
    size_t size;
    CUstream ordered_on; /* until that is waited for */
    bool is_on_device;
    char *bytes;
} allocation;

struct CUmemPoolHandle_st {
    CUcontext context;
};

static allocation *allocations;
static CUdeviceptr next_address = 0xd000000000000000; /* no host address looks like it */
static size_t device_memory = 1 << 30;
static bool device_has_pools = true;
static size_t in_use[DOUBLE_DEVICES];
static size_t peak[DOUBLE_DEVICES];

void double_set_memory(size_t bytes) {
    lock_double();
    device_memory = bytes;
    unlock_double();
}

void double_set_pools(bool has_pools) {
    lock_double();
    device_has_pools = has_pools;
    unlock_double();
}

size_t double_peak_memory(int gpu) {
    lock_double();
    size_t bytes = peak[gpu];
    unlock_double();
    return bytes;
}

size_t memory_size(void) {
    return device_memory;
}

bool memory_has_pools(void) {
    return device_has_pools;
}

static allocation **find(CUdeviceptr address, size_t bytes) {
    allocation **link = &allocations;
    while (*link &&
           (address < (*link)->address || address + bytes > (*link)->address + (*link)->size)) {
        link = &(*link)->next;
    }
    return link;
}

void *device_bytes(CUcontext context, CUdeviceptr address, size_t bytes) {
    const allocation *found = *find(address, bytes);
    require(found && found->is_on_device, "device memory was used that is not allocated");
    require(found->context == context, "one GPU used the memory of another");
    require(!found->ordered_on, "memory was used before the stream that allocated it got there");
    return found->bytes + (address - found->address);
}

void require_pinned(const void *memory, size_t bytes) {
    const allocation *found = *find((uintptr_t)memory, bytes);
    require(found && !found->is_on_device, "a copy used host memory that is not page-locked");
}

void settle_allocations(CUstream stream) {
    for (allocation *each = allocations; each; each = each->next) {
        each->ordered_on = each->ordered_on == stream ? NULL : each->ordered_on;
    }
}

static allocation *allocate(size_t size, bool is_on_device) {
    require(size > 0, "0 bytes were allocated");
    allocation *made = malloc(sizeof *made);
    void *bytes = NULL;
    require(made && posix_memalign(&bytes, ALIGNMENT, size) == 0,
            "the test needs more memory than there is");
    memset(bytes, 0xa5, is_on_device ? size : 0);
    *made = (allocation){allocations, current_context(), (uintptr_t)bytes, size, NULL, is_on_device,
                         bytes};
    made->context->objects++;
    allocations = made;
    return made;
}

static CUresult allocate_on_device(CUdeviceptr *address, size_t size, CUstream stream) {
    int gpu = current_context()->gpu;
    if (in_use[gpu] + size > device_memory) {
        return DRIVER_OUT_OF_MEMORY;
    }
    in_use[gpu] += size;
    peak[gpu] = in_use[gpu] > peak[gpu] ? in_use[gpu] : peak[gpu];
    allocation *made = allocate(size, true);
    made->ordered_on = stream;
    made->address = next_address;
    next_address += (size / GAP + 2) * GAP;
    *address = made->address;
    return DRIVER_SUCCESS;
}

/* It does not wait for work in flight, so that work finds the memory gone. */
static void release(CUdeviceptr address, bool is_on_device) {
    allocation **link = find(address, 1);
    allocation *freed = *link;
    require(freed && freed->address == address && freed->is_on_device == is_on_device,
            "memory was freed that is not allocated");
    *link = freed->next;
    in_use[freed->context->gpu] -= is_on_device ? freed->size : 0;
    freed->context->objects--;
    free(freed->bytes);
    free(freed);
}

CUresult cuMemGetInfo_v2(size_t *unused, size_t *total) {
    BEGIN_CALL(NEEDS_CONTEXT);
    *total = device_memory;
    *unused = device_memory - in_use[current_context()->gpu];
    return DRIVER_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
    BEGIN_CALL(NEEDS_NOTHING);
    const allocation *found = *find(address, 1);
    if (!found || (attribute != DRIVER_POINTER_DEVICE && attribute != DRIVER_POINTER_MEMORY_TYPE)) {
        return DRIVER_INVALID_VALUE;
    }
    int type = found->is_on_device ? DRIVER_MEMORY_DEVICE : DRIVER_MEMORY_HOST;
    *(int *)value = attribute == DRIVER_POINTER_DEVICE ? found->context->gpu : type;
    return DRIVER_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
    BEGIN_CALL(NEEDS_CONTEXT);
    const driver_pool_properties *given = (const void *)properties;
    require(device_has_pools && given->location == current_context()->gpu, "a pool is misplaced");
    *pool = malloc(sizeof **pool);
    require(*pool, "the test needs more memory than there is");
    (*pool)->context = current_context();
    (*pool)->context->objects++;
    return DRIVER_SUCCESS;
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
    BEGIN_RELEASE(NEEDS_NOTHING);
    pool->context->objects--;
    free(pool);
    return refusal;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
    BEGIN_CALL(NEEDS_NOTHING);
    bool is_known = pool && value && attribute == DRIVER_POOL_RELEASE_THRESHOLD;
    return is_known ? DRIVER_SUCCESS : DRIVER_INVALID_VALUE;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                 CUstream stream) {
    BEGIN_CALL(NEEDS_CONTEXT);
    return pool->context == current_context() ? allocate_on_device(address, size, stream)
                                              : INVALID_CONTEXT;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    BEGIN_RELEASE(NEEDS_CONTEXT);
    (void)stream;
    release(address, true);
    return refusal;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
    BEGIN_CALL(NEEDS_CONTEXT);
    return allocate_on_device(address, size, NULL);
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    BEGIN_RELEASE(NEEDS_CONTEXT);
    release(address, true);
    return refusal;
}

CUresult cuMemHostAlloc(void **memory, size_t size, unsigned flags) {
    BEGIN_CALL(NEEDS_CONTEXT);
    (void)flags;
    require_capture_is_safe();
    *memory = allocate(size, false)->bytes;
    return DRIVER_SUCCESS;
}

/* As the real one, it waits for the work in flight; but that finds the memory gone. */
CUresult cuMemFreeHost(void *memory) {
    BEGIN_RELEASE(NEEDS_CONTEXT);
    release((uintptr_t)memory, false);
    drain_context(current_context());
    return refusal;
}

static char *row_of(const stream_work *work, const driver_copy_end *end, size_t row) {
    if (end->memory_type == DRIVER_MEMORY_DEVICE) {
        return device_bytes(work->context, end->device + row * end->pitch, work->copy.width);
    }
    char *bytes = (char *)end->host + row * end->pitch;
    require_pinned(bytes, work->copy.width);
    return bytes;
}

static void run_copy(const stream_work *work) {
    for (size_t row = 0; row < work->copy.height; row++) {
        memcpy(row_of(work, &work->copy.to, row), row_of(work, &work->copy.from, row),
               work->copy.width);
    }
}

static CUresult enqueue_copy(driver_copy_2d copy, CUstream stream) {
    require(copy.width > 0 && copy.height > 0, "nothing was copied");
    return enqueue(stream, &(stream_work){.run = run_copy, .copy = copy});
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    BEGIN_CALL(NEEDS_CONTEXT);
    return enqueue_copy((driver_copy_2d){{.memory_type = DRIVER_MEMORY_HOST, .host = from},
                                         {.memory_type = DRIVER_MEMORY_DEVICE, .device = to},
                                         size,
                                         1},
                        stream);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    BEGIN_CALL(NEEDS_CONTEXT);
    return enqueue_copy((driver_copy_2d){{.memory_type = DRIVER_MEMORY_DEVICE, .device = from},
                                         {.memory_type = DRIVER_MEMORY_HOST, .host = to},
                                         size,
                                         1},
                        stream);
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *given, CUstream stream) {
    BEGIN_CALL(NEEDS_CONTEXT);
    const driver_copy_2d *copy = (const void *)given;
    require(copy->from.pitch >= copy->width && copy->to.pitch >= copy->width, "rows overlap");
    return enqueue_copy(*copy, stream);
}

/* ---- Only the benchmarks' hand-written side calls these. */

CUresult cuMemAllocHost_v2(void **memory, size_t size);
CUresult cuMemAllocHost_v2(void **memory, size_t size) {
    return cuMemHostAlloc(memory, size, 0);
}

/* The blocking copies take any host memory, and follow only the legacy stream. */
CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size);
CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size) {
    cuStreamSynchronize(NULL);
    BEGIN_CALL(NEEDS_CONTEXT);
    memcpy(device_bytes(current_context(), to, size), from, size);
    return DRIVER_SUCCESS;
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size);
CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size) {
    cuStreamSynchronize(NULL);
    BEGIN_CALL(NEEDS_CONTEXT);
    memcpy(to, device_bytes(current_context(), from, size), size);
    return DRIVER_SUCCESS;
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream);
CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    BEGIN_CALL(NEEDS_CONTEXT);
    return enqueue_copy((driver_copy_2d){{.memory_type = DRIVER_MEMORY_DEVICE, .device = from},
                                         {.memory_type = DRIVER_MEMORY_DEVICE, .device = to},
                                         size,
                                         1},
                        stream);
}
