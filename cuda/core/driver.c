/* Loading libcuda.so.1, and turning the driver's results into statuses and text. */
#include "cuda/core/driver.h"

#include <gears/cuda.h>

#include "base/error.h"

#include <dlfcn.h>
#include <stdio.h>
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

/* Returns the name of a required symbol that is missing, or NULL. */
static const char *find_symbols(cuda_driver *driver, void *library) {
    for (size_t index = 0; index < sizeof symbols / sizeof symbols[0]; index++) {
        void *address = dlsym(library, symbols[index].name);
        if (!address && symbols[index].is_required) {
            return symbols[index].name;
        }
        memcpy((char *)driver + symbols[index].offset, &address, sizeof address);
    }
    return NULL;
}

/* The library is never closed: the driver has threads of its own. Plain libcuda.so may be a
 * stub. */
static void *open_library(void) {
    return dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
}

static int find_driver(cuda_driver *driver) {
    void *library = open_library();
    if (!library) {
        return REFUSE(GEARS_ERROR_NO_DEVICE, "no CUDA driver is installed (%s)", dlerror());
    }
    const char *missing = find_symbols(driver, library);
    return missing
               ? REFUSE(GEARS_ERROR_NO_DEVICE, "the CUDA driver is too old: it has no %s", missing)
               : GEARS_OK;
}

int gears_driver_load(cuda_driver *driver) {
    int status = find_driver(driver);
    if (status != GEARS_OK) {
        return status;
    }
    CUresult result = driver->init(0);
    if (result == DRIVER_STUB_LIBRARY) {
        return REFUSE(GEARS_ERROR_NO_DEVICE, "libcuda.so.1 is the toolkit's stub, not a driver");
    }
    return gears_driver_check(result, "starting the CUDA driver");
}

/* The results after which cuda.h says to restart the process, and a device assertion. */
bool gears_driver_is_fatal(CUresult result) {
    static const CUresult fatal[] = {226, 700, 702, 710, 714, 715, 716,
                                     717, 718, 719, 721, 810, 911};
    for (size_t index = 0; index < sizeof fatal / sizeof fatal[0]; index++) {
        if (result == fatal[index]) {
            return true;
        }
    }
    return false;
}

/* The stub, and the driver for a code that it does not know, leave the strings unwritten. */
const char *gears_cuda_result_format(int result, char *text, size_t size) {
    const char *name = NULL;
    const char *words = NULL;
    cuda_driver driver;
    void *library = open_library();
    if (library && !find_symbols(&driver, library)) {
        driver.error_name((CUresult)result, &name);
        driver.error_text((CUresult)result, &words);
    }
    if (name && words) {
        snprintf(text, size, "%s (%s, %d)", words, name, result);
    } else {
        snprintf(text, size, "CUDA result %d", result);
    }
    return text;
}

int gears_driver_explain(CUresult result) {
    char doing[ERROR_TEXT_SIZE];
    snprintf(doing, sizeof doing, "%s", gears_last_error());
    char reason[256];
    gears_cuda_result_format((int)result, reason, sizeof reason);
    int status = result == DRIVER_OUT_OF_MEMORY ? GEARS_ERROR_MEMORY : GEARS_ERROR_DEVICE;
    return REFUSE(status, "%s: %s", doing, reason);
}

int gears_driver_check(CUresult result, const char *doing, ...) {
    if (result == DRIVER_SUCCESS) {
        return GEARS_OK;
    }
    va_list arguments;
    va_start(arguments, doing);
    gears_error_format_list(GEARS_ERROR_DEVICE, doing, arguments);
    va_end(arguments);
    return gears_driver_explain(result);
}
