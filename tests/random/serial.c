/* The rules of order and failure, restated with no gears, queues or threads. */
#include "random/program.h"

typedef struct {
    const program *spec;
    outcome *result;
    element_set poison[ARRAYS];
    bool is_kept[MAX_TASKS + 1];
    uint32_t promised[MAX_TASKS + 1];
} model;

static element_set *poison_of(model *m, int area) {
    return &m->poison[m->spec->regions[area].array];
}

static bool meets_poison(model *m, use_spec use) {
    return (*poison_of(m, use.region) & use.touched) != 0;
}

static bool reads_poison(model *m, const task_spec *task) {
    bool any = false;
    for (const use_spec *use = task->uses; use < task->uses + task->use_count; use++) {
        any |= (use->mode & GEARS_READ) && meets_poison(m, *use);
    }
    return any;
}

/* A view that has only part of a leaf leaves its poison. */
static void clear_poison(model *m, const task_spec *task) {
    for (const use_spec *use = task->uses; use < task->uses + task->use_count; use++) {
        *poison_of(m, use->region) &= use->mode & GEARS_WRITE ? ~use->covered : UINT64_MAX;
    }
}

static void unsplit(model *m, split_spec split) {
    if (split.whole != NONE && split.is_undone) {
        element_set whole = elements_of(&m->spec->regions[split.whole]);
        *poison_of(m, split.whole) |= *poison_of(m, split.whole) & whole ? whole : 0;
    }
}

static gears_array view_of(model *m, use_spec use) {
    const region *area = &m->spec->regions[use.region];
    bool is_empty = area->rows == 0 || area->columns == 0; /* and may then lie past the end */
    return (gears_array){
        .pointer =
            &m->result->values[area->array][is_empty ? 0 : area->row][is_empty ? 0 : area->column],
        .rows = (size_t)area->rows,
        .columns = (size_t)area->columns,
        .stride = SIDE};
}

static verdict run_await(model *m, int number) {
    use_spec awaited = m->spec->tasks[number].awaited;
    if (meets_poison(m, awaited)) {
        return (verdict){GEARS_ERROR_SKIPPED, NONE};
    }
    gears_array view = view_of(m, awaited);
    m->result->hashes[number] = hash_view(&view, m->result->hashes[number]);
    return (verdict){GEARS_OK, NONE};
}

static void run_pass(model *m, int number) {
    const task_spec *task = &m->spec->tasks[number];
    gears_array views[MAX_USES];
    for (int use = 0; use < task->use_count; use++) {
        views[use] = view_of(m, task->uses[use]);
    }
    task_frame frame = frame_for(m->spec, number);
    frame.promised = task->needs == NONE ? 0 : m->promised[task->needs];
    m->result->hashes[number] = run_body(task, frame, views, m->result->hashes[number]);
}

/* The first real failure stays; a skip gives way to one. */
static void merge(verdict *kept, verdict later) {
    if (kept->status != GEARS_ERROR_FAILED && later.status != GEARS_OK) {
        *kept = later;
    }
}

static verdict run_task(model *m, int number, bool is_cancelled);

/* A task's splits end with it, and their parts' poison passes to the leaves that it has claimed. */
static void end_splits(model *m, const task_spec *task) {
    for (int index = 0; index < MAX_SPLITS; index++) {
        split_spec split = task->splits[index];
        split.is_undone = true;
        unsplit(m, split);
    }
}

static verdict run_children(model *m, int number) {
    const task_spec *task = &m->spec->tasks[number];
    verdict result = {GEARS_OK, NONE};
    for (int index = 0; index < task->child_count; index++) {
        merge(&result, run_task(m, task->children[index], task->handling == CANCELS));
    }
    for (int index = 0; index < MAX_SPLITS; index++) {
        unsplit(m, task->splits[index]);
    }
    verdict awaited = task->awaits ? run_await(m, number) : (verdict){GEARS_OK, NONE};
    if (task->handling == JOINS) {
        merge(&result, awaited);
    }
    return result;
}

static verdict run_chain(model *m, int number) {
    const task_spec *task = &m->spec->tasks[number];
    run_pass(m, number);
    verdict result = run_children(m, number);
    end_splits(m, task);
    bool is_spoilt = result.status != GEARS_OK || task->may_meet_poison;
    if (task->handling != JOINS) {
        m->result->hashes[number] = hash_status(task, result.status, m->result->hashes[number]);
        result = (verdict){GEARS_OK, NONE};
    }
    if (result.status != GEARS_OK || task->kind == COMBINES) {
        return result;
    }
    if (task->fails) {
        return (verdict){GEARS_ERROR_FAILED, number};
    }
    if (!is_spoilt) {
        run_pass(m, number);
    }
    m->is_kept[number] = task->keeps;
    m->promised[number] = m->result->hashes[number];
    return result;
}

static verdict run_task(model *m, int number, bool is_cancelled) {
    const task_spec *task = &m->spec->tasks[number];
    verdict result = {GEARS_ERROR_SKIPPED, NONE};
    if (!is_cancelled && !reads_poison(m, task) &&
        (task->needs == NONE || m->is_kept[task->needs])) {
        clear_poison(m, task);
        result = run_chain(m, number);
    }
    bool has_failed = result.status != GEARS_OK;
    m->result->callbacks[number][has_failed] += task->has_callback;
    for (const use_spec *use = task->uses; use < task->uses + task->use_count; use++) {
        /* A contribution to a poisoned gear runs, and it is the fold that is skipped. */
        bool skips_fold = use->mode == GEARS_REDUCE && !use->is_nested && meets_poison(m, *use);
        if (skips_fold || (has_failed && (use->mode & (GEARS_WRITE | GEARS_REDUCE)))) {
            *poison_of(m, use->region) |= use->touched;
            merge(&result, (verdict){GEARS_ERROR_SKIPPED, NONE});
        }
    }
    return result;
}

static void poison_all_written(model *m, const step_spec *step) {
    for (int index = 0; index < step->recorded_count; index++) {
        const task_spec *task = &m->spec->tasks[step->recorded[index]];
        for (const use_spec *use = task->uses; use < task->uses + task->use_count; use++) {
            *poison_of(m, use->region) |=
                use->mode & (GEARS_WRITE | GEARS_REDUCE) ? use->touched : 0;
        }
    }
}

/* A loop ends after a round that goes wrong. */
static verdict run_replays(model *m, const step_spec *step) {
    verdict result = {GEARS_OK, NONE};
    for (int replay = 0; replay < step->replays; replay++) {
        for (int index = 0; index < step->recorded_count; index++) {
            merge(&result, run_task(m, step->recorded[index], false));
        }
        if (step->loops && result.status != GEARS_OK) {
            poison_all_written(m, step);
            break;
        }
    }
    return result;
}

void run_serially(const program *spec, outcome *result, poison_map poison) {
    model m = {.spec = spec, .result = result};
    m.is_kept[LATE_PROMISE] = true;
    m.promised[LATE_PROMISE] = LATE_PROMISE;
    for (int index = 0; index < spec->step_count; index++) {
        const step_spec *step = &spec->steps[index];
        if (step->task != NONE) {
            merge(&result->scopes[step->thread], run_task(&m, step->task, false));
        }
        unsplit(&m, step->split);
        merge(&result->scopes[step->thread], run_replays(&m, step));
    }
    for (int array = 0; array < ARRAYS; array++) {
        result->array_is_poisoned[array] = m.poison[array] != 0;
        for (int index = 0; index < SIDE * SIDE; index++) {
            poison[array][index / SIDE][index % SIDE] = (m.poison[array] >> index & 1) != 0;
        }
    }
}
