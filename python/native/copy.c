/* Copies of memory that the library owns, which no Python object may point into: an accumulator, or
 * the host's side of a gear that was borrowed on a GPU. */
#include "native.h"

/* `place` is an acquisition, or the number of a slot of the task that this thread runs. */
static const gears_array *array_at(PyObject *place) {
    if (!PyLong_Check(place)) {
        gears_gear *gear = acquired_gear_in(place);
        return gear ? &gears_data_of(gear)->array : NULL;
    }
    gears_data *data = running_task ? gears_slot(running_task, PyLong_AsSize_t(place)) : NULL;
    if (!data) {
        PyErr_SetString(PyExc_ValueError, "this thread runs no task with that slot");
    }
    return data ? &data->array : NULL;
}

static size_t bytes_of(const gears_array *array) {
    return array->rows * array->columns * array->element_size;
}

static void copy_rows(const gears_array *array, char *packed, bool is_to_array) {
    size_t width = array->columns * array->element_size;
    for (size_t row = 0; width > 0 && row < array->rows; row++) {
        char *own = (char *)array->pointer + row * array->stride * array->element_size;
        char *other = packed + row * width;
        memcpy(is_to_array ? own : other, is_to_array ? other : own, width);
    }
}

static PyObject *copy_from(PyObject *module, PyObject *place) {
    (void)module;
    const gears_array *array = array_at(place);
    PyObject *copy =
        array ? PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)bytes_of(array)) : NULL;
    if (copy) {
        copy_rows(array, PyByteArray_AsString(copy), false);
    }
    return copy;
}

static PyObject *copy_to(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *place = NULL;
    PyObject *copy = NULL;
    const gears_array *array =
        PyArg_ParseTuple(arguments, "OY", &place, &copy) ? array_at(place) : NULL;
    if (!array) {
        return NULL;
    }
    if ((size_t)PyByteArray_Size(copy) != bytes_of(array)) {
        return PyErr_Format(PyExc_ValueError, "the array has been resized");
    }
    copy_rows(array, PyByteArray_AsString(copy), true);
    Py_RETURN_NONE;
}

PyMethodDef copy_functions[] = {
    {"copy_from", copy_from, METH_O, NULL}, {"copy_to", copy_to, METH_VARARGS, NULL}, {0}};
