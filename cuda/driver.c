#include "cuda/driver.h"

#include "base/error.h"

#include <dlfcn.h>
#include <string.h>

typedef struct {
    const char *name;
    size_t offset;
    bool is_required;
} driver_symbol;

#define REQUIRED_SYMBOL(member, symbol, ...) {#symbol, offsetof(cuda_driver, member), true},
#define OPTIONAL_SYMBOL(member, symbol, ...) {#symbol, offsetof(cuda_driver, member), false},

static const driver_symbol symbols[] = {DRIVER_REQUIRED(REQUIRED_SYMBOL)
                                            DRIVER_OPTIONAL(OPTIONAL_SYMBOL)};

static int find_symbols(cuda_driver *driver, void *library) {
    for (size_t index = 0; index < sizeof symbols / sizeof symbols[0]; index++) {
        void *address = dlsym(library, symbols[index].name);
        if (!address && symbols[index].is_required) {
            return REFUSE(GEARS_ERROR_NO_DEVICE, "the CUDA driver is too old: it has no %s",
                          symbols[index].name);
        }
        memcpy((char *)driver + symbols[index].offset, &address, sizeof address);
    }
    return GEARS_OK;
}

int gears_driver_load(cuda_driver *driver) {
    /* It is never closed: the driver has threads of its own. Plain libcuda.so may be a stub. */
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        return REFUSE(GEARS_ERROR_NO_DEVICE, "no CUDA driver is installed (%s)", dlerror());
    }
    int status = find_symbols(driver, library);
    if (status != GEARS_OK) {
        return status;
    }
    CUresult result = driver->init(0);
    if (result == DRIVER_STUB_LIBRARY) {
        return REFUSE(GEARS_ERROR_NO_DEVICE, "libcuda.so.1 is the toolkit's stub, not a driver");
    }
    if (gears_driver_check(driver, result, "starting the CUDA driver") != GEARS_OK) {
        return REFUSE(GEARS_ERROR_NO_DEVICE, "%s", gears_last_error());
    }
    return GEARS_OK;
}

int gears_driver_check(const cuda_driver *driver, CUresult result, const char *doing, ...) {
    if (result == DRIVER_SUCCESS) {
        return GEARS_OK;
    }
    int status = result == DRIVER_OUT_OF_MEMORY ? GEARS_ERROR_MEMORY : GEARS_ERROR_DEVICE;
    va_list arguments;
    va_start(arguments, doing);
    gears_error_format_list(status, doing, arguments);
    va_end(arguments);
    const char *name = NULL;
    const char *text = NULL;
    driver->error_name(result, &name);
    driver->error_text(result, &text);
    return REFUSE(status, "%s: %s (%s, %u)", gears_last_error(), text ? text : "unknown error",
                  name ? name : "CUDA error", result);
}
