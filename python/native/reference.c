/* References that the library gives up on threads that do not have the GIL, and the exceptions that
 * travel in them. */
#include "native.h"

#include <stdatomic.h>
#include <stdlib.h>

struct reference {
    gears_attachment attachment; /* used only for an exception */
    PyObject *object;            /* NULL once a wait has taken an exception */
    atomic_size_t holders;       /* the library, and each wait that has reported it */
    reference *next_retired;
};

/* A stack that is only ever taken whole. A push's release pairs with the acquire of the taker. */
static _Atomic(reference *) retired;

/* The exception that the wait or the acquire of this thread has reported, until `check`. */
static _Thread_local reference *reported;

PyObject *error_type;

void reference_retire(void *held) {
    reference *own = held;
    /* Each holder's release puts its use before the acquire of the last. */
    if (atomic_fetch_sub_explicit(&own->holders, 1, memory_order_acq_rel) > 1) {
        return;
    }
    own->next_retired = atomic_load_explicit(&retired, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&retired, &own->next_retired, own,
                                                  memory_order_release, memory_order_relaxed)) {
    }
}

void reference_retire_at_outcome(const gears_outcome *outcome, void *held) {
    (void)outcome;
    reference_retire(held);
}

/* Relaxed: the library holds it during this call. */
static void report_exception(gears_attachment *attachment) {
    reported = (reference *)attachment;
    atomic_fetch_add_explicit(&reported->holders, 1, memory_order_relaxed);
}

static void release_exception(gears_attachment *attachment) {
    reference_retire(attachment);
}

reference *reference_make(PyObject *object) {
    reference *made = malloc(sizeof *made);
    if (!made) {
        PyErr_NoMemory();
        return NULL;
    }
    *made = (reference){{report_exception, release_exception}, Py_NewRef(object), 1, NULL};
    return made;
}

void references_drop_retired(void) {
    while (atomic_load_explicit(&retired, memory_order_relaxed)) {
        reference *rest = atomic_exchange_explicit(&retired, NULL, memory_order_acquire);
        while (rest) {
            reference *dropped = rest;
            rest = rest->next_retired;
            Py_XDECREF(dropped->object);
            free(dropped);
        }
    }
}

PyObject *take_exception(void) {
    PyObject *type = NULL;
    PyObject *value = NULL;
    PyObject *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback) {
        PyException_SetTraceback(value, traceback);
    }
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return value;
}

void raise_again(PyObject *exception) {
    PyErr_Restore(Py_NewRef((PyObject *)Py_TYPE(exception)), exception,
                  PyException_GetTraceback(exception));
}

/* The library's error text is set last, since Python code could call the library. */
int fail_for_exception(gears_context *ctx) {
    PyObject *exception = take_exception();
    PyObject *text = PyObject_Repr(exception);
    const char *message = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    message = message ? message : "it raised an exception";
    reference *held = reference_make(exception);
    PyErr_Clear();
    Py_DECREF(exception);
    int status =
        held ? gears_fail_with(ctx, &held->attachment, message) : gears_fail(ctx, "%s", message);
    Py_XDECREF(text);
    return status;
}

/* Steals `cause`, which may be NULL. A message may have been cut in the middle of a character. */
static void raise_error(int status, PyObject *cause) {
    const char *text = gears_last_error();
    PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    PyObject *error = message ? PyObject_CallFunction(error_type, "Ni", message, status) : NULL;
    if (!error) {
        Py_XDECREF(cause);
        return;
    }
    if (cause) {
        PyException_SetCause(error, cause);
    }
    PyErr_SetObject(error_type, error);
    Py_DECREF(error);
}

/* The first wait to raise an exception takes it. Its traceback then grows by the waiter's frames,
 * which may have the very gear whose poison would keep it, out of the collector's sight. */
bool check(int status) {
    if (status == GEARS_OK) {
        return true;
    }
    reference *held = reported;
    reported = NULL;
    PyObject *exception = held ? held->object : NULL;
    if (exception && status == GEARS_ERROR_FAILED) {
        held->object = NULL;
        raise_again(exception);
    } else if (status == GEARS_ERROR_TIMEOUT) {
        PyErr_Format(PyExc_TimeoutError, "%s", gears_last_error());
    } else {
        raise_error(status, Py_XNewRef(exception));
    }
    if (held) {
        reference_retire(held);
    }
    return false;
}

PyObject *none_unless_error(int status) {
    return check(status) ? Py_NewRef(Py_None) : NULL;
}

PyObject *submission_result(int status) {
    if (status == GEARS_ERROR_BUSY) {
        return Py_NewRef(Py_False);
    }
    return check(status) ? Py_NewRef(Py_True) : NULL;
}
