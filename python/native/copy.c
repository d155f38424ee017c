/* Copies of memory that the library owns, which no Python object may point into: an accumulator, or
 * the host's side of a gear that was borrowed on a GPU. */
#include "native.h"

bool copy_rows(const gears_array *array, PyObject *copy, bool is_to_array) {
    size_t width = array->columns * array->element_size;
    if (!PyByteArray_Check(copy) || (size_t)PyByteArray_Size(copy) != array->rows * width) {
        PyErr_SetString(PyExc_ValueError, "the array has been resized");
        return false;
    }
    for (size_t row = 0; width > 0 && row < array->rows; row++) {
        char *own = (char *)array->pointer + row * array->stride * array->element_size;
        char *packed = PyByteArray_AsString(copy) + row * width;
        memcpy(is_to_array ? own : packed, is_to_array ? packed : own, width);
    }
    return true;
}

static PyObject *copy_slot(PyObject *module, PyObject *arguments) {
    (void)module;
    unsigned long slot = 0;
    PyObject *copy = NULL;
    int is_to_slot = 0;
    if (!PyArg_ParseTuple(arguments, "kOp", &slot, &copy, &is_to_slot)) {
        return NULL;
    }
    const gears_data *data = running_task ? gears_slot(running_task, slot) : NULL;
    if (!data) {
        return PyErr_Format(PyExc_ValueError, "this thread runs no task with that slot");
    }
    return copy_rows(&data->array, copy, is_to_slot) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef copy_functions[] = {{"copy_slot", copy_slot, METH_VARARGS, NULL}, {0}};
