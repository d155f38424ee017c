/* Opens and closes a distributed scope, and gives the runtime its table of calls. */
#include "mpi/walk.h"

#include "allocator/memory.h"

#include <sched.h>
#include <stdlib.h>

static const scope_ops ops;

static int check_caller(gears_scope *scope, const char *call) {
    int status = scope ? gears_runtime_check(scope_runtime(scope)) : GEARS_OK;
    if (status == GEARS_OK && proxy_ops_of(scope) != &ops) {
        return REFUSE(GEARS_ERROR_INVALID, "%s needs a scope from gears_mpi_open", call);
    }
    if (status == GEARS_OK) {
        status = gears_check_may_block(call);
    }
    if (status == GEARS_OK && !pthread_equal(dist_of(scope)->thread, pthread_self())) {
        return REFUSE(GEARS_ERROR_INVALID, "%s is for the thread that opened the distributed scope",
                      call);
    }
    return status;
}

int gears_dist_check(gears_scope *scope, const char *call) {
    int status = check_caller(scope, call);
    const round_value *broken = status == GEARS_OK ? &dist_of(scope)->broken : NULL;
    return broken && broken->status != GEARS_OK ? REFUSE(broken->status, "%s", broken->text)
                                                : status;
}

/* ---- What a rank makes by itself. */

static int open_scopes(dist_scope *self, gears_runtime *runtime) {
    int status = gears_scope_open(runtime, &self->tasks);
    return status == GEARS_OK ? gears_scope_open(runtime, &self->transfers) : status;
}

static int close_scope(gears_scope *scope, int status) {
    int closing = scope ? gears_scope_close(scope) : GEARS_OK;
    return closing == GEARS_OK ? status : closing;
}

/* The release puts this thread's use of the scope before the acquire of whoever frees it. */
void gears_dist_scope_drop(dist_scope *self) {
    if (atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) == 1) {
        free(self);
    }
}

/* Returns an error if a borrowed gear could not be given back. */
static int free_scope(dist_scope *self) {
    int status = GEARS_OK;
    gears_reductions_abandon(&self->walk);
    LIST_EACH (link, &self->gears) {
        int destroyed = gears_dist_root_destroy(CONTAINER_OF(link, dist_gear, link));
        status = destroyed == GEARS_OK ? status : destroyed;
    }
    status = close_scope(self->tasks, status);
    status = close_scope(self->transfers, status);
    if (self->root) {
        gears_root_release(self->root);
    }
    self->broken = (round_value){.status = GEARS_ERROR_INVALID,
                                 .text = "the distributed scope has been closed"};
    gears_dist_scope_drop(self);
    return status;
}

static int make_scope(gears_runtime *runtime, MPI_Comm own, dist_scope **made) {
    dist_scope *self = gears_memory_zeroed(1, sizeof *self);
    if (!self) {
        return no_memory_for("a distributed scope");
    }
    atomic_init(&self->references, 1);
    walk_init(&self->walk, self, NULL);
    self->version = 1;
    self->replay_failure.call = UINT64_MAX;
    list_init(&self->gears);
    list_init(&self->stale);
    self->thread = pthread_self();
    self->transport.communicator = own;
    gears_mpi_lock();
    MPI_Comm_rank(own, &self->rank);
    MPI_Comm_size(own, &self->ranks);
    gears_mpi_unlock();
    self->root = gears_root_make(runtime, self, &(gears_data){.kind = GEARS_STRUCT});
    int status = self->root ? open_scopes(self, runtime) : no_memory_for("a distributed scope");
    if (status == GEARS_OK) {
        status = gears_transport_open(&self->transport, (size_t)self->ranks, &runtime->threads);
    }
    if (status != GEARS_OK) {
        free_scope(self);
        return status;
    }
    *made = self;
    return GEARS_OK;
}

/* ---- What the ranks do together. */

static int check_mpi(MPI_Comm communicator) {
    int has_started = 0;
    int has_ended = 0;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    if (!has_started || has_ended) {
        return REFUSE(GEARS_ERROR_INVALID, "MPI is not running: call MPI_Init_thread first");
    }
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_SERIALIZED) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "MPI runs at %s, and Gears calls it from its own threads: "
                      "ask MPI_Init_thread for MPI_THREAD_SERIALIZED or more",
                      level == MPI_THREAD_SINGLE ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED");
    }
    int joins_two_groups = 0;
    if (communicator != MPI_COMM_NULL) {
        MPI_Comm_test_inter(communicator, &joins_two_groups);
    }
    if (communicator == MPI_COMM_NULL || joins_two_groups) {
        return REFUSE(GEARS_ERROR_INVALID, "the communicator is null, or an intercommunicator");
    }
    return GEARS_OK;
}

/* Called with the MPI lock. It unlocks between polls, so that another scope's transport can go
 * on. */
static int await_request(MPI_Request *request) {
    int is_over = 0;
    int result = MPI_Test(request, &is_over, MPI_STATUS_IGNORE);
    while (result == MPI_SUCCESS && !is_over) {
        gears_mpi_unlock();
        sched_yield();
        gears_mpi_lock();
        result = MPI_Test(request, &is_over, MPI_STATUS_IGNORE);
    }
    return result;
}

/* Until the duplicate exists, errors go to the user's handler, which may return them. */
static int duplicate(MPI_Comm communicator, MPI_Comm *own) {
    MPI_Request request = MPI_REQUEST_NULL;
    gears_mpi_lock();
    int status = check_mpi(communicator);
    if (status == GEARS_OK && (MPI_Comm_idup(communicator, own, &request) != MPI_SUCCESS ||
                               await_request(&request) != MPI_SUCCESS)) {
        status = REFUSE(GEARS_ERROR_SYSTEM, "MPI cannot duplicate the communicator");
    }
    if (status == GEARS_OK) {
        MPI_Comm_set_errhandler(*own, MPI_ERRORS_ARE_FATAL);
    }
    gears_mpi_unlock();
    return status;
}

/* Returns this rank's error, or else another rank's. */
static int agree_to_open(MPI_Comm own, int status) {
    int worst = status;
    MPI_Request request = MPI_REQUEST_NULL;
    gears_mpi_lock();
    MPI_Iallreduce(MPI_IN_PLACE, &worst, 1, MPI_INT, MPI_MIN, own, &request);
    await_request(&request);
    gears_mpi_unlock();
    if (status == GEARS_OK && worst != GEARS_OK) {
        return REFUSE(worst, "another rank cannot open the scope: %s", gears_status_text(worst));
    }
    return status;
}

static void free_communicator(MPI_Comm own) {
    gears_mpi_lock();
    MPI_Comm_free(&own);
    gears_mpi_unlock();
}

int gears_mpi_open(gears_runtime *runtime, MPI_Comm communicator, gears_scope **scope) {
    MPI_Comm own = MPI_COMM_NULL;
    int of_place = CLEAR_HANDLE(scope);
    int status = gears_check_may_block(__func__);
    if (status == GEARS_OK) {
        status = duplicate(communicator, &own);
    }
    if (status != GEARS_OK) {
        return status;
    }
    dist_scope *self = NULL;
    status = of_place == GEARS_OK ? gears_runtime_check(runtime) : of_place;
    status = agree_to_open(own, status == GEARS_OK ? make_scope(runtime, own, &self) : status);
    if (status != GEARS_OK) {
        if (self) {
            gears_transport_close(&self->transport);
            free_scope(self);
        }
        free_communicator(own);
        return status;
    }
    gears_round_open(self);
    distributed_attach(&self->outer, runtime, &ops);
    *scope = &self->outer.scope;
    return GEARS_OK;
}

static int wait_for_all(gears_scope *scope, int64_t timeout_ms) {
    int status = gears_dist_check(scope, "gears_wait");
    if (status != GEARS_OK) {
        return status;
    }
    return timeout_ms < 0 ? gears_dist_finish(dist_of(scope), CALL_WAIT)
                          : dist_refuse_timeout("gears_wait");
}

static int cancel(gears_scope *scope) {
    return gears_cancel(dist_of(scope)->tasks);
}

/* Once the ranks have finished alike, every message has been received, so no flush is needed. */
static int close_for_all(gears_scope *scope) {
    dist_scope *self = dist_of(scope);
    int status = check_caller(scope, "gears_scope_close");
    if (status != GEARS_OK) {
        return status;
    }
    gears_dist_release_all(self);
    status = gears_dist_check(scope, "gears_scope_close");
    if (status == GEARS_OK) {
        status = gears_dist_finish(self, CALL_CLOSE);
    }
    if (status == GEARS_ERROR_STALLED) {
        return status;
    }
    failure *cause = status == GEARS_OK ? NULL : gears_failure_make(status);
    gears_transport_close(&self->transport);
    gears_round_close(self);
    free_communicator(self->transport.communicator);
    distributed_detach(&self->outer);
    status = free_scope(self);
    status = cause ? gears_failure_report(cause, 0) : status;
    gears_failure_release(cause);
    return status;
}

static const scope_ops ops = {.refusal = "is not for a distributed scope",
                              .callback_refusal =
                                  "is not for a distributed scope, since only one rank runs a task",
                              .submit = gears_dist_submit,
                              .wait = wait_for_all,
                              .cancel = cancel,
                              .close = close_for_all,
                              .acquire = gears_dist_acquire,
                              .release = gears_dist_release,
                              .destroy = gears_dist_destroy,
                              .view = gears_dist_view,
                              .replay = gears_dist_replay,
                              .replay_while = gears_dist_replay_while,
                              .record = gears_dist_record,
                              .end_recording = gears_dist_end_recording};

int gears_mpi_describe_sized(gears_scope *scope, gears_mpi_info *info, size_t size) {
    int status = info ? check_caller(scope, "gears_mpi_describe")
                      : refuse_null("the place for the description");
    if (status == GEARS_OK) {
        dist_scope *self = dist_of(scope);
        dist_counts all = self->counts;
        spin_take(&self->looped.lock);
        counts_add(&all, &self->looped.counts);
        spin_give(&self->looped.lock);
        gears_mpi_info own = {self->rank,   self->ranks,    all.tasks,       all.sends,
                              all.receives, all.bytes_sent, self->bytes_held};
        memset(info, 0, size);
        memcpy(info, &own, lesser(size, sizeof own));
    }
    return status;
}
