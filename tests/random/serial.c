/* The rules of order and failure, restated with no gears, queues or threads. */
#include "random/program.h"

typedef struct {
    const program *spec;
    outcome *result;
    bool (*poison)[SIDE][SIDE];
    bool is_kept[MAX_TASKS + 1];
    uint32_t promised[MAX_TASKS + 1];
} model;

typedef enum {
    LOOK,
    CLEAR,
    POISON
} poison_action;

/* Acts on each element that the task uses in `mode`, and returns whether any was poisoned. */
static bool touch_poison(model *m, const task_spec *task, unsigned mode, poison_action action) {
    bool any = false;
    for (int use = 0; use < task->use_count; use++) {
        const region *area = &m->spec->regions[task->uses[use].region];
        int length = task->uses[use].mode & mode ? area->rows * area->columns : 0;
        for (int index = 0; index < length; index++) {
            bool *flag = &m->poison[area->array][area->row + index / area->columns]
                                   [area->column + index % area->columns];
            any |= *flag;
            *flag = action == LOOK ? *flag : action == POISON;
        }
    }
    return any;
}

static gears_array view_of(model *m, use_spec use) {
    const region *area = &m->spec->regions[use.region];
    return (gears_array){.pointer = &m->result->values[area->array][area->row][area->column],
                         .rows = (size_t)area->rows,
                         .columns = (size_t)area->columns,
                         .stride = SIDE};
}

static void run_await(model *m, int number) {
    task_spec first = {.uses = {m->spec->tasks[number].uses[0]}, .use_count = 1};
    if (!touch_poison(m, &first, GEARS_UPDATE, LOOK)) {
        gears_array view = view_of(m, first.uses[0]);
        m->result->hashes[number] = hash_view(&view, m->result->hashes[number]);
    }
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

static verdict run_task(model *m, int number);

static verdict run_chain(model *m, int number) {
    const task_spec *task = &m->spec->tasks[number];
    verdict result = {GEARS_OK, NONE};
    run_pass(m, number);
    for (int index = 0; index < task->child_count; index++) {
        merge(&result, run_task(m, task->children[index]));
    }
    if (task->awaits) {
        run_await(m, number);
    }
    if (result.status != GEARS_OK || task->kind == COMBINES) {
        return result;
    }
    if (task->fails) {
        return (verdict){GEARS_ERROR_FAILED, number};
    }
    run_pass(m, number);
    m->is_kept[number] = task->keeps;
    m->promised[number] = m->result->hashes[number];
    return result;
}

static verdict run_task(model *m, int number) {
    const task_spec *task = &m->spec->tasks[number];
    verdict result = {GEARS_ERROR_SKIPPED, NONE};
    if (!touch_poison(m, task, GEARS_READ, LOOK) &&
        (task->needs == NONE || m->is_kept[task->needs])) {
        touch_poison(m, task, GEARS_WRITE, CLEAR);
        result = run_chain(m, number);
    }
    if (result.status != GEARS_OK) {
        touch_poison(m, task, GEARS_WRITE, POISON);
    }
    return result;
}

void run_serially(const program *spec, outcome *result, poison_map poison) {
    model m = {.spec = spec, .result = result, .poison = poison};
    m.is_kept[LATE_PROMISE] = true;
    m.promised[LATE_PROMISE] = LATE_PROMISE;
    for (int index = 0; index < spec->step_count; index++) {
        const step_spec *step = &spec->steps[index];
        if (step->task != NONE) {
            merge(&result->scopes[step->thread], run_task(&m, step->task));
        }
        for (int run = 0; run < step->replays * step->recorded_count; run++) {
            merge(&result->scopes[step->thread],
                  run_task(&m, step->recorded[run % step->recorded_count]));
        }
    }
    for (int array = 0; array < ARRAYS; array++) {
        result->array_is_poisoned[array] =
            memchr(poison[array], true, sizeof poison[array]) != NULL;
    }
}
