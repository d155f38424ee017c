/* Recording the tasks of a distributed scope. Every rank walks each task as it is recorded, and
 * its graph gets only its own part. See dist_recording in walk.h. */
#include "mpi/walk.h"

/* ---- A recording's life. */

static int drop_gear(gears_node entry, void *user) {
    (void)user;
    if (entry.value) {
        gears_copies_clear(entry.value);
        free(entry.value);
    }
    gears_dist_gear_drop(gear_of_entry(entry));
    return 0;
}

static void free_recording(void *argument) {
    dist_recording *recording = argument;
    gears_reductions_abandon(&recording->walk);
    if (recording->gears) {
        gears_tree_visit(recording->gears, 0, UINT64_MAX, drop_gear, NULL);
    }
    gears_tree_destroy(recording->gears);
    gears_dist_scope_drop(recording->walk.scope);
    free(recording->steps);
    free(recording->inputs);
    free(recording);
}

/* The tasks that came before the first with a distributed gear have none, so they are rank 0's. */
static int take_earlier_tasks(dist_recording *recording) {
    gears_graph *graph = recording->graph;
    for (size_t index = 0; index < graph->task_count; index++) {
        dist_fingerprint_add(recording->walk.scope,
                             hash_text(code_name(graph->tasks[index].prototype->code)));
    }
    recording->task_count = graph->task_count;
    graph->task_count = recording->walk.scope->rank == 0 ? graph->task_count : 0;
    recording->step_room = graph->task_count + 1;
    recording->steps = calloc(recording->step_room, sizeof *recording->steps);
    for (size_t index = 0; recording->steps && index < graph->task_count; index++) {
        recording->steps[index] = (recorded_step){{.kind = STEP_OF_USER}, index};
    }
    return recording->steps ? GEARS_OK : no_memory_for("a graph's tasks");
}

static int begin_recording(dist_scope *self, gears_graph *graph) {
    dist_recording *recording = malloc(sizeof *recording);
    if (!recording) {
        return no_memory_for("a graph");
    }
    *recording = (dist_recording){
        .graph = graph, .number = ++self->recording_count, .checked_count = self->ended_count};
    walk_init(&recording->walk, self, recording);
    atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed); /* we have one */
    int status = gears_record_defer(&graph->recorder.scope, free_recording, recording);
    if (status != GEARS_OK) {
        return status;
    }
    graph->distributed = &self->outer.scope;
    graph->recording = recording;
    status = gears_tree_create(&recording->gears);
    return status == GEARS_OK ? take_earlier_tasks(recording) : status;
}

/* ---- The gears that it uses. */

static int add_gear(dist_recording *recording, dist_gear *gear, void **state) {
    *state = dist_is_tile(gear) ? calloc(1, sizeof(tile_state)) : NULL;
    int status = *state || !dist_is_tile(gear)
                     ? gears_tree_put(recording->gears, (uintptr_t)gear, *state)
                     : no_memory_for("a graph's gears");
    if (status != GEARS_OK) {
        free(*state);
        return status;
    }
    atomic_fetch_add_explicit(&gear->references, 1, memory_order_relaxed); /* the scope has one */
    return GEARS_OK;
}

static int keep_gear(dist_recording *recording, dist_gear *gear) {
    if (gear->last_recording == recording->number) {
        return GEARS_OK;
    }
    void *state = NULL;
    int status = gears_tree_get(recording->gears, (uintptr_t)gear, &state)
                     ? GEARS_OK
                     : add_gear(recording, gear, &state);
    if (status != GEARS_OK) {
        return status;
    }
    gear->last_recording = recording->number;
    gear->recorded_state = state;
    return keep_gear(recording, gear->root);
}

static int keep_gears(dist_recording *recording, const gears_task *task) {
    int status = GEARS_OK;
    for (size_t index = 0; status == GEARS_OK && index < task->access_count; index++) {
        if (!task->accesses[index].gear) {
            continue;
        }
        dist_gear *gear = dist_gear_of(task->accesses[index].gear);
        status = keep_gear(recording, gear);
        PATCH_EACH (patch, gear) {
            status = status == GEARS_OK ? keep_gear(recording, patch->tile) : status;
        }
    }
    return status;
}

/* A root has a state only if it was a tile. */
static int check_gear(gears_node entry, void *user) {
    (void)user;
    const dist_gear *gear = gear_of_entry(entry);
    if (gear->has_ended || (entry.value && !dist_is_tile(gear))) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "gear '%.80s' has been destroyed or cut since it was recorded", gear->name);
    }
    return GEARS_OK;
}

int gears_recording_check(dist_recording *recording) {
    const dist_scope *self = recording->walk.scope;
    int status = recording->checked_count == self->ended_count
                     ? GEARS_OK
                     : gears_tree_visit(recording->gears, 0, UINT64_MAX, check_gear, NULL);
    recording->checked_count = status == GEARS_OK ? self->ended_count : recording->checked_count;
    return status;
}

/* ---- Recording. */

int gears_recording_add_step(dist_recording *recording, const gears_task *task, walk_step step) {
    size_t count = recording->graph->task_count;
    recorded_step *steps =
        with_room_for_one_more(recording->steps, count, &recording->step_room, sizeof *steps);
    if (!steps) {
        return no_memory_for("a graph's tasks");
    }
    recording->steps = steps;
    steps[count] = (recorded_step){step, recording->task_count};
    return gears_graph_record(recording->graph, task, step.kind >= STEP_SEND ? TRANSFER_FLAGS : 0);
}

int gears_recording_add_input(dist_recording *recording, dist_patch *patch, int rank) {
    graph_input *inputs = with_room_for_one_more(recording->inputs, recording->input_count,
                                                 &recording->input_room, sizeof *inputs);
    if (!inputs) {
        return no_memory_for("a graph's inputs");
    }
    recording->inputs = inputs;
    inputs[recording->input_count++] = (graph_input){patch, rank};
    return GEARS_OK;
}

static bool has_gears(const gears_graph *graph) {
    for (const task_record *task = graph->prototypes; task; task = task->link) {
        for (size_t slot = 0; slot < task->context.slot_count; slot++) {
            if (gears_task_gear(task, slot)) {
                return true;
            }
        }
    }
    return false;
}

static int check_graph(const dist_scope *self, gears_graph *graph) {
    if (graph->recording) {
        return gears_recording_check(graph->recording);
    }
    if (graph->recorder.runtime != self->outer.runtime || has_gears(graph)) {
        return REFUSE(GEARS_ERROR_INVALID, "a graph with the gears of a distributed scope has no "
                                           "others, and is of that scope's runtime");
    }
    return GEARS_OK;
}

static int walk_task(dist_scope *self, gears_graph *graph, const gears_task *task) {
    int status = graph->recording ? GEARS_OK : begin_recording(self, graph);
    status = status == GEARS_OK ? keep_gears(graph->recording, task) : status;
    if (status != GEARS_OK) {
        return status;
    }
    dist_recording *recording = graph->recording;
    dist_fingerprint_add(
        self, hash_pair(hash_pair(CALL_RECORD, recording->number), recording->task_count));
    status = gears_walk_task(&recording->walk, task);
    recording->task_count++;
    return status;
}

int gears_dist_record(gears_scope *scope, gears_graph *graph, const gears_task *task) {
    dist_scope *self = dist_of(scope);
    int status = gears_dist_check(scope, "recording its tasks");
    status = status == GEARS_OK ? check_graph(self, graph) : status;
    status = status == GEARS_OK ? gears_walk_check(self, task) : status;
    return status == GEARS_OK ? gears_dist_end_call(self, walk_task(self, graph, task)) : status;
}

/* ---- Ending. */

static bool is_constant(const dist_recording *recording, dist_gear *tile) {
    return tile && !walk_state(&recording->walk, tile)->is_written;
}

/* Leaves the transfers of constant tiles to the scope's walk, and the other inputs to the graph. */
static void set_constants_apart(dist_recording *recording) {
    gears_graph *graph = recording->graph;
    size_t kept = 0;
    for (size_t index = 0; index < graph->task_count; index++) {
        if (!is_constant(recording, recording->steps[index].step.input)) {
            count_step(&recording->counts, recording->steps[index].step);
            recording->steps[kept] = recording->steps[index];
            graph->tasks[kept++] = graph->tasks[index];
        }
    }
    graph->task_count = recording->step_count = kept;
    kept = 0;
    for (size_t index = 0; index < recording->input_count; index++) {
        if (is_constant(recording, recording->inputs[index].patch->tile)) {
            recording->inputs[kept++] = recording->inputs[index];
        }
    }
    recording->input_count = kept;
}

static int forget_copies(gears_node entry, void *user) {
    (void)user;
    tile_state *state = entry.value;
    if (state) {
        bool is_written = state->is_written;
        gears_copies_clear(state);
        state->is_written = is_written;
    }
    return 0;
}

static int build(dist_recording *recording) {
    int status = gears_reductions_close_walk(&recording->walk, NULL);
    if (status != GEARS_OK) {
        return status;
    }
    set_constants_apart(recording);
    gears_tree_visit(recording->gears, 0, UINT64_MAX, forget_copies, NULL);
    return gears_graph_build(recording->graph);
}

int gears_dist_end_recording(gears_scope *scope, gears_graph *graph) {
    int status = gears_dist_check(scope, "gears_record_end");
    status = status == GEARS_OK ? gears_recording_check(graph->recording) : status;
    if (status != GEARS_OK) {
        return status;
    }
    dist_fingerprint_add(dist_of(scope), hash_pair(CALL_END_RECORDING, graph->recording->number));
    return gears_dist_end_call(dist_of(scope), build(graph->recording));
}
