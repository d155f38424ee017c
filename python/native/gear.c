/* The module's functions for gears: borrowing, cutting and destroying them. */
#include "native.h"

/* To borrow on a GPU may open it. */
static bool borrow_on_device(handle *runtime, const gears_data *data, void *stream, reference *kept,
                             gears_gear **gear) {
    gears_scope *scope = handle_scope(runtime);
    blocking_call call;
    blocking_begin(&call, runtime);
    return blocking_end(&call,
                        gears_cuda_borrow(scope, data, stream, reference_retire, kept, gear));
}

static PyObject *borrow(PyObject *module, PyObject *arguments) {
    (void)module;
    references_drop_retired();
    PyObject *runtime = NULL;
    PyObject *owner = NULL;
    unsigned long long address = 0;
    unsigned long long stream = 0;
    int is_on_device = 0;
    gears_data data = {.kind = GEARS_ARRAY};
    gears_array *array = &data.array;
    if (!PyArg_ParseTuple(arguments, "OOz(Kkkkk)pK", &runtime, &owner, &data.name, &address,
                          &array->element_size, &array->rows, &array->columns, &array->stride,
                          &is_on_device, &stream)) {
        return NULL;
    }
    array->pointer = as_pointer(address);
    handle *made = handle_make_in(HANDLE_ROOT, runtime);
    reference *kept = made ? reference_make(owner) : NULL;
    if (!kept) {
        Py_XDECREF((PyObject *)made);
        return NULL;
    }
    gears_gear *gear = NULL;
    bool is_borrowed =
        is_on_device
            ? borrow_on_device(made->owner, &data, as_pointer(stream), kept, &gear)
            : check(gears_borrow(handle_scope(made), &data, reference_retire, kept, &gear));
    made->pointer = gear;
    if (!is_borrowed) {
        reference_retire(kept);
        Py_CLEAR(made);
    }
    return (PyObject *)made;
}

/* Handles for so many parts, all closed. */
static PyObject *make_parts(handle *whole, Py_ssize_t count) {
    PyObject *parts = PyTuple_New(count);
    for (Py_ssize_t index = 0; parts && index < count; index++) {
        handle *part = handle_make(HANDLE_PART, whole);
        if (!part || PyTuple_SetItem(parts, index, &part->base) != 0) {
            Py_CLEAR(parts);
        }
    }
    return parts;
}

static bool cut_into(PyObject *parts, handle *whole, size_t down, size_t across) {
    gears_gear **gears = PyMem_Calloc(down * across, sizeof *gears);
    if (!gears) {
        PyErr_NoMemory();
        return false;
    }
    bool is_cut = gear_in(&whole->base) &&
                  check(gears_tile(handle_scope(whole), whole->pointer, down, across, gears));
    for (size_t index = 0; is_cut && index < down * across; index++) {
        handle *part = (handle *)PyTuple_GetItem(parts, (Py_ssize_t)index);
        part->pointer = gears[index];
        part->unsplits_of_whole = whole->unsplits;
    }
    PyMem_Free(gears);
    return is_cut;
}

static PyObject *tile(PyObject *module, PyObject *arguments) {
    (void)module;
    handle *whole = NULL;
    int down = 0;
    int across = 0;
    if (!PyArg_ParseTuple(arguments, "O!ii", handle_type, &whole, &down, &across)) {
        return NULL;
    }
    PyObject *parts = make_parts(whole, (Py_ssize_t)down * across);
    if (parts && !cut_into(parts, whole, (size_t)down, (size_t)across)) {
        Py_CLEAR(parts);
    }
    return parts;
}

/* Whether a gear may be closed or unsplit now. */
static bool is_free(PyObject *object) {
    if (!gear_in(object)) {
        return false;
    }
    const handle *gear = (handle *)object;
    if (gear->pins + gear->acquisitions > 0) {
        PyErr_SetString(PyExc_ValueError, "the gear is acquired, or a thread is waiting for it");
        return false;
    }
    return true;
}

static PyObject *unsplit(PyObject *module, PyObject *object) {
    (void)module;
    handle *whole = (handle *)object;
    if (!is_free(object)) {
        return NULL;
    }
    int status = gears_unsplit(handle_scope(whole), whole->pointer);
    whole->unsplits += status == GEARS_OK;
    return none_unless_error(status);
}

/* A view belongs to the root, and outlives an unsplit. */
static PyObject *view(PyObject *module, PyObject *arguments) {
    (void)module;
    handle *root = NULL;
    gears_region region;
    if (!PyArg_ParseTuple(arguments, "O!(kkkk)", handle_type, &root, &region.row, &region.column,
                          &region.rows, &region.columns)) {
        return NULL;
    }
    handle *made = handle_make_in(HANDLE_VIEW, &root->base);
    if (!made) {
        return NULL;
    }
    gears_gear *gear = NULL;
    int status = gears_view(handle_scope(root), root->pointer, &region, &gear);
    made->pointer = gear;
    return handle_unless_error(made, status);
}

static PyObject *region_of(PyObject *module, PyObject *object) {
    (void)module;
    gears_gear *gear = gear_in(object);
    gears_region region = gears_region_of(gear);
    return gear ? Py_BuildValue("kkkk", region.row, region.column, region.rows, region.columns)
                : NULL;
}

static bool destroy_in(gears_scope *scope, handle *gear) {
    int status = gears_destroy(scope, gear->pointer);
    gear->pointer = status == GEARS_OK ? NULL : gear->pointer;
    return check(status);
}

static PyObject *discard(PyObject *module, PyObject *object) {
    (void)module;
    handle *gear = (handle *)object;
    return is_free(object) && destroy_in(handle_scope(gear), gear) ? Py_NewRef(Py_None) : NULL;
}

/* The gear is destroyed in a scope of its own, so that to wait for that is to wait for no more. */
static PyObject *destroy(PyObject *module, PyObject *object) {
    (void)module;
    handle *gear = (handle *)object;
    handle *made = is_free(object) ? handle_make(HANDLE_SCOPE, handle_runtime(gear)) : NULL;
    if (!made) {
        return NULL;
    }
    gears_scope *scope = NULL;
    if (!check(gears_scope_open(made->owner->pointer, &scope)) || !destroy_in(scope, gear)) {
        Py_DECREF(&made->base);
        return NULL;
    }
    made->pointer = scope;
    return &made->base;
}

/* The gear is closed meanwhile, since the call destroys it at a moment when we lack the GIL. */
static PyObject *return_on_stream(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *object = NULL;
    unsigned long long stream = 0;
    if (!PyArg_ParseTuple(arguments, "OK", &object, &stream) || !is_free(object)) {
        return NULL;
    }
    handle *own = (handle *)object;
    gears_scope *scope = handle_scope(own);
    gears_gear *gear = own->pointer;
    own->pointer = NULL;
    blocking_call call;
    blocking_begin(&call, own);
    int status = gears_cuda_return(scope, gear, as_pointer(stream), GEARS_FOREVER);
    bool has_succeeded = blocking_end(&call, status);
    own->pointer = status == GEARS_OK ? NULL : gear;
    return has_succeeded ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef gear_functions[] = {{"borrow", borrow, METH_VARARGS, NULL},
                                {"tile", tile, METH_VARARGS, NULL},
                                {"unsplit", unsplit, METH_O, NULL},
                                {"view", view, METH_VARARGS, NULL},
                                {"region_of", region_of, METH_O, NULL},
                                {"discard", discard, METH_O, NULL},
                                {"destroy", destroy, METH_O, NULL},
                                {"return_on_stream", return_on_stream, METH_VARARGS, NULL},
                                {0}};
