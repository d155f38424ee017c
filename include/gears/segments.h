/* The heap, the tree, the queue and the timer as segments. Enter one as a sub-chain:
 *
 *     gears_tree_frame lookup = {.tree = tree, .key = 7, .result = &f->node, .not_found = &absent};
 *     return gears_call(ctx, &gears_tree_get_code, &lookup, &present);
 *
 * Each does what the function of the same name does, under the same rules for threads. An error
 * fails the Context. A `result` points to memory that outlives the calling segment. */
#ifndef GEARS_SEGMENTS_H
#define GEARS_SEGMENTS_H

#include <gears/code.h>

typedef struct gears_allocate_frame {
    size_t count;
    size_t size;
    void **result;
} gears_allocate_frame;

GEARS_API gears_code gears_allocate_code;

typedef struct gears_tree_frame {
    gears_tree *tree;
    uint64_t key;
    void *value;           /* for put */
    gears_node *result;    /* the entry that was there, if there was one; may be NULL */
    gears_code *not_found; /* where to go on if there was none; NULL for the usual continuation */
} gears_tree_frame;

GEARS_API gears_code gears_tree_put_code;
GEARS_API gears_code gears_tree_get_code;
GEARS_API gears_code gears_tree_delete_code;

typedef struct gears_queue_frame {
    gears_queue *queue;
    void *item;        /* for put */
    void **result;     /* for get; may be NULL */
    gears_code *empty; /* where get goes on if there is no item; NULL for the usual continuation */
} gears_queue_frame;

GEARS_API gears_code gears_queue_put_code;
GEARS_API gears_code gears_queue_get_code;

typedef struct gears_time_frame {
    gears_time *time;
} gears_time_frame;

/* These can be placed on a GPU too, with GEARS_CUDA. There they time by events, in order with the
 * other tasks on the gears that they update, and move no data. The time is added before the second
 * one's successors start. */
GEARS_API gears_code gears_time_start_code;
GEARS_API gears_code gears_time_stop_code;

#endif
