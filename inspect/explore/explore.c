/* gears_explore: runs the user's trial under one schedule after another, each on a new runtime,
 * until a run fails or gives a different result. schedule.h defines the terms. */
#include "inspect/explore/schedule.h"

#include "base/error.h"
#include "base/options.h"
#include "codegear/dispatch.h"
#include "task/host/host.h"
#include "task/wait/waiter.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- The exhaustive search: every schedule once, breadth first by the number of its detours.
 *
 * A schedule's children are that schedule with one more detour, at a later branch. So the first
 * fault that is found is among the simplest, and a search that is cut short has still covered all
 * schedules up to some depth. The idea is that of Emmi, Qadeer and Rakamaric, "Delay-Bounded
 * Scheduling" (2011); here a detour counts once however many tasks it passes over. */

typedef struct {
    uint32_t parent;
    detour last;
} search_node;

typedef struct {
    search_node *nodes; /* node 0 is the plain order; those from `taken` on have yet to run */
    size_t taken;
    size_t count;
    size_t capacity;
    size_t depth;
    size_t first_left_out; /* the fewest detours of a schedule that will not run, or SIZE_MAX */
    uint32_t *widths;      /* lent to each run's log */
} detour_search;

/* Call search_close afterwards, whatever this returns. */
static int search_open(detour_search *search, size_t runs, size_t depth) {
    *search = (detour_search){.nodes = calloc(runs, sizeof(search_node)),
                              .count = 1,
                              .capacity = runs,
                              .depth = depth,
                              .first_left_out = SIZE_MAX,
                              .widths = calloc(MOST_BRANCHES, sizeof(uint32_t))};
    return search->nodes && search->widths ? GEARS_OK : no_memory_for("the schedules");
}

static void search_close(detour_search *search) {
    free(search->nodes);
    free(search->widths);
}

static void add_detours(const detour_search *search, size_t index, schedule_spec *spec) {
    if (index > 0) {
        add_detours(search, search->nodes[index].parent, spec);
        GEARS_ASSERT(spec->depth == 0 ||
                     spec->detours[spec->depth - 1].branch < search->nodes[index].last.branch);
        spec->detours[spec->depth++] = search->nodes[index].last;
    }
}

/* Sets `spec` to the next schedule. If none is left, returns false and leaves `spec` alone. */
static bool search_next(detour_search *search, schedule_spec *spec) {
    if (search->taken == search->count) {
        return false;
    }
    *spec = (schedule_spec){.strategy = GEARS_EXPLORE_EXHAUSTIVE};
    add_detours(search, search->taken++, spec);
    return true;
}

/* Returns false if some child had to be left out. */
static bool add_children(detour_search *search, const schedule_spec *spec,
                         const schedule_log *log) {
    uint32_t first = spec->depth > 0 ? spec->detours[spec->depth - 1].branch + 1 : 0;
    for (uint32_t branch = first; branch < lesser(log->branches, MOST_BRANCHES); branch++) {
        for (uint32_t skips = 1; skips < log->widths[branch]; skips++) {
            if (search->count == search->capacity || spec->depth == search->depth ||
                skips == MOST_BRANCHES) {
                return false;
            }
            search->nodes[search->count++] =
                (search_node){(uint32_t)search->taken - 1, {branch, skips}};
        }
    }
    return log->branches <= MOST_BRANCHES;
}

/* Adds the children of the schedule that has just run. */
static void search_expand(detour_search *search, const schedule_spec *spec,
                          const schedule_log *log) {
    if (!add_children(search, spec, log)) {
        search->first_left_out = lesser(search->first_left_out, spec->depth + 1);
    }
}

/* ---- An exploration. */

enum {
    DEFAULT_RUNS = 1000,
    DEFAULT_EXHAUSTIVE_RUNS = 100000,
    DEFAULT_PCT_DEPTH = 3,
    DEFAULT_PATIENCE_MS = 5000
};

typedef struct {
    gears_exploration given; /* with the defaults filled in */
    gears_runtime_options options;
    gears_findings found;
    schedule_spec spec; /* of the latest run, as are the log and the result */
    schedule_log log;
    uint64_t result;
    bool was_inexact; /* in any run */
} explorer;

static int check_and_complete(gears_exploration *given) {
    if (!given->trial || (unsigned)given->strategy > GEARS_EXPLORE_EXHAUSTIVE) {
        return REFUSE(GEARS_ERROR_INVALID, "the exploration has no trial, or an unknown strategy");
    }
    if (given->runs > GEARS_EXPLORE_MAX_RUNS || given->depth > GEARS_EXPLORE_MAX_DEPTH) {
        return REFUSE(GEARS_ERROR_LIMIT, "an exploration has at most %d runs, and a depth of %d",
                      GEARS_EXPLORE_MAX_RUNS, GEARS_EXPLORE_MAX_DEPTH);
    }
    bool is_exhaustive = given->strategy == GEARS_EXPLORE_EXHAUSTIVE;
    if (given->runs == 0) {
        given->runs = is_exhaustive ? DEFAULT_EXHAUSTIVE_RUNS : DEFAULT_RUNS;
    }
    if (given->depth == 0) {
        given->depth = is_exhaustive ? GEARS_EXPLORE_MAX_DEPTH : DEFAULT_PCT_DEPTH;
    }
    if (given->patience_ms == 0) {
        given->patience_ms = DEFAULT_PATIENCE_MS;
    }
    if (!given->replay || !*given->replay) {
        given->replay = gears_environment_text("GEARS_SCHEDULE_SEED");
    }
    return gears_check_may_block("gears_explore");
}

/* ---- One run. */

/* Reports this thread's error text as the fault of the latest run. */
static int report_fault(explorer *self, int status) {
    schedule_report report;
    gears_schedule_describe(&report, &self->spec, &self->log, gears_last_error());
    memcpy(self->found.schedule, gears_schedule_name(&self->spec).text,
           sizeof self->found.schedule);
    if (!self->given.is_quiet) {
        gears_schedule_print(&report);
    }
    return REFUSE(status, "%s", report.text);
}

static bool has_pending_tasks(gears_runtime *runtime) {
    bool has_any = false;
    wait_lock(runtime);
    LIST_EACH (link, &runtime->wait.open_scopes) {
        outer_scope *outer = CONTAINER_OF(link, outer_scope, link);
        has_any |= outer != runtime->system_scope && !gears_scope_has_drained(outer, 0);
    }
    wait_unlock(runtime);
    return has_any;
}

static int call_trial(explorer *self, gears_runtime *runtime) {
    gears_error_format(GEARS_OK, "%s", "");
    self->result = 0;
    int status = self->given.trial(runtime, self->given.user, &self->result);
    if (status == GEARS_OK && has_pending_tasks(runtime)) {
        return REFUSE(GEARS_ERROR_INVALID, "the trial returned before its tasks had ended");
    }
    if (status > 0 || status < GEARS_ERROR_DEVICE) {
        return REFUSE(GEARS_ERROR_FAILED, "the trial returned %d", status);
    }
    return status == GEARS_OK ? status : REFUSE(status, "%s", gears_error_text_for(status));
}

/* Thousands of runs would each leave a trace, so only a replayed schedule reads the recording's
 * variables from the environment. */
static int run_trial(explorer *self, bool is_replay) {
    schedule_name name = gears_schedule_name(&self->spec);
    gears_runtime_options options = self->options;
    options.schedule = name.text;
    gears_runtime *runtime = NULL;
    int status = gears_runtime_make(&options, is_replay, &runtime);
    if (status != GEARS_OK) {
        return status;
    }
    self->log = (schedule_log){.widths = self->log.widths};
    runtime->inspector->scheduler->log = &self->log;
    runtime->inspector->scheduler->is_explored = true;
    runtime->meta.patience_ms = self->given.patience_ms;
    self->found.runs++;
    status = call_trial(self, runtime);
    char cause[ERROR_TEXT_SIZE];
    snprintf(cause, sizeof cause, "%s", gears_last_error());
    int final_status = gears_runtime_destroy(runtime);
    self->was_inexact |= self->log.is_inexact;
    if (status != GEARS_OK) {
        return report_fault(self, REFUSE(status, "%s", cause));
    }
    if (final_status == GEARS_OK && misses_a_detour(&self->spec, &self->log)) {
        final_status =
            REFUSE(GEARS_ERROR_INVALID, "a detour could not be made: the token is of another "
                                        "program, or the trial does not start the same each time");
    }
    return final_status == GEARS_OK ? GEARS_OK : report_fault(self, final_status);
}

/* PCT's first run has a length of 0, and so is random. Its steps give the length for the next
 * run. */
static schedule_spec first_spec(const gears_exploration *given) {
    return (schedule_spec){.strategy = given->strategy,
                           .seed = given->seed,
                           .depth = given->strategy == GEARS_EXPLORE_PCT ? given->depth : 0};
}

static int compare_result(explorer *self, uint64_t first_result) {
    if (self->result == first_result) {
        return GEARS_OK;
    }
    schedule_spec first = first_spec(&self->given);
    return report_fault(self, REFUSE(GEARS_ERROR_FAILED,
                                     "the result is %" PRIu64
                                     ", and under the schedule %s it is %" PRIu64,
                                     self->result, gears_schedule_name(&first).text, first_result));
}

/* ---- Many runs. */

/* Runs the schedule that the user named, and then the first schedule to compare their results. The
 * named schedule goes first, so that a debugger stops in that run. */
static int replay(explorer *self) {
    int status = gears_schedule_parse(self->given.replay, &self->spec);
    if (status == GEARS_OK) {
        status = run_trial(self, true);
    }
    if (status != GEARS_OK) {
        return status;
    }
    explorer first = {.given = self->given,
                      .options = self->options,
                      .found = self->found,
                      .spec = first_spec(&self->given)};
    status = run_trial(&first, false);
    self->found = first.found;
    return status == GEARS_OK ? compare_result(self, first.result) : status;
}

static int try_seeds(explorer *self) {
    self->spec = first_spec(&self->given);
    int status = run_trial(self, false);
    uint64_t first_result = self->result;
    while (status == GEARS_OK && self->found.runs < self->given.runs) {
        self->spec.seed++;
        if (self->spec.strategy == GEARS_EXPLORE_PCT && self->log.steps > self->spec.length) {
            self->spec.length = self->log.steps;
        }
        status = run_trial(self, false);
        status = status == GEARS_OK ? compare_result(self, first_result) : status;
    }
    return status;
}

static int try_all(explorer *self) {
    detour_search search;
    int status = search_open(&search, self->given.runs, self->given.depth);
    self->log.widths = search.widths;
    uint64_t first_result = 0;
    while (status == GEARS_OK && search_next(&search, &self->spec)) {
        status = run_trial(self, false);
        first_result = self->found.runs == 1 ? self->result : first_result;
        status = status == GEARS_OK ? compare_result(self, first_result) : status;
        if (status == GEARS_OK) {
            search_expand(&search, &self->spec, &self->log);
        }
    }
    /* The fewest detours of a schedule that has not passed. */
    size_t unproved =
        lesser(search.first_left_out, status == GEARS_OK ? SIZE_MAX : self->spec.depth);
    unproved = self->was_inexact ? 0 : unproved;
    self->found.is_exhausted = unproved == SIZE_MAX;
    self->found.depth = self->found.is_exhausted ? self->spec.depth : greater(unproved, 1) - 1;
    search_close(&search);
    return status;
}

int gears_explore_sized(const gears_exploration *exploration, size_t size, size_t options_size,
                        gears_findings *findings, size_t findings_size) {
    explorer self = {0};
    int status = gears_options_copy(&self.given, sizeof self.given, exploration, size);
    if (status == GEARS_OK) {
        status = gears_options_copy(&self.options, sizeof self.options, self.given.options,
                                    options_size);
    }
    if (status == GEARS_OK) {
        status = check_and_complete(&self.given);
    }
    if (status == GEARS_OK && self.given.replay) {
        status = replay(&self);
    } else if (status == GEARS_OK) {
        status =
            self.given.strategy == GEARS_EXPLORE_EXHAUSTIVE ? try_all(&self) : try_seeds(&self);
    }
    if (findings) {
        memset(findings, 0, findings_size);
        memcpy(findings, &self.found, lesser(findings_size, sizeof self.found));
    }
    return status;
}
