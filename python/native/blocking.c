/* Calls of Gears that block. They are made without the GIL, and the library asks now and then
 * whether to go on, which is when Python's signal handlers run. */
#include "native.h"

/* The innermost, since a signal handler may make another. */
static _Thread_local blocking_call *current_call;

void blocking_begin(blocking_call *call, handle *subject) {
    handle_pin(subject);
    *call = (blocking_call){.subject = subject, .outer = current_call};
    current_call = call;
    call->state = PyEval_SaveThread();
}

bool blocking_is_interrupted(void *unused) {
    (void)unused;
    blocking_call *call = current_call;
    if (!call || call->interruption) {
        return call != NULL;
    }
    gil_take_first(call->state);
    if (PyErr_CheckSignals() != 0 || !runtime_in(&handle_runtime(call->subject)->base)) {
        call->interruption = take_exception();
    }
    call->state = PyEval_SaveThread();
    return call->interruption != NULL;
}

bool blocking_is_under_way(void) {
    return current_call != NULL;
}

bool blocking_end(blocking_call *call, int status) {
    gil_take_first(call->state);
    current_call = call->outer;
    handle_unpin(call->subject);
    PyObject *raised = check(status) ? NULL : take_exception();
    if (call->interruption) {
        if (status == GEARS_ERROR_TIMEOUT) {
            Py_CLEAR(raised);
        }
        if (raised) {
            PyException_SetContext(call->interruption, raised); /* a failure that came meanwhile */
        }
        raised = call->interruption;
    }
    references_drop_retired();
    if (raised) {
        raise_again(raised);
    }
    return !raised;
}
