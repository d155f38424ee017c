/* Submitting a task: its accesses, its frame, and the object that it keeps alive. */
#include "native.h"

enum {
    ON_STACK = 16 /* accesses */
};

/* A tuple of a handle or None, a mode, and a key. */
static bool read_access(PyObject *item, gears_access *access) {
    PyObject *gear = PyTuple_GetItem(item, 0);
    PyObject *key = gear ? PyTuple_GetItem(item, 2) : NULL;
    if (!key) {
        return false;
    }
    access->mode = PyLong_AsUnsignedLongLong(PyTuple_GetItem(item, 1));
    access->key = PyLong_AsUnsignedLongLong(key);
    access->gear = gear == Py_None ? NULL : gear_in(gear);
    return !PyErr_Occurred();
}

/* The task or its graph takes over a reference to `kept`, unless the task is refused. */
static int submit_keeping(const handle *to, gears_scope *scope, gears_task *task, PyObject *kept) {
    if (kept == Py_None) {
        return gears_submit(scope, task);
    }
    reference *held = reference_make(kept);
    if (!held) {
        return GEARS_ERROR_MEMORY;
    }
    if (to->kind == HANDLE_RECORDER) {
        int status = gears_record_defer(scope, reference_retire, held);
        return status == GEARS_OK ? gears_submit(scope, task) : status;
    }
    task->on_outcome = reference_retire_at_outcome;
    task->user = held;
    int status = gears_submit(scope, task);
    if (status != GEARS_OK) {
        reference_retire(held);
    }
    return status;
}

/* `accesses` has room for the list. No Python code runs from the checks to the submission. */
static PyObject *submit_listed(PyObject *to, gears_task task, PyObject *list,
                               gears_access *accesses, PyObject *kept) {
    for (size_t index = 0; index < task.access_count; index++) {
        if (!read_access(PyList_GetItem(list, (Py_ssize_t)index), &accesses[index])) {
            return NULL;
        }
    }
    gears_scope *scope = scope_in(to);
    if (!scope) {
        return NULL;
    }
    task.accesses = accesses;
    int status = submit_keeping((handle *)to, scope, &task, kept);
    return PyErr_Occurred() ? NULL : submission_result(status);
}

static PyObject *submit_described(PyObject *to, gears_task *task, PyObject *list, PyObject *kept) {
    task->access_count = (size_t)PyList_Size(list);
    if (task->access_count <= ON_STACK) {
        gears_access accesses[ON_STACK];
        return submit_listed(to, *task, list, accesses, kept);
    }
    gears_access *accesses = PyMem_Calloc(task->access_count, sizeof *accesses);
    PyObject *result = accesses ? submit_listed(to, *task, list, accesses, kept) : PyErr_NoMemory();
    PyMem_Free(accesses);
    return result;
}

/* The frame is as long as the segment says, or else is empty and stands for a pointer to `kept`. */
static PyObject *submit(PyObject *module, PyObject *arguments) {
    (void)module;
    references_drop_retired();
    PyObject *to = NULL;
    PyObject *segment = NULL;
    PyObject *list = NULL;
    PyObject *kept = NULL;
    const char *frame = NULL;
    Py_ssize_t frame_size = 0;
    int priority = 0;
    int is_blocking = 0;
    gears_task task = {0};
    if (!PyArg_ParseTuple(arguments, "OOO!Oy#ikpk", &to, &segment, &PyList_Type, &list, &kept,
                          &frame, &frame_size, &priority, &task.precedence, &is_blocking,
                          &task.device)) {
        return NULL;
    }
    task.code = segment_in(segment);
    if (!task.code) {
        return NULL;
    }
    task.on = task.code->cuda ? GEARS_CUDA : GEARS_CPU;
    task.priority = (gears_priority)priority;
    task.flags = is_blocking ? GEARS_BLOCKING : 0;
    task.arguments = frame_size > 0 ? (const void *)frame : (const void *)&kept;
    return submit_described(to, &task, list, kept);
}

static PyObject *find_operator(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name = NULL;
    int kind = 0;
    unsigned long size = 0;
    if (!PyArg_ParseTuple(arguments, "sCk", &name, &kind, &size)) {
        return NULL;
    }
    return PyLong_FromSize_t((uintptr_t)gears_builtin_operator(name, (char)kind, size));
}

PyMethodDef task_functions[] = {{"submit", submit, METH_VARARGS, NULL},
                                {"find_operator", find_operator, METH_VARARGS, NULL},
                                {0}};
