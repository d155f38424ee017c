/* An acquisition, as a context manager. It is in C so that no KeyboardInterrupt can come between
 * the acquire and the `with` statement's protection, or between that and the release. */
#include "native.h"

typedef struct {
    PyObject base;
    handle *gear; /* this and the next two are references */
    PyObject *array;
    PyObject *copy; /* the bytearray behind `array`; or None if that is the gear's own memory */
    unsigned mode;
    long long timeout_ms;
    bool is_entered;
    bool is_held;
} acquisition;

PyTypeObject *acquisition_type;

static void count_acquisition(handle *gear, int change) {
    for (; gear; gear = gear->owner) {
        gear->acquisitions += change;
    }
}

/* The end of the runtime has released the gear, if the handle is no longer valid. */
static int release(acquisition *own) {
    if (!own->is_held || !handle_is_valid(own->gear)) {
        return GEARS_OK;
    }
    int status = gears_release(handle_scope(own->gear), own->gear->pointer);
    if (status == GEARS_OK) {
        own->is_held = false;
        count_acquisition(own->gear, -1);
    }
    return status;
}

static bool copy_contents(const acquisition *own, bool is_to_gear) {
    if (own->copy == Py_None) {
        return true;
    }
    gears_gear *gear = gear_in(&own->gear->base);
    return gear && copy_rows(&gears_data_of(gear)->array, own->copy, is_to_gear);
}

static PyObject *enter(PyObject *self, PyObject *unused) {
    (void)unused;
    acquisition *own = (acquisition *)self;
    if (own->is_entered) {
        return PyErr_Format(PyExc_ValueError, "an acquisition serves one `with` statement");
    }
    gears_gear *gear = gear_in(&own->gear->base);
    if (!gear) {
        return NULL;
    }
    gears_scope *scope = handle_scope(own->gear);
    own->is_entered = true;
    count_acquisition(own->gear, 1); /* now, since to end the call may run Python code */
    blocking_call call;
    blocking_begin(&call, own->gear);
    int status = gears_acquire(scope, gears_use(gear, own->mode), own->timeout_ms, NULL);
    bool has_succeeded = blocking_end(&call, status);
    own->is_held = status == GEARS_OK;
    count_acquisition(own->gear, own->is_held - 1);
    if (has_succeeded && copy_contents(own, false)) {
        return Py_NewRef(own->array);
    }
    release(own);
    return NULL;
}

static PyObject *leave(PyObject *self, PyObject *exception) {
    (void)exception;
    acquisition *own = (acquisition *)self;
    bool is_written = own->is_held && (own->mode & GEARS_WRITE) && handle_is_valid(own->gear);
    bool is_copied = !is_written || copy_contents(own, true);
    int status = release(own);
    return is_copied ? none_unless_error(status) : NULL;
}

static void free_acquisition(PyObject *self) {
    acquisition *own = (acquisition *)self;
    release(own);
    Py_DECREF(&own->gear->base);
    Py_DECREF(own->array);
    Py_DECREF(own->copy);
    PyObject_Free(own);
    Py_DECREF((PyObject *)acquisition_type);
}

static PyObject *prepare(PyObject *module, PyObject *arguments) {
    (void)module;
    acquisition given = {0};
    if (!PyArg_ParseTuple(arguments, "O!ILOO", handle_type, &given.gear, &given.mode,
                          &given.timeout_ms, &given.array, &given.copy)) {
        return NULL;
    }
    acquisition *made = (acquisition *)PyType_GenericAlloc(acquisition_type, 0);
    if (made) {
        given.base = made->base;
        *made = given;
        Py_INCREF(&made->gear->base);
        Py_INCREF(made->array);
        Py_INCREF(made->copy);
    }
    return (PyObject *)made;
}

static PyMethodDef methods[] = {
    {"__enter__", enter, METH_NOARGS, NULL}, {"__exit__", leave, METH_VARARGS, NULL}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, __extension__(void *) free_acquisition}, {Py_tp_methods, methods}, {0}};

PyType_Spec acquisition_spec = {.name = "gears._native.Acquisition",
                                .basicsize = sizeof(acquisition),
                                .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                                .slots = slots};

PyMethodDef acquisition_functions[] = {{"acquisition", prepare, METH_VARARGS, NULL}, {0}};
