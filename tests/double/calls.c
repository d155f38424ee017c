/* The lock, faults on demand, devices and contexts. */
#include "double/inside.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SYMBOLS = 128,
    MAX_NESTING = 8
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st contexts[DOUBLE_DEVICES] = {{.gpu = 0}, {.gpu = 1}};
static _Thread_local CUcontext nesting[MAX_NESTING];
static _Thread_local size_t depth;

static struct {
    const char *symbol; /* the only one whose calls count, or NULL */
    long successes;     /* negative once the call has come */
    CUresult result;
    bool is_fatal;
} planned = {.successes = -1};

typedef struct {
    const char *symbol;
    long count;
    CUresult refusal;
} call_record;

static call_record calls[MAX_SYMBOLS];

void lock_double(void) {
    pthread_mutex_lock(&lock);
}

void unlock_double(void) {
    pthread_mutex_unlock(&lock);
}

void report_misuse(const char *misuse) {
    fprintf(stderr, "the driver was misused: %s\n", misuse);
    abort();
}

CUcontext current_context(void) {
    return nesting[depth];
}

static call_record *record_of(const char *symbol) {
    size_t index = 0;
    while (calls[index].symbol && strcmp(calls[index].symbol, symbol) != 0) {
        index++;
    }
    calls[index].symbol = symbol;
    return &calls[index];
}

CUresult begin_call(const char *symbol, call_needs needs) {
    lock_double();
    call_record *record = record_of(symbol);
    record->count++;
    if (record->refusal != DRIVER_SUCCESS) {
        return record->refusal;
    }
    CUcontext context = current_context();
    bool counts = !planned.symbol || strcmp(planned.symbol, symbol) == 0;
    if (counts && planned.successes >= 0 && planned.successes-- == 0) {
        if (planned.is_fatal) {
            (context ? context : &contexts[0])->fault = planned.result;
        }
        return planned.result;
    }
    if (needs == NEEDS_NOTHING) {
        return DRIVER_SUCCESS;
    }
    return context ? context->fault : INVALID_CONTEXT;
}

void end_call(const CUresult *unused) {
    (void)unused;
    unlock_double();
}

void double_fail_call(long successes, unsigned result, bool is_fatal) {
    double_fail_symbol(NULL, successes, result, is_fatal);
}

void double_fail_symbol(const char *symbol, long successes, unsigned result, bool is_fatal) {
    lock_double();
    planned.symbol = symbol;
    planned.successes = successes;
    planned.result = result;
    planned.is_fatal = is_fatal;
    unlock_double();
}

void double_refuse(const char *symbol, unsigned result) {
    lock_double();
    record_of(symbol)->refusal = result;
    unlock_double();
}

bool double_has_failed(void) {
    lock_double();
    bool has_failed = planned.successes < 0;
    unlock_double();
    return has_failed;
}

long double_calls(const char *symbol) {
    lock_double();
    long count = record_of(symbol)->count;
    unlock_double();
    return count;
}

CUresult cuInit(unsigned flags) {
    BEGIN_CALL(NEEDS_NOTHING);
    return flags == 0 ? DRIVER_SUCCESS : DRIVER_INVALID_VALUE;
}

/* Gears does not call it. NVRTC does, for its cache, and goes on without that if it is refused. */
CUresult cuGetExportTable(const void **table, const void *name);
CUresult cuGetExportTable(const void **table, const void *name) {
    (void)name;
    *table = NULL;
    return NOT_FOUND;
}

CUresult cuDriverGetVersion(int *version) {
    BEGIN_CALL(NEEDS_NOTHING);
    *version = 13000;
    return DRIVER_SUCCESS;
}

CUresult cuGetErrorName(CUresult result, const char **name) {
    if (result > 999) {
        return DRIVER_INVALID_VALUE;
    }
    *name =
        result == DRIVER_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_OF_THE_DOUBLE";
    return DRIVER_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char **text) {
    if (result > 999) {
        return DRIVER_INVALID_VALUE;
    }
    *text = result == DRIVER_OUT_OF_MEMORY ? "out of memory" : "refused";
    return DRIVER_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    BEGIN_CALL(NEEDS_NOTHING);
    *count = DOUBLE_DEVICES;
    return DRIVER_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *gpu, int index) {
    BEGIN_CALL(NEEDS_NOTHING);
    require(index >= 0 && index < DOUBLE_DEVICES, "there is no such GPU");
    *gpu = index;
    return DRIVER_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice gpu) {
    BEGIN_CALL(NEEDS_NOTHING);
    snprintf(name, (size_t)size, "test double %d", gpu);
    return DRIVER_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice gpu) {
    BEGIN_CALL(NEEDS_NOTHING);
    (void)gpu;
    *bytes = memory_size();
    return DRIVER_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice gpu) {
    BEGIN_CALL(NEEDS_NOTHING);
    (void)gpu;
    switch (attribute) {
    case DRIVER_DEVICE_MULTIPROCESSORS:
        *value = 4;
        return DRIVER_SUCCESS;
    case DRIVER_DEVICE_MAJOR:
        *value = 9;
        return DRIVER_SUCCESS;
    case DRIVER_DEVICE_MINOR:
        *value = 0;
        return DRIVER_SUCCESS;
    case DRIVER_DEVICE_HAS_POOLS:
        *value = memory_has_pools();
        return DRIVER_SUCCESS;
    default:
        return DRIVER_INVALID_VALUE;
    }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice gpu) {
    BEGIN_CALL(NEEDS_NOTHING);
    contexts[gpu].retains++;
    *context = &contexts[gpu];
    return DRIVER_SUCCESS;
}

/* The last release resets the context, and so ends a fault. */
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice gpu) {
    BEGIN_RELEASE(NEEDS_NOTHING);
    require(contexts[gpu].retains > 0, "a context was released too often");
    if (--contexts[gpu].retains == 0) {
        require(contexts[gpu].objects == 0, "memory, a stream, an event or a module was leaked");
        contexts[gpu].fault = DRIVER_SUCCESS;
    }
    return refusal;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
    BEGIN_CALL(NEEDS_NOTHING);
    require(depth + 1 < MAX_NESTING, "contexts were pushed and not popped");
    nesting[++depth] = context;
    return DRIVER_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
    BEGIN_RELEASE(NEEDS_NOTHING);
    *context = current_context();
    if (!*context) {
        return INVALID_CONTEXT;
    }
    nesting[depth] = NULL;
    depth -= depth > 0;
    return refusal;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    BEGIN_CALL(NEEDS_NOTHING);
    nesting[depth] = context;
    return DRIVER_SUCCESS;
}
