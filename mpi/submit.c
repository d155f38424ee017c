/* gears_submit on a distributed scope. Every rank sees every task, and finds its own part: to run
 * the task, to send its inputs or receive its outputs, or only to note which copies become
 * stale. */
#include "mpi/scope.h"

#include "task/submit/resolve.h"

#include <stdlib.h>

static dist_gear *gear_of(const gears_task *task, size_t index) {
    return CONTAINER_OF(task->accesses[index].gear, dist_gear, handle);
}

static const char *name_of_mode(uint64_t mode) {
    if (mode_commutes(mode)) {
        return "gears_commute";
    }
    return mode_reduces(mode) ? "gears_reduce" : "gears_scratch";
}

/* Every rank makes these refusals alike, so they do not break the scope. */
static int check_task(dist_scope *self, const gears_task *task) {
    if (task->access_count > GEARS_MAX_SLOTS) {
        return REFUSE(GEARS_ERROR_LIMIT, "a task has at most %d accesses", GEARS_MAX_SLOTS);
    }
    if (!task->code || (task->access_count > 0 && !task->accesses)) {
        return REFUSE(GEARS_ERROR_INVALID, "the task has no code, or no valid list of accesses");
    }
    for (size_t index = 0; index < task->access_count; index++) {
        uint64_t mode = task->accesses[index].mode;
        if (mode_is_valid(mode) && !mode_is_plain_or_promise(mode)) {
            return REFUSE(GEARS_ERROR_INVALID, "access %zu: %s is not for a distributed scope",
                          index, name_of_mode(mode));
        }
        dist_gear *gear = NULL;
        int status = gears_dist_gear_find(self, task->accesses[index].gear, &gear);
        if (status != GEARS_OK) {
            return status;
        }
        if (!mode_is_plain(mode)) {
            return REFUSE(GEARS_ERROR_INVALID, "access %zu has no valid mode", index);
        }
    }
    return GEARS_OK;
}

static void fingerprint_task(dist_scope *self, const gears_task *task) {
    dist_fingerprint_add(self, hash_text(code_name(task->code)) + CALL_SUBMIT);
    for (size_t index = 0; index < task->access_count; index++) {
        dist_fingerprint_add(
            self, mode_with_number(task->accesses[index].mode, gear_of(task, index)->number));
    }
}

static int runner_of(const gears_task *task) {
    for (size_t index = 0; index < task->access_count; index++) {
        if (mode_writes(task->accesses[index].mode)) {
            return gear_of(task, index)->owner;
        }
    }
    return task->access_count > 0 ? gear_of(task, 0)->owner : 0;
}

static int run_here(dist_scope *self, const gears_task *task) {
    gears_access few[FEW_ACCESSES];
    gears_access *accesses =
        task->access_count <= FEW_ACCESSES ? few : calloc(task->access_count, sizeof *few);
    int status = accesses ? GEARS_OK : no_memory_for("a task's accesses");
    for (size_t index = 0; status == GEARS_OK && index < task->access_count; index++) {
        status = gears_dist_gear_allocate(gear_of(task, index));
        accesses[index] =
            (gears_access){.gear = gear_of(task, index)->local, .mode = task->accesses[index].mode};
    }
    if (status == GEARS_OK) {
        gears_task local = *task;
        local.accesses = accesses;
        self->counts.tasks++;
        status = submit_ranked(self->tasks, &local, self->calls + 1);
    }
    if (accesses != few) {
        free(accesses);
    }
    return status;
}

/* A gear that is named twice goes back to its owner once. */
static int write_back_all(const gears_task *task, int runner, uint64_t call) {
    int status = GEARS_OK;
    for (size_t index = 0; status == GEARS_OK && index < task->access_count; index++) {
        dist_gear *gear = gear_of(task, index);
        if (mode_writes(task->accesses[index].mode) && gear->last_write != call) {
            gear->last_write = call;
            status = gears_copy_write_back(gear, runner);
        }
    }
    return status;
}

int gears_dist_submit(gears_scope *scope, const gears_task *task) {
    dist_scope *self = dist_of(scope);
    int status = gears_dist_check(scope, "gears_submit");
    if (status == GEARS_OK) {
        status = check_task(self, task);
    }
    if (status != GEARS_OK) {
        return status;
    }
    fingerprint_task(self, task);
    int runner = runner_of(task);
    for (size_t index = 0; status == GEARS_OK && index < task->access_count; index++) {
        if (mode_reads(task->accesses[index].mode)) {
            status = gears_copy_fetch(gear_of(task, index), runner);
        }
    }
    if (status == GEARS_OK && runner == self->rank) {
        status = run_here(self, task);
    }
    if (status == GEARS_OK) {
        status = write_back_all(task, runner, self->calls + 1);
    }
    return gears_dist_end_call(self, status);
}
