/* The module itself, and its functions for runtimes, scopes and graphs. */
#include "native.h"

/* A scope that refuses a submission lets the package wait for room without the GIL. */
static PyObject *create_runtime(PyObject *module, PyObject *arguments) {
    (void)module;
    Py_ssize_t workers = 0;
    Py_ssize_t budget = 0;
    handle *made = PyArg_ParseTuple(arguments, "nn", &workers, &budget)
                       ? handle_make(HANDLE_RUNTIME, NULL)
                       : NULL;
    if (!made) {
        return NULL;
    }
    gears_runtime_options options = {.workers = (size_t)workers,
                                     .device_budget = (size_t)budget,
                                     .interrupts = blocking_is_interrupted};
    gears_runtime *runtime = NULL;
    int status = gears_runtime_create(&options, &runtime);
    if (status == GEARS_OK) {
        gears_scope_set_nonblocking(gears_runtime_scope(runtime), true);
    }
    made->pointer = runtime;
    return handle_unless_error(made, status);
}

/* The handle is closed first, so that no other thread begins a call. Those that are in one are
 * interrupted, and the thread that destroys the runtime waits for that. */
static PyObject *destroy_runtime(PyObject *module, PyObject *object) {
    (void)module;
    gears_runtime *runtime = runtime_in(object);
    if (!runtime) {
        return NULL;
    }
    handle *own = (handle *)object;
    own->pointer = NULL;
    while (own->pins > 0) {
        PyThreadState *state = PyEval_SaveThread();
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        PyEval_RestoreThread(state);
    }
    PyThreadState *state = PyEval_SaveThread();
    int status = gears_runtime_destroy(runtime);
    PyEval_RestoreThread(state);
    own->pointer = status == GEARS_ERROR_IN_SEGMENT ? runtime : NULL;
    return none_unless_error(status);
}

static PyObject *forget_runtime(PyObject *module, PyObject *object) {
    (void)module;
    if (!runtime_in(object)) {
        return NULL;
    }
    ((handle *)object)->pointer = NULL;
    Py_RETURN_NONE;
}

static PyObject *count_workers(PyObject *module, PyObject *object) {
    (void)module;
    gears_runtime *runtime = runtime_in(object);
    return runtime ? PyLong_FromSize_t(gears_runtime_workers(runtime)) : NULL;
}

static PyObject *cancel(PyObject *module, PyObject *object) {
    (void)module;
    gears_scope *scope = scope_in(object);
    return scope ? none_unless_error(gears_cancel(scope)) : NULL;
}

static PyObject *drop_retired(PyObject *module, PyObject *unused) {
    (void)module;
    (void)unused;
    references_drop_retired();
    Py_RETURN_NONE;
}

/* A scope other than the runtime's own has only the task that destroys one gear. So it is closed
 * as soon as that has ended. */
static PyObject *wait_for(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *object = NULL;
    long long timeout_ms = 0;
    gears_scope *scope =
        PyArg_ParseTuple(arguments, "OL", &object, &timeout_ms) ? scope_in(object) : NULL;
    if (!scope) {
        return NULL;
    }
    handle *own = (handle *)object;
    blocking_call call;
    blocking_begin(&call, own);
    int status = gears_wait(scope, timeout_ms);
    if (status == GEARS_OK && own->kind == HANDLE_SCOPE) {
        status = gears_scope_close(scope); /* nobody uses its handle again */
    }
    return blocking_end(&call, status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *open_gpu(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *object = NULL;
    Py_ssize_t index = 0;
    gears_runtime *runtime =
        PyArg_ParseTuple(arguments, "On", &object, &index) ? runtime_in(object) : NULL;
    if (!runtime) {
        return NULL;
    }
    gears_cuda_info info = {0};
    char name[256] = ""; /* a copy, since the runtime may end as soon as the call has */
    blocking_call call;
    blocking_begin(&call, (handle *)object);
    int status = gears_cuda_open(runtime, (size_t)index);
    status = status == GEARS_OK ? gears_cuda_describe(runtime, (size_t)index, &info) : status;
    snprintf(name, sizeof name, "%s", status == GEARS_OK ? info.name : "");
    return blocking_end(&call, status) ? Py_BuildValue("sKKKK", name, info.uploaded,
                                                       info.downloaded, info.launches, info.graphs)
                                       : NULL;
}

static PyObject *begin_recording(PyObject *module, PyObject *object) {
    (void)module;
    handle *made = handle_make_in(HANDLE_RECORDER, object);
    if (!made) {
        return NULL;
    }
    gears_scope *recorder = NULL;
    int status = gears_record_begin(made->owner->pointer, &recorder);
    made->pointer = recorder;
    return handle_unless_error(made, status);
}

/* The recorder's handle becomes the graph's. */
static PyObject *end_recording(PyObject *module, PyObject *object) {
    (void)module;
    gears_scope *recorder = scope_in(object);
    if (!recorder) {
        return NULL;
    }
    gears_graph *graph = NULL;
    int status = gears_record_end(recorder, &graph);
    ((handle *)object)->kind = HANDLE_GRAPH;
    ((handle *)object)->pointer = graph;
    return none_unless_error(status);
}

static PyObject *destroy_graph(PyObject *module, PyObject *object) {
    (void)module;
    gears_graph *graph = graph_in(object);
    if (!graph) {
        return NULL;
    }
    ((handle *)object)->pointer = NULL;
    gears_graph_destroy(graph);
    references_drop_retired();
    Py_RETURN_NONE;
}

static PyObject *replay(PyObject *module, PyObject *arguments) {
    (void)module;
    references_drop_retired();
    PyObject *objects[3];
    unsigned long long most = 0;
    if (!PyArg_ParseTuple(arguments, "OOOK", &objects[0], &objects[1], &objects[2], &most)) {
        return NULL;
    }
    gears_scope *scope = scope_in(objects[0]);
    gears_graph *graph = scope ? graph_in(objects[1]) : NULL;
    if (!graph) {
        return NULL;
    }
    if (objects[2] == Py_None) {
        return submission_result(gears_replay(scope, graph));
    }
    gears_gear *goes_on = gear_in(objects[2]);
    return goes_on ? submission_result(gears_replay_while(scope, graph, goes_on, most)) : NULL;
}

static PyMethodDef runtime_functions[] = {{"create_runtime", create_runtime, METH_VARARGS, NULL},
                                          {"destroy_runtime", destroy_runtime, METH_O, NULL},
                                          {"forget_runtime", forget_runtime, METH_O, NULL},
                                          {"count_workers", count_workers, METH_O, NULL},
                                          {"cancel", cancel, METH_O, NULL},
                                          {"drop_retired", drop_retired, METH_NOARGS, NULL},
                                          {"wait", wait_for, METH_VARARGS, NULL},
                                          {"open_gpu", open_gpu, METH_VARARGS, NULL},
                                          {"begin_recording", begin_recording, METH_O, NULL},
                                          {"end_recording", end_recording, METH_O, NULL},
                                          {"destroy_graph", destroy_graph, METH_O, NULL},
                                          {"replay", replay, METH_VARARGS, NULL},
                                          {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "gears._native", .m_size = -1,
                                 .m_methods = runtime_functions};

static bool fill_module(PyObject *module) {
    PyObject *errors = PyImport_ImportModule("gears._error");
    error_type = errors ? PyObject_GetAttrString(errors, "Error") : NULL;
    Py_XDECREF(errors);
    handle_type = error_type ? (PyTypeObject *)PyType_FromSpec(&handle_spec) : NULL;
    acquisition_type = handle_type ? (PyTypeObject *)PyType_FromSpec(&acquisition_spec) : NULL;
    return acquisition_type && gil_set_up() &&
           PyModule_AddObjectRef(module, "Handle", (PyObject *)handle_type) == 0 &&
           PyModule_AddStringConstant(module, "version", gears_version()) == 0 &&
           PyModule_AddFunctions(module, acquisition_functions) == 0 &&
           PyModule_AddFunctions(module, copy_functions) == 0 &&
           PyModule_AddFunctions(module, gear_functions) == 0 &&
           PyModule_AddFunctions(module, task_functions) == 0 &&
           PyModule_AddFunctions(module, segment_functions) == 0;
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill_module(module)) {
        Py_CLEAR(module);
    }
    return module;
}
