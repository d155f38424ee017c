/* gears_replay on a distributed scope: each rank replays its own part of the graph. */
#include "mpi/walk.h"

/* ---- Bringing the scope's walk up to date. */

static int check_tile(gears_node entry, void *user) {
    (void)user;
    const dist_gear *tile = gear_of_entry(entry);
    return entry.value ? gears_dist_gear_find(tile->scope, &tile->handle, &(dist_gear *){NULL})
                       : GEARS_OK;
}

/* While the scope's version stays, nothing has happened to a gear that a replay must look at. */
static bool is_up_to_date(const dist_recording *recording) {
    return recording->last_version == recording->walk.scope->version;
}

int gears_replay_check_graph(gears_scope *scope, const gears_graph *graph, const char *call) {
    int status = gears_dist_check(scope, call);
    if (status != GEARS_OK) {
        return status;
    }
    if (!graph || graph->distributed != scope) {
        return REFUSE(
            GEARS_ERROR_INVALID,
            "the graph is NULL, or none of its tasks has a gear of the distributed scope");
    }
    if (is_up_to_date(graph->recording)) {
        return GEARS_OK;
    }
    status = gears_recording_check(graph->recording);
    return status == GEARS_OK
               ? gears_tree_visit(graph->recording->gears, 0, UINT64_MAX, check_tile, NULL)
               : status;
}

static int note_write(gears_node entry, void *walk) {
    dist_gear *tile = gear_of_entry(entry);
    if (entry.value && ((const tile_state *)entry.value)->is_written) {
        gears_copies_invalidate(walk, tile);
        tile->state.is_written = true;
    }
    return 0;
}

static int bring_up_to_date(dist_recording *recording) {
    dist_walk *walk = &recording->walk.scope->walk;
    int status = gears_reductions_close_walk(walk, recording);
    for (size_t index = 0; status == GEARS_OK && index < recording->input_count; index++) {
        status =
            gears_copies_fetch(walk, recording->inputs[index].patch, recording->inputs[index].rank);
    }
    gears_tree_visit(recording->gears, 0, UINT64_MAX, note_write, walk);
    recording->last_version = walk->scope->version;
    return status;
}

int gears_replay_prepare(dist_recording *recording, uint64_t fact) {
    dist_scope *self = recording->walk.scope;
    dist_fingerprint_add(self, hash_pair(hash_pair(CALL_REPLAY, recording->number), fact));
    gears_epoch_weigh(self, recording->task_count);
    return is_up_to_date(recording) ? GEARS_OK : bring_up_to_date(recording);
}

/* ---- Replaying. */

/* The runtime ranks a failure by its call. Of the failures in one replay, the earliest is that of
 * the task that was recorded first, on whatever rank. */
static void note_position_of_failure(task_record *replay) {
    const dist_recording *recording = frame_of_replay(replay)->graph->recording;
    dist_scope *self = recording->walk.scope;
    size_t failed = gears_replay_failed_task(replay);
    uint64_t call = (task_is_outer(replay) ? replay : task_of_scope(replay->parent))->sequence;
    spin_take(&self->replay_failure.lock);
    if (call < self->replay_failure.call && failed < recording->step_count) {
        self->replay_failure.call = call;
        self->replay_failure.position = recording->steps[failed].position;
    }
    spin_give(&self->replay_failure.lock);
}

static void end_replay(task_record *replay) {
    if (replay->scope.cause && !(replay->scope.rank & RANK_KIND_BITS)) {
        note_position_of_failure(replay);
    }
    gears_replay_release_graph(replay);
}

int gears_replay_own_part(gears_scope *scope, gears_graph *graph, uint64_t tag, uint64_t rank) {
    replay_frame frame = replay_frame_for(graph, NULL);
    frame.release_graph = end_replay;
    frame.tag = tag;
    return gears_replay_submit(scope, &frame, rank);
}

int gears_dist_replay(gears_scope *scope, gears_graph *graph) {
    dist_scope *self = dist_of(scope);
    int status = gears_replay_check_graph(scope, graph, "gears_replay");
    if (status != GEARS_OK) {
        return status;
    }
    status = gears_replay_prepare(graph->recording, 0);
    if (status == GEARS_OK) {
        counts_add(&self->counts, &graph->recording->counts);
        status = gears_replay_own_part(self->tasks, graph, self->fingerprint, self->calls + 1);
    }
    return gears_dist_end_call(self, status);
}
