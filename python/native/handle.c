/* Handles, and when they are valid: see native.h. */
#include "native.h"

PyTypeObject *handle_type;

bool handle_is_valid(const handle *subject) {
    for (; subject; subject = subject->owner) {
        if (!subject->pointer || (subject->kind == HANDLE_PART &&
                                  subject->unsplits_of_whole != subject->owner->unsplits)) {
            return false;
        }
    }
    return true;
}

handle *handle_runtime(handle *subject) {
    while (subject->owner) {
        subject = subject->owner;
    }
    return subject;
}

gears_scope *handle_scope(handle *subject) {
    return gears_runtime_scope(handle_runtime(subject)->pointer);
}

static const char *why_invalid(handle *subject) {
    if (!handle_runtime(subject)->pointer) {
        return "the runtime is closed";
    }
    if (subject->kind >= HANDLE_ROOT) {
        return "the gear is closed, or is a part of one that was closed or unsplit";
    }
    return subject->kind == HANDLE_GRAPH ? "the graph is closed" : "the handle is closed";
}

/* A recorder's handle becomes its graph's, so a user can give either for the other. */
static const char *why_unwanted(const handle *subject) {
    if (subject && subject->kind == HANDLE_RECORDER) {
        return "the graph is still being recorded, or an exception ended its recording";
    }
    return subject && subject->kind == HANDLE_GRAPH ? "the graph's recording has ended"
                                                    : "it is not the kind of object that is wanted";
}

static handle *valid_handle(PyObject *object, handle_kind first, handle_kind last) {
    handle *found = Py_IS_TYPE(object, handle_type) ? (handle *)object : NULL;
    if (!found || found->kind < first || found->kind > last) {
        PyErr_SetString(PyExc_ValueError, why_unwanted(found));
        return NULL;
    }
    if (!handle_is_valid(found)) {
        PyErr_SetString(PyExc_ValueError, why_invalid(found));
        return NULL;
    }
    return found;
}

gears_runtime *runtime_in(PyObject *object) {
    handle *found = valid_handle(object, HANDLE_RUNTIME, HANDLE_RUNTIME);
    return found ? found->pointer : NULL;
}

gears_scope *scope_in(PyObject *object) {
    handle *found = valid_handle(object, HANDLE_RUNTIME, HANDLE_RECORDER);
    if (!found) {
        return NULL;
    }
    return found->kind == HANDLE_RUNTIME ? gears_runtime_scope(found->pointer) : found->pointer;
}

gears_gear *gear_in(PyObject *object) {
    handle *found = valid_handle(object, HANDLE_ROOT, HANDLE_VIEW);
    return found ? found->pointer : NULL;
}

gears_graph *graph_in(PyObject *object) {
    handle *found = valid_handle(object, HANDLE_GRAPH, HANDLE_GRAPH);
    return found ? found->pointer : NULL;
}

void handle_pin(handle *subject) {
    for (; subject; subject = subject->owner) {
        subject->pins++;
    }
}

void handle_unpin(handle *subject) {
    for (; subject; subject = subject->owner) {
        subject->pins--;
    }
}

handle *handle_make(handle_kind kind, handle *owner) {
    handle *made = (handle *)PyType_GenericAlloc(handle_type, 0);
    if (made) {
        made->kind = kind;
        made->owner = (handle *)Py_XNewRef((PyObject *)owner);
    }
    return made;
}

handle *handle_make_in(handle_kind kind, PyObject *owner) {
    bool is_valid = kind == HANDLE_VIEW ? gear_in(owner) != NULL : runtime_in(owner) != NULL;
    return is_valid ? handle_make(kind, (handle *)owner) : NULL;
}

PyObject *handle_unless_error(handle *made, int status) {
    if (check(status)) {
        return &made->base;
    }
    Py_DECREF(&made->base);
    return NULL;
}

/* None of this blocks. A runtime ends only by `close`, and takes the scopes that are left. */
static void end_unused(handle *unused) {
    gears_graph *graph = unused->kind == HANDLE_GRAPH ? unused->pointer : NULL;
    if (unused->kind == HANDLE_ROOT || unused->kind == HANDLE_VIEW) {
        gears_destroy(handle_scope(unused), unused->pointer);
    } else if (unused->kind == HANDLE_RECORDER) {
        gears_record_end(unused->pointer, &graph);
    }
    gears_graph_destroy(graph);
}

static void free_handle(PyObject *object) {
    handle *unused = (handle *)object;
    if (handle_is_valid(unused)) {
        end_unused(unused);
    }
    Py_XDECREF((PyObject *)unused->owner);
    PyObject_Free(unused);
    Py_DECREF((PyObject *)handle_type);
}

static PyObject *get_is_valid(PyObject *self, void *unused) {
    (void)unused;
    return PyBool_FromLong(handle_is_valid((handle *)self));
}

static PyObject *get_is_acquired(PyObject *self, void *unused) {
    (void)unused;
    return PyBool_FromLong(((handle *)self)->acquisitions > 0);
}

static PyGetSetDef properties[] = {{.name = "is_valid", .get = get_is_valid},
                                   {.name = "is_acquired", .get = get_is_acquired},
                                   {0}};

/* CPython wants a function in a pointer to data, which POSIX allows and ISO C does not. */
static PyType_Slot slots[] = {
    {Py_tp_dealloc, __extension__(void *) free_handle}, {Py_tp_getset, properties}, {0}};

PyType_Spec handle_spec = {.name = "gears._native.Handle",
                           .basicsize = sizeof(handle),
                           .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                           .slots = slots};
