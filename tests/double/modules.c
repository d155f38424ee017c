/* Modules and launches. */
#include "double/inside.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    USUAL_SHARED = 48 << 10,
    MOST_SHARED = 227 << 10
};

static unsigned allowed_shared = USUAL_SHARED; /* only one twin uses any */

/* It knows a binary by its first byte, and of PTX only the version and that it has a kernel. */
static CUresult check_image(const char *image, char *log, size_t log_size) {
    if (*image == 0x7f || *image == 0x50) {
        return DRIVER_SUCCESS;
    }
    const char *version = strstr(image, ".version ");
    if (!version) {
        return DRIVER_INVALID_IMAGE;
    }
    if (strtod(version + strlen(".version "), NULL) > 9.05) {
        return DRIVER_UNSUPPORTED_PTX_VERSION;
    }
    if (strstr(image, ".entry") && (unsigned char)*image < 0x80) {
        return DRIVER_SUCCESS;
    }
    const char *last_line = strrchr(image, '\n');
    snprintf(log, log_size, "syntax error near '%.40s'", last_line ? last_line + 1 : image);
    return INVALID_PTX;
}

/* So that two modules can have a kernel of one name, and give different results. */
static uint32_t factor_in(const char *image) {
    const char *const declaration = ".u32 factor = ";
    const char *found = strstr(image, declaration);
    return found ? (uint32_t)strtoul(found + strlen(declaration), NULL, 10) : 0;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
    BEGIN_CALL(NEEDS_CONTEXT);
    bool has_log =
        count == 2 && options[0] == DRIVER_JIT_ERROR_LOG && options[1] == DRIVER_JIT_ERROR_LOG_SIZE;
    CUresult result =
        check_image(image, has_log ? values[0] : NULL, has_log ? (uintptr_t)values[1] : 0);
    if (result == DRIVER_SUCCESS) {
        *module = malloc(sizeof **module);
        require(*module, "the test needs more memory than there is");
        **module = (struct CUmod_st){.context = current_context(), .factor = factor_in(image)};
        const char *comment = *(const char *)image == '.' ? strstr(image, "\n// ") : NULL;
        snprintf((*module)->operation, sizeof((*module)->operation), "%s",
                 comment ? comment + 4 : "");
        (*module)->context->objects++;
    }
    return result;
}

CUresult cuModuleUnload(CUmodule module) {
    BEGIN_RELEASE(NEEDS_CONTEXT);
    require(refusal != DRIVER_SUCCESS || !streams_have_kernel_of(module),
            "a module is unloaded while it is in use");
    require(module->graph_nodes == 0, "a module is unloaded before a graph that has its kernel");
    while (module->functions) {
        CUfunction function = module->functions;
        module->functions = function->next;
        free(function);
    }
    module->context->objects--;
    free(module);
    return refusal;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    BEGIN_CALL(NEEDS_CONTEXT);
    if (module->context != current_context()) {
        return INVALID_CONTEXT;
    }
    CUfunction known = find_kernel(name);
    if (!known) {
        return NOT_FOUND;
    }
    *function = malloc(sizeof **function);
    require(*function, "the test needs more memory than there is");
    **function = *known;
    (*function)->module = module;
    (*function)->next = module->functions;
    module->functions = *function;
    return DRIVER_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    BEGIN_CALL(NEEDS_CONTEXT);
    *value = function->most_threads;
    return attribute == DRIVER_FUNCTION_MAX_THREADS ? DRIVER_SUCCESS : DRIVER_INVALID_VALUE;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    BEGIN_CALL(NEEDS_CONTEXT);
    if (!function || attribute != DRIVER_FUNCTION_MAX_DYNAMIC_SHARED || value > MOST_SHARED) {
        return DRIVER_INVALID_VALUE;
    }
    allowed_shared = (unsigned)value;
    return DRIVER_SUCCESS;
}

static size_t first_word(CUfunction function, size_t parameter) {
    size_t word = 0;
    for (size_t index = 0; index < parameter; index++) {
        word += words_of(function->sizes[index]);
    }
    return word;
}

#if !IS_OLD_DRIVER
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size) {
    BEGIN_CALL(NEEDS_CONTEXT);
    if (index >= MAX_ARGUMENTS || function->sizes[index] == 0) {
        return DRIVER_INVALID_VALUE;
    }
    *offset = first_word(function, index) * sizeof(uint64_t);
    *size = function->sizes[index];
    return DRIVER_SUCCESS;
}
#endif

static bool is_too_large(const unsigned *grid, const unsigned *block) {
    return grid[0] > INT32_MAX || grid[1] > UINT16_MAX || grid[2] > UINT16_MAX || block[2] > 64;
}

CUresult describe_kernel(const driver_kernel_node *kernel, stream_work *work) {
    CUfunction function = kernel->function;
    const unsigned *grid = kernel->grid;
    const unsigned *block = kernel->block;
    uint64_t block_size = (uint64_t)block[0] * block[1] * block[2];
    *work = (stream_work){.run = function->run,
                          .module = function->module,
                          .source = function->source,
                          .threads = block_size * grid[0] * grid[1] * grid[2],
                          .geometry = {grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                       kernel->shared_bytes}};
    if (kernel->extra || work->threads == 0 || block_size > (uint64_t)function->most_threads ||
        kernel->shared_bytes > allowed_shared || is_too_large(grid, block)) {
        return DRIVER_INVALID_VALUE;
    }
    for (size_t index = 0; function->sizes[index]; index++) {
        memcpy(&work->arguments[first_word(function, index)], kernel->arguments[index],
               function->sizes[index]);
    }
    if (function->cycles_argument) {
        work->duration_ns = (int64_t)work->arguments[function->cycles_argument] / 2;
    }
    return DRIVER_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra) {
    BEGIN_CALL(NEEDS_CONTEXT);
    driver_kernel_node kernel = {
        function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, arguments,
        extra};
    stream_work work;
    CUresult result = describe_kernel(&kernel, &work);
    return result == DRIVER_SUCCESS ? enqueue(stream, &work) : result;
}
