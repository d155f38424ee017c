/* The three kinds of segment: one calls a Python function, one a native function, and one is a
 * kernel. A descriptor lies in a capsule, which the package keeps while a task may reach it. */
#include "native.h"

#include <stdlib.h>

_Thread_local gears_context *running_task;

static PyObject *is_in_call(PyObject *module, PyObject *unused) {
    (void)module;
    (void)unused;
    return PyBool_FromLong(running_task != NULL || blocking_is_under_way());
}

/* ---- Python functions. The frame points to a tuple: the function, and a tuple of its arguments.
 */

static int call_with_gil(gears_context *ctx, PyObject *call) {
    references_drop_retired();
    PyObject *result = PyObject_Call(PyTuple_GetItem(call, 0), PyTuple_GetItem(call, 1), NULL);
    if (!result) {
        return fail_for_exception(ctx);
    }
    Py_DECREF(result);
    return gears_exit(ctx);
}

/* A task that is cancelled while it waits for the GIL does not start. */
static int call_python(gears_context *ctx, void *frame) {
    if (!Py_IsInitialized()) {
        return gears_fail(ctx, "Python is shutting down");
    }
    running_task = ctx;
    gil_hold hold = gil_take();
    int step = gears_is_cancelled(ctx) ? gears_exit(ctx) : call_with_gil(ctx, *(PyObject **)frame);
    gil_give(hold);
    running_task = NULL;
    return step;
}

/* ---- Native functions.
 *
 * On Linux, x86-64 and AArch64 pass the first eight floating-point arguments in registers of their
 * own. All others go in order into the integer registers and then into words of the stack, which
 * the caller frees. So one call with eight doubles and enough words reaches any function whose
 * parameters are pointers and numbers, and needs no libffi. */

enum {
    MOST_REALS = 8,
    MOST_WORDS = 24
};

typedef enum {
    WORD_AS_GIVEN,
    WORD_POINTER, /* of the slot whose number the word is */
    WORD_STRIDE   /* likewise */
} word_source;

typedef void any_function(double, double, double, double, double, double, double, double, uint64_t,
                          uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                          uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                          uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                          uint64_t, uint64_t);

/* _functions.py packs this. A float is in the low half of its double. */
typedef struct {
    any_function *function;
    double reals[MOST_REALS];
    uint64_t words[MOST_WORDS];
    uint8_t sources[MOST_WORDS];
} native_frame;

static int call_native(gears_context *ctx, void *frame) {
    native_frame *call = frame;
    const double *r = call->reals;
    uint64_t *w = call->words;
    for (size_t index = 0; index < MOST_WORDS; index++) {
        if (call->sources[index] != WORD_AS_GIVEN) {
            const gears_array *array = &gears_slot(ctx, w[index])->array;
            bool is_stride = call->sources[index] == WORD_STRIDE;
            w[index] = is_stride ? array->stride : (uintptr_t)array->pointer;
        }
    }
    running_task = ctx;
    call->function(r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7], w[0], w[1], w[2], w[3], w[4],
                   w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13], w[14], w[15], w[16],
                   w[17], w[18], w[19], w[20], w[21], w[22], w[23]);
    running_task = NULL;
    return gears_exit(ctx);
}

/* ---- Kernels. _kernel.py packs the frame, in which the scalars follow this. */

typedef struct {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes;
} kernel_frame;

static void tell_geometry(const gears_cuda_call *call, gears_cuda_geometry *geometry) {
    const kernel_frame *frame = call->frame;
    for (size_t axis = 0; axis < 3; axis++) {
        geometry->grid[axis] = frame->grid[axis];
        geometry->block[axis] = frame->block[axis];
    }
    geometry->shared_bytes = frame->shared_bytes;
}

/* ---- Descriptors. */

typedef struct {
    gears_code code;
    gears_cuda_task kernel;
    gears_cuda_parameter parameters[GEARS_CUDA_MAX_PARAMETERS];
    char name[];
} segment;

static const char capsule_name[] = "gears.segment";

gears_code *segment_in(PyObject *object) {
    segment *found = PyCapsule_GetPointer(object, capsule_name);
    return found ? &found->code : NULL;
}

/* A runtime that is still open at the interpreter's end may yet use it. */
static void free_segment(PyObject *capsule) {
    if (Py_IsInitialized()) {
        gears_code *code = segment_in(capsule);
        gears_code_unregister(code);
        free(code);
    }
}

static PyObject *make_segment(const char *name, gears_function *run, size_t frame_size) {
    size_t name_size = strlen(name) + 1;
    segment *made = calloc(1, sizeof *made + name_size);
    if (!made) {
        return PyErr_NoMemory();
    }
    made->code = (gears_code){
        .name = memcpy(made->name, name, name_size), .run = run, .frame_size = frame_size};
    PyObject *capsule = PyCapsule_New(made, capsule_name, free_segment);
    if (!capsule) {
        free(made);
    }
    return capsule;
}

static PyObject *cpu_segment(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name = NULL;
    int is_native = 0;
    if (!PyArg_ParseTuple(arguments, "sp", &name, &is_native)) {
        return NULL;
    }
    return is_native ? make_segment(name, call_native, sizeof(native_frame))
                     : make_segment(name, call_python, sizeof(PyObject *));
}

static PyObject *kernel_segment(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name = NULL;
    unsigned long kernel_module = 0;
    const char *parameters = NULL;
    Py_ssize_t size = 0;
    unsigned long frame_size = 0;
    if (!PyArg_ParseTuple(arguments, "sky#k", &name, &kernel_module, &parameters, &size,
                          &frame_size)) {
        return NULL;
    }
    size_t count = (size_t)size / sizeof(gears_cuda_parameter);
    if (count > GEARS_CUDA_MAX_PARAMETERS) {
        return PyErr_Format(PyExc_ValueError, "a kernel has at most %d parameters",
                            GEARS_CUDA_MAX_PARAMETERS);
    }
    PyObject *capsule = make_segment(name, NULL, frame_size);
    if (capsule) {
        segment *made = (segment *)segment_in(capsule);
        made->code.cuda = &made->kernel;
        made->kernel = (gears_cuda_task){
            .kernel = made->name,
            .module = as_pointer(kernel_module),
            .parameters = memcpy(made->parameters, parameters, count * sizeof *made->parameters),
            .parameter_count = count,
            .geometry = tell_geometry};
    }
    return capsule;
}

/* From an image, or from the address of a kernel that is loaded. The runtime has opened a GPU. */
static PyObject *make_module(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *object = NULL;
    const char *image = NULL;
    Py_ssize_t size = 0;
    unsigned long loaded = 0;
    gears_runtime *runtime = PyArg_ParseTuple(arguments, "Oy#k", &object, &image, &size, &loaded)
                                 ? runtime_in(object)
                                 : NULL;
    if (!runtime) {
        return NULL;
    }
    gears_cuda_module *made = NULL;
    int status = loaded ? gears_cuda_module_borrow(runtime, as_pointer(loaded), &made)
                        : gears_cuda_module_create(runtime, image, (size_t)size, &made);
    return check(status) ? PyLong_FromVoidPtr(made) : NULL;
}

PyMethodDef segment_functions[] = {{"cpu_segment", cpu_segment, METH_VARARGS, NULL},
                                   {"kernel_segment", kernel_segment, METH_VARARGS, NULL},
                                   {"make_module", make_module, METH_VARARGS, NULL},
                                   {"is_in_call", is_in_call, METH_NOARGS, NULL},
                                   {0}};
