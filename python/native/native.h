/* gears._native: the part of the Python package that must be C, on the public API of Gears and the
 * stable ABI of CPython. The package has the checks of arguments and all that concerns NumPy. This
 * module keeps handles valid, runs tasks, and holds references for as long as Gears needs them.
 *
 * Invariant: no thread waits for the GIL while it has a lock of the library's. Only a task's
 * segment and a blocking call's own thread take the GIL; every other callback merely retires a
 * reference (reference.c). So calls of Gears that do not block are made with the GIL held, and are
 * atomic with the check of their handles. */
#ifndef GEARS_PYTHON_NATIVE_H
#define GEARS_PYTHON_NATIVE_H

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <gears/cuda.h>
#include <gears/gears.h>

/* ---- reference.c: references that any thread may give up, with or without the GIL. */

typedef struct reference reference;

/* Takes a new reference to `object`. Returns NULL, with an exception set, if there is no memory. */
reference *reference_make(PyObject *object);

/* A gears_cleanup, and a gears_outcome_callback: the reference is dropped later, with the GIL. */
void reference_retire(void *held);
void reference_retire_at_outcome(const gears_outcome *outcome, void *held);

/* Drops the references that have been retired, which may run any Python code. */
void references_drop_retired(void);

/* Returns the exception that is being raised, with its traceback, and clears it; and raises such a
 * one, whose reference it steals. */
PyObject *take_exception(void);
void raise_again(PyObject *exception);

/* Ends a segment in which Python has raised an exception, which goes with the failure. */
int fail_for_exception(gears_context *ctx);

/* Returns whether `status` is GEARS_OK. If not, it raises the exception of the task that a wait has
 * just reported on this thread, or else a TimeoutError or a gears.Error. */
bool check(int status);

/* The end of most calls: returns None, or NULL with the exception of `check`. */
PyObject *none_unless_error(int status);

/* The same for a submission: True, or False if there is no room yet. */
PyObject *submission_result(int status);

extern PyObject *error_type;

/* ---- handle.c */

typedef enum {
    HANDLE_RUNTIME,
    HANDLE_SCOPE,
    HANDLE_RECORDER,
    HANDLE_GRAPH,
    HANDLE_ROOT, /* a gear that was borrowed */
    HANDLE_PART,
    HANDLE_VIEW
} handle_kind;

/* A pointer from Gears, as a Python object. It is *valid* while it is open, its owner is valid, and
 * for a part its whole has not been unsplit. The GIL guards all of it. */
typedef struct handle {
    PyObject base;
    handle_kind kind;
    void *pointer;              /* NULL once it is closed */
    struct handle *owner;       /* a reference; NULL for a runtime */
    uint64_t unsplits;          /* of this gear */
    uint64_t unsplits_of_whole; /* when this part was made */
    /* It cannot be closed or unsplit while either of these is above 0. They count for what it owns
     * too. */
    int pins;         /* the calls that use it without the GIL */
    int acquisitions; /* of a gear */
} handle;

extern PyType_Spec handle_spec;
extern PyTypeObject *handle_type;

/* Makes one that is closed, for the caller to set its pointer. It runs no Python code. */
handle *handle_make(handle_kind kind, handle *owner);

/* The same, if `owner` is valid, and is a gear for a view and else a runtime. */
handle *handle_make_in(handle_kind kind, PyObject *owner);

/* The runtime that it belongs to, and that one's own scope. */
handle *handle_runtime(handle *subject);
gears_scope *handle_scope(handle *subject);

/* Each returns NULL, with an exception set, unless `object` is a valid handle of such a kind. */
gears_runtime *runtime_in(PyObject *object);
gears_scope *scope_in(PyObject *object); /* a runtime's own, another, or a recorder */
gears_gear *gear_in(PyObject *object);
gears_graph *graph_in(PyObject *object);

bool handle_is_valid(const handle *subject);

/* Pins or unpins a handle and its owners. */
void handle_pin(handle *subject);
void handle_unpin(handle *subject);

/* Returns the handle if `status` is GEARS_OK. Otherwise drops it, and raises as `check` does. */
PyObject *handle_unless_error(handle *made, int status);

/* ---- The module's functions, which _native.pyi describes. runtime.c has the others. */

extern PyMethodDef acquisition_functions[]; /* acquisition.c */
extern PyMethodDef copy_functions[];        /* copy.c */
extern PyMethodDef gear_functions[];        /* gear.c */
extern PyMethodDef task_functions[];        /* task.c */

/* ---- gil.c */

typedef struct {
    PyGILState_STATE before;
    int64_t since_ns;
} gil_hold;

/* For a thread that runs a task. */
gil_hold gil_take(void);
void gil_give(gil_hold hold);

/* As PyEval_RestoreThread, but ahead of the tasks that have not asked yet. */
void gil_take_first(PyThreadState *state);

/* Returns false, with an exception set, if it fails. */
bool gil_set_up(void);

/* ---- blocking.c */

typedef struct blocking_call {
    handle *subject;
    PyThreadState *state;
    PyObject *interruption; /* the exception of a signal handler, or of the runtime's end */
    struct blocking_call *outer;
} blocking_call;

/* These bracket a call of Gears, for which they pin a valid handle and give up the GIL. The second
 * returns as `check` does, but an interruption is raised even if the call has succeeded. */
void blocking_begin(blocking_call *call, handle *subject);
bool blocking_end(blocking_call *call, int status);

/* The `interrupts` of every runtime. */
bool blocking_is_interrupted(void *unused);

/* Whether this thread is in such a call, as a signal handler may be. */
bool blocking_is_under_way(void);

/* ---- acquisition.c and copy.c */

extern PyType_Spec acquisition_spec;
extern PyTypeObject *acquisition_type;

/* Between an array and a bytearray of its rows with no gaps. Returns false with an exception set.
 */
bool copy_rows(const gears_array *array, PyObject *copy, bool is_to_array);

/* ---- segment.c: what tasks run. */

extern PyMethodDef segment_functions[];

/* The descriptor in an object from one of those functions; or NULL, with an exception set. */
gears_code *segment_in(PyObject *object);

/* The task whose function this thread is in, or NULL. */
extern _Thread_local gears_context *running_task;

/* Python has addresses as numbers. */
static inline void *as_pointer(unsigned long long address) {
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

#endif
