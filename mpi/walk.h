/* Every rank *walks* every task: it works out who runs the task and who sends what, and does its
 * own part. The scope has a walk, whose part is submitted. Each recording has another, whose part
 * becomes the nodes of this rank's graph.
 *
 * All that a rank does for a call waits only for what any rank does for that call or an earlier
 * one. So the transfers cannot deadlock. */
#ifndef GEARS_MPI_WALK_H
#define GEARS_MPI_WALK_H

#include "mpi/gear.h"

#include <stdlib.h>

/* What a rank does in a walk. */
typedef enum {
    STEP_OF_USER,      /* a task that was submitted */
    STEP_OF_REDUCTION, /* a task that starts or combines accumulators */
    STEP_SEND,         /* this and the rest are transfer tasks */
    STEP_RECEIVE,
    STEP_CLEAR_POISON
} step_kind;

typedef struct {
    step_kind kind;
    size_t bytes; /* of a send */
    /* In a recording: the tile whose contents from before the replay this moves, or NULL. */
    dist_gear *input;
} walk_step;

/* A patch that a rank reads in a graph, before any task there has written its tile. */
typedef struct {
    dist_patch *patch;
    int rank;
} graph_input;

typedef struct {
    walk_step step;
    uint64_t position; /* how many tasks, of any rank, were recorded before it */
} recorded_step;

/* What the scope knows of a graph. It is freed with the graph, and has a reference to the scope and
 * to each of its gears.
 *
 * The graph's transfers assume that no rank has a copy when a replay starts. But a tile that the
 * graph never writes is *constant*: its transfers are taken out when the recording ends, and the
 * scope's own walk makes them before a replay, unless the copies are still valid. */
struct dist_recording {
    dist_walk walk;
    gears_graph *graph;
    uint64_t number;
    uint64_t task_count;  /* of all ranks */
    gears_tree *gears;    /* by address: each that it uses, with a tile_state or else NULL */
    recorded_step *steps; /* one for each of the graph's tasks */
    size_t step_count;    /* once it has ended */
    size_t step_room;
    graph_input *inputs; /* once it has ended, only those that are constant */
    size_t input_count;
    size_t input_room;
    dist_counts counts;     /* of one replay */
    uint64_t checked_count; /* the scope's `ended_count` when its gears were last found good */
    uint64_t last_version;  /* the scope's `version` after its last replay, or 0 */
};

static inline dist_gear *gear_of_entry(gears_node entry) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the key is the address. */
    return (dist_gear *)(uintptr_t)entry.key;
}

static inline void count_step(dist_counts *counts, walk_step step) {
    counts->tasks += step.kind == STEP_OF_USER;
    counts->sends += step.kind == STEP_SEND;
    counts->receives += step.kind == STEP_RECEIVE;
    counts->bytes_sent += step.kind == STEP_SEND ? step.bytes : 0;
}

/* Returns an array with room for one more than `count` items; or NULL, with `items` unchanged. New
 * room is zero. */
static inline void *with_room_for_one_more(void *items, size_t count, size_t *room, size_t size) {
    if (count < *room) {
        return items;
    }
    size_t larger = greater(2 * *room, 2);
    void *grown = calloc(larger, size);
    if (grown && items) {
        memcpy(grown, items, count * size);
        free(items);
    }
    *room = grown ? larger : *room;
    return grown;
}

/* A recording has a state for each tile of the tasks that it has been given. */
static inline tile_state *walk_state(const dist_walk *walk, dist_gear *tile) {
    if (!walk->recording) {
        return &tile->state;
    }
    void *state = tile->recorded_state;
    if (tile->last_recording != walk->recording->number) {
        gears_tree_get(walk->recording->gears, (uintptr_t)tile, &state);
    }
    return state;
}

/* For any change of a tile_state that a graph may rely on. */
static inline void walk_note_change(const dist_walk *walk) {
    walk->scope->version += !walk->recording;
}

/* ---- submit.c */

/* Refuses a task as every rank does, so that does not break the scope. */
int gears_walk_check(dist_scope *self, const gears_task *task);

/* Adds a checked task to the fingerprint, and walks it. */
int gears_walk_task(dist_walk *walk, const gears_task *task);

/* Submits or records a task on local gears. */
int gears_walk_step(dist_walk *walk, const gears_task *task, walk_step step);

/* ---- record.c */

int gears_recording_add_step(dist_recording *recording, const gears_task *task, walk_step step);
int gears_recording_add_input(dist_recording *recording, dist_patch *patch, int rank);

/* Refuses a graph whose gears have been destroyed or cut. */
int gears_recording_check(dist_recording *recording);

/* ---- replay.c */

/* Refuses a replay as every rank does. */
int gears_replay_check_graph(gears_scope *scope, const gears_graph *graph, const char *call);

/* Every rank calls this before a replay. `fact` is what else the ranks must agree on. */
int gears_replay_prepare(dist_recording *recording, uint64_t fact);

/* Submits this rank's part to a local scope. `rank` is as for gears_submit_with. */
int gears_replay_own_part(gears_scope *scope, gears_graph *graph, uint64_t tag, uint64_t rank);

/* ---- copies.c. Every rank calls these. */

/* Sends the latest contents of a patch to `rank`, unless it has them. */
int gears_copies_fetch(dist_walk *walk, dist_patch *patch, int rank);

/* Before and after a task on `rank` that uses the gear. The second is for one that writes it: the
 * owners get the result, and other copies are stale. */
int gears_copies_prepare(dist_walk *walk, dist_gear *gear, uint64_t mode, int rank);
int gears_copies_write_back(dist_walk *walk, dist_gear *gear, int rank);

/* Clears the poison of the copy of a tile on `rank`, unless some of that copy is valid. */
int gears_copies_clear_poison(dist_walk *walk, dist_gear *tile, int rank);

void gears_copies_invalidate(dist_walk *walk, dist_gear *tile);

/* Frees what the state holds. */
void gears_copies_clear(tile_state *state);

/* ---- transfer.c */

/* Every rank takes an id for each transfer of the walk, whether or not it is at one end. */
static inline uint64_t transfer_take_id(dist_scope *self) {
    return hash_pair(self->fingerprint, ++self->transfer_count);
}

typedef struct {
    uint64_t id;
    gears_gear *local;
    dist_gear *input; /* as in a walk_step */
    /* For a receive of less than a tile: the tile's poison stays, as after any write of a view.
     * Otherwise it becomes the sender's. */
    bool keeps_poison;
} dist_transfer;

int gears_transfer_send(dist_walk *walk, dist_transfer transfer, int to);
int gears_transfer_receive(dist_walk *walk, dist_transfer transfer);

/* These are for the segments of a transfer task. The first ends one: it gives the transport the
 * request, and the task goes on at `next` when that is over. A send takes the task's failure, if it
 * has one, in place of the array. The second returns the failure that was received, or NULL. */
int gears_transfer_begin(gears_context *context, mpi_transport *transport,
                         transport_request *request, gears_code *next);
failure *gears_transfer_end(transport_request *request);

/* ---- reduce.c. Every rank calls these. */

/* Before a task on `rank` that contributes to the gear, once any other reduction there is closed.
 * On that rank, stores the local gear that
 * the task is to reduce into. */
int gears_reduction_add(dist_walk *walk, dist_gear *target, const gears_operator *op, int rank,
                        gears_gear **accumulator);

/* After that task. */
int gears_reduction_advance(dist_walk *walk, dist_gear *target);

/* Closes the reductions that an access to the gear ends. `op` is NULL unless that contributes. */
int gears_reductions_close_for(dist_walk *walk, const dist_gear *gear, const gears_operator *op);

/* Closes those on the tiles of a graph; or all, for NULL. */
int gears_reductions_close_walk(dist_walk *walk, const dist_recording *graph);

/* For a walk that ends with some open. The tiles' states are left as they are. */
void gears_reductions_abandon(dist_walk *walk);

#endif
