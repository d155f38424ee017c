/* gears_submit on a distributed scope: the walk of one task. Each rank finds its own part: to run
 * the task, to send its inputs or receive its outputs, or only to note who has what. */
#include "mpi/walk.h"

#include "task/reduce/combine.h"
#include "task/submit/resolve.h"

/* NULL for scratch memory. */
static dist_gear *gear_of(const gears_access *access) {
    return access->gear ? dist_gear_of(access->gear) : NULL;
}

#define ACCESS_EACH(access, task)                                                                  \
    for (const gears_access *(access) = (task)->accesses;                                          \
         (access) < (task)->accesses + (task)->access_count; (access)++)

/* ---- Checking. */

static int check_access(dist_scope *self, const gears_access *access, size_t index) {
    if (access->mode == GEARS_SCRATCH && !access->gear) {
        return GEARS_OK;
    }
    dist_gear *gear = NULL;
    int status = gears_dist_gear_find(self, access->gear, &gear);
    if (status == GEARS_OK && access->mode == GEARS_REDUCE) {
        return gears_operator_check(access_operator(access), access->gear);
    }
    if (status == GEARS_OK && !mode_is_plain(mode_in_order(access->mode))) {
        return REFUSE(GEARS_ERROR_INVALID, "access %zu has no valid mode", index);
    }
    return status;
}

/* Refuses an access to a tile that has the mark, and leaves that on the tiles of a reduction. */
static int check_apart(const gears_access *access, uint64_t mark) {
    PATCH_EACH (patch, gear_of(access)) {
        if (patch->tile->mark == mark) {
            return REFUSE(GEARS_ERROR_INVALID,
                          "a task that reduces into gear '%.80s' may use it in no other way",
                          patch->tile->name);
        }
        patch->tile->mark = mode_reduces(access->mode) ? mark : 0;
    }
    return GEARS_OK;
}

static int check_reductions(dist_scope *self, const gears_task *task) {
    uint64_t mark = ++self->last_mark;
    int status = GEARS_OK;
    ACCESS_EACH (access, task) {
        bool reduces = mode_reduces(access->mode);
        status = status == GEARS_OK && reduces ? check_apart(access, mark) : status;
    }
    ACCESS_EACH (access, task) {
        bool is_plain = access->gear && !mode_reduces(access->mode);
        status = status == GEARS_OK && is_plain ? check_apart(access, mark) : status;
    }
    return status;
}

int gears_walk_check(dist_scope *self, const gears_task *task) {
    if (task->access_count > GEARS_MAX_SLOTS) {
        return REFUSE(GEARS_ERROR_LIMIT, "a task has at most %d accesses", GEARS_MAX_SLOTS);
    }
    if (!task->code || (task->access_count > 0 && !task->accesses)) {
        return REFUSE(GEARS_ERROR_INVALID, "the task has no code, or no valid list of accesses");
    }
    bool reduces = false;
    for (size_t index = 0; index < task->access_count; index++) {
        int status = check_access(self, &task->accesses[index], index);
        if (status != GEARS_OK) {
            return status;
        }
        reduces |= mode_reduces(task->accesses[index].mode);
    }
    return reduces ? check_reductions(self, task) : GEARS_OK;
}

/* ---- Walking. */

/* An operator's address differs between the ranks, and its name does not. */
static void fingerprint_task(dist_scope *self, const gears_task *task) {
    dist_fingerprint_add(self, hash_text(code_name(task->code)) + CALL_SUBMIT);
    ACCESS_EACH (access, task) {
        uint64_t number = access->gear ? gear_of(access)->number : 0;
        dist_fingerprint_add(self, mode_with_number(access->mode, number));
        if (mode_reduces(access->mode)) {
            dist_fingerprint_add(self, hash_text(operator_name(access_operator(access))));
        }
    }
}

static int runner_of(const gears_task *task) {
    const dist_gear *first_read = NULL;
    ACCESS_EACH (access, task) {
        if (access->gear && mode_writes(access->mode)) {
            return dist_home(gear_of(access));
        }
        if (!first_read && mode_reads(access->mode)) {
            first_read = gear_of(access);
        }
    }
    return first_read ? dist_home(first_read) : 0;
}

int gears_walk_step(dist_walk *walk, const gears_task *task, walk_step step) {
    if (walk->recording) {
        return gears_recording_add_step(walk->recording, task, step);
    }
    dist_scope *self = walk->scope;
    count_step(&self->counts, step);
    return step.kind >= STEP_SEND ? submit_transfer(self->transfers, task)
                                  : submit_ranked(self->tasks, task, self->calls + 1);
}

/* Brings what the access needs to the runner, and makes `local` of it there. */
static int prepare(dist_walk *walk, const gears_access *access, int runner, gears_access *local) {
    dist_gear *gear = gear_of(access);
    *local = (gears_access){NULL, access->key, mode_in_order(access->mode)};
    if (!gear) {
        return GEARS_OK;
    }
    if (mode_reduces(access->mode)) {
        return gears_reduction_add(walk, gear, access_operator(access), runner, &local->gear);
    }
    int status = gears_copies_prepare(walk, gear, access->mode, runner);
    return status == GEARS_OK && runner == walk->scope->rank ? gears_local_of(gear, &local->gear)
                                                             : status;
}

/* Folds come first, since they write tiles that the task's other gears may touch. */
static int close_reductions(dist_walk *walk, const gears_task *task) {
    int status = GEARS_OK;
    ACCESS_EACH (access, task) {
        if (status == GEARS_OK && access->gear) {
            const gears_operator *op = mode_reduces(access->mode) ? access_operator(access) : NULL;
            status = gears_reductions_close_for(walk, gear_of(access), op);
        }
    }
    return status;
}

static int run(dist_walk *walk, const gears_task *task, int runner) {
    bool is_here = runner == walk->scope->rank;
    gears_access few[FEW_ACCESSES];
    gears_access *accesses = !is_here || task->access_count <= FEW_ACCESSES
                                 ? few
                                 : calloc(task->access_count, sizeof *few);
    int status = accesses ? GEARS_OK : no_memory_for("a task's accesses");
    for (size_t index = 0; status == GEARS_OK && index < task->access_count; index++) {
        status = prepare(walk, &task->accesses[index], runner, &accesses[is_here ? index : 0]);
    }
    if (status == GEARS_OK && is_here) {
        gears_task local = *task;
        local.accesses = accesses;
        status = gears_walk_step(walk, &local, (walk_step){.kind = STEP_OF_USER});
    }
    if (accesses != few) {
        free(accesses);
    }
    return status;
}

/* A gear that is named twice goes back to its owners once. */
static int pass_results_on(dist_walk *walk, const gears_task *task, int runner) {
    uint64_t mark = ++walk->scope->last_mark;
    int status = GEARS_OK;
    ACCESS_EACH (access, task) {
        dist_gear *gear = status == GEARS_OK ? gear_of(access) : NULL;
        if (gear && mode_reduces(access->mode)) {
            status = gears_reduction_advance(walk, gear);
        } else if (gear && mode_writes(access->mode) && gear->mark != mark) {
            gear->mark = mark;
            status = gears_copies_write_back(walk, gear, runner);
        }
    }
    return status;
}

int gears_walk_task(dist_walk *walk, const gears_task *task) {
    fingerprint_task(walk->scope, task);
    int runner = runner_of(task);
    int status = list_is_empty(&walk->reductions) ? GEARS_OK : close_reductions(walk, task);
    status = status == GEARS_OK ? run(walk, task, runner) : status;
    return status == GEARS_OK ? pass_results_on(walk, task, runner) : status;
}

int gears_dist_submit(gears_scope *scope, const gears_task *task) {
    dist_scope *self = dist_of(scope);
    int status = gears_dist_check(scope, "gears_submit");
    status = status == GEARS_OK ? gears_walk_check(self, task) : status;
    return status == GEARS_OK ? gears_dist_end_call(self, gears_walk_task(&self->walk, task))
                              : status;
}
