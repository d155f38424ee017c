/* Reductions over the ranks.
 *
 * Contribution i is leaf i of the binary tree that one process has (task/reduce/tree.h), so the
 * result has the same bits. A contribution reduces into an *accumulator*: a local gear on the rank
 * that runs it. Once both children of a node are there, the right one is sent to the left one's
 * rank, and combined into it. So after n contributions there is one finished *subtree* for each bit
 * of n, and only those travel. To close the reduction combines them from the right, and *folds* the
 * result into the gear, as a task that updates it. */
#include "mpi/walk.h"

#include "task/reduce/combine.h"

typedef struct {
    int rank;
    gears_gear *accumulator; /* NULL on the other ranks */
} subtree;

struct dist_reduction {
    list_link link; /* in its walk's reductions */
    dist_gear *target;
    const gears_operator *op;
    uint64_t count;
    size_t depth;
    subtree subtrees[64]; /* a stack, with the latest on top */
};

/* ---- Accumulators. */

static int fill(gears_context *context, void *op) {
    gears_array all = gears_data_shape(gears_slot(context, 0));
    gears_fill_with_identity(all.pointer, array_bytes(&all), *(const gears_operator **)op);
    return gears_exit(context);
}

static int combine(gears_context *context, void *op) {
    gears_combine(*(const gears_operator **)op, gears_slot(context, 0), gears_slot(context, 1));
    return gears_exit(context);
}

static gears_code fill_code = {LIBRARY_SEGMENT(fill_code), .name = "mpi_identity", .run = fill,
                               .frame_size = sizeof(gears_operator *)};
static gears_code combine_code = {LIBRARY_SEGMENT(combine_code), .name = "mpi_combine",
                                  .run = combine, .frame_size = sizeof(gears_operator *)};

static void destroy_with_graph(void *argument) {
    gears_gear *accumulator = argument;
    gears_destroy(&accumulator->root->runtime->system_scope->scope, accumulator);
}

/* It has no contents yet. */
static int make_accumulator(dist_walk *walk, const dist_reduction *own, subtree *made) {
    gears_data shape = bare_shape(own->target->handle.data);
    int status = gears_create(walk->scope->tasks, &shape, &made->accumulator);
    if (status != GEARS_OK) {
        return status;
    }
    made->accumulator->root->origin.row = own->target->handle.row;
    made->accumulator->root->origin.column = own->target->handle.column;
    return walk->recording ? gears_record_defer(&walk->recording->graph->recorder.scope,
                                                destroy_with_graph, made->accumulator)
                           : GEARS_OK;
}

/* For one that no later task names. */
static int release(dist_walk *walk, subtree *used) {
    gears_gear *accumulator = used->accumulator;
    used->accumulator = NULL;
    return accumulator && !walk->recording ? gears_local_retire(walk->scope, accumulator)
                                           : GEARS_OK;
}

static int move(dist_walk *walk, const dist_reduction *own, subtree *moved, int to) {
    int from = moved->rank;
    if (from == to) {
        return GEARS_OK;
    }
    moved->rank = to;
    dist_transfer transfer = {transfer_take_id(walk->scope), .local = moved->accumulator};
    if (from == walk->scope->rank) {
        int status = gears_transfer_send(walk, transfer, to);
        return status == GEARS_OK ? release(walk, moved) : status;
    }
    if (to != walk->scope->rank) {
        return GEARS_OK;
    }
    int status = make_accumulator(walk, own, moved);
    transfer.local = moved->accumulator;
    return status == GEARS_OK ? gears_transfer_receive(walk, transfer) : status;
}

/* Takes the top subtree off the stack, and combines it into `into`, which is on `rank`. */
static int combine_top(dist_walk *walk, dist_reduction *own, gears_gear *into, int rank) {
    subtree *top = &own->subtrees[own->depth - 1];
    int status = move(walk, own, top, rank);
    if (status == GEARS_OK && rank == walk->scope->rank) {
        gears_task task = {&combine_code, &own->op,
                           GEARS_USES(gears_update(into), gears_read(top->accumulator))};
        status = gears_walk_step(walk, &task, (walk_step){.kind = STEP_OF_REDUCTION});
    }
    status = status == GEARS_OK ? release(walk, top) : status;
    own->depth -= status == GEARS_OK;
    return status;
}

static int combine_down_to(dist_walk *walk, dist_reduction *own, size_t depth) {
    int status = GEARS_OK;
    while (status == GEARS_OK && own->depth > depth) {
        const subtree *left = &own->subtrees[own->depth - 2];
        status = combine_top(walk, own, left->accumulator, left->rank);
    }
    return status;
}

/* ---- Closing. */

static void mark_tiles(dist_walk *walk, const dist_gear *target, dist_reduction *open) {
    PATCH_EACH (patch, target) {
        walk_state(walk, patch->tile)->reduction = open;
    }
}

static void free_reduction(dist_walk *walk, dist_reduction *own) {
    while (own->depth > 0) {
        release(walk, &own->subtrees[--own->depth]);
    }
    list_remove(&own->link);
    free(own);
}

static int fold(dist_walk *walk, dist_reduction *own) {
    int rank = dist_home(own->target);
    gears_gear *local = NULL;
    int status = combine_down_to(walk, own, 1);
    status =
        status == GEARS_OK ? gears_copies_prepare(walk, own->target, GEARS_UPDATE, rank) : status;
    if (status == GEARS_OK && rank == walk->scope->rank) {
        status = gears_local_of(own->target, &local);
    }
    status = status == GEARS_OK ? combine_top(walk, own, local, rank) : status;
    return status == GEARS_OK ? gears_copies_write_back(walk, own->target, rank) : status;
}

static int close_reduction(dist_walk *walk, dist_reduction *own) {
    mark_tiles(walk, own->target, NULL);
    int status = fold(walk, own);
    free_reduction(walk, own);
    return status;
}

int gears_reductions_close_for(dist_walk *walk, const dist_gear *gear, const gears_operator *op) {
    int status = GEARS_OK;
    PATCH_EACH (patch, gear) {
        dist_reduction *open = walk_state(walk, patch->tile)->reduction;
        if (status == GEARS_OK && open && (open->target != gear || open->op != op)) {
            status = close_reduction(walk, open);
        }
    }
    return status;
}

static bool touches(const dist_gear *gear, const dist_recording *graph) {
    PATCH_EACH (patch, gear) {
        if (gears_tree_get(graph->gears, (uintptr_t)patch->tile, &(void *){NULL})) {
            return true;
        }
    }
    return false;
}

/* They are closed in the order of their opening, which is the same on every rank. */
int gears_reductions_close_walk(dist_walk *walk, const dist_recording *graph) {
    int status = GEARS_OK;
    LIST_EACH (link, &walk->reductions) {
        dist_reduction *open = CONTAINER_OF(link, dist_reduction, link);
        if (status == GEARS_OK && (!graph || touches(open->target, graph))) {
            status = close_reduction(walk, open);
        }
    }
    return status;
}

void gears_reductions_abandon(dist_walk *walk) {
    LIST_EACH (link, &walk->reductions) {
        free_reduction(walk, CONTAINER_OF(link, dist_reduction, link));
    }
}

/* ---- Contributing. */

static dist_reduction *reduction_on(const dist_walk *walk, const dist_gear *target) {
    return walk_state(walk, target->patches->tile)->reduction;
}

static int open_reduction(dist_walk *walk, dist_gear *target, const gears_operator *op) {
    dist_reduction *made = malloc(sizeof *made);
    if (!made) {
        return no_memory_for("a reduction");
    }
    made->target = target;
    made->op = op;
    made->count = 0;
    made->depth = 0;
    list_append(&walk->reductions, &made->link);
    mark_tiles(walk, target, made);
    walk_note_change(walk);
    return GEARS_OK;
}

static int push_leaf(dist_walk *walk, dist_reduction *own, int rank) {
    subtree *leaf = &own->subtrees[own->depth++];
    *leaf = (subtree){.rank = rank};
    walk->scope->freed_bytes += walk->recording ? 0 : gear_bytes(&own->target->handle);
    if (rank != walk->scope->rank) {
        return GEARS_OK;
    }
    int status = make_accumulator(walk, own, leaf);
    gears_task task = {&fill_code, &own->op, GEARS_USES(gears_write(leaf->accumulator))};
    return status == GEARS_OK ? gears_walk_step(walk, &task, (walk_step){.kind = STEP_OF_REDUCTION})
                              : status;
}

/* Two sibling leaves on one rank share an accumulator, and the runtime combines them. */
int gears_reduction_add(dist_walk *walk, dist_gear *target, const gears_operator *op, int rank,
                        gears_gear **accumulator) {
    int status = reduction_on(walk, target) ? GEARS_OK : open_reduction(walk, target, op);
    if (status != GEARS_OK) {
        return status;
    }
    dist_reduction *own = reduction_on(walk, target);
    GEARS_ASSERT(own->target == target && own->op == op);
    if (own->count % 2 == 0 || own->subtrees[own->depth - 1].rank != rank) {
        status = push_leaf(walk, own, rank);
    }
    own->count++;
    *accumulator = own->subtrees[own->depth - 1].accumulator;
    return status;
}

int gears_reduction_advance(dist_walk *walk, dist_gear *target) {
    dist_reduction *own = reduction_on(walk, target);
    return combine_down_to(walk, own, (size_t)__builtin_popcountll(own->count));
}
