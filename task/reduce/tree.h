/* The fixed binary tree along which accumulators combine.
 *
 * Contribution i is leaf i, and each inner node is its left child combined with its right. A task
 * *deposits* its accumulator at its leaf, and climbs. The first of two siblings to reach their
 * parent leaves its accumulator in the parent's *cell*, and is done. The second combines the two
 * and climbs on. So the result does not depend on who comes first, no lock is taken, and an
 * accumulator is kept only while its sibling is pending.
 *
 * The nodes lie in *blocks*, each a full tree that is numbered as a binary heap is, from 1 at its
 * top. A loop knows its pieces, and has one block for them. A reduction among tasks does not know
 * how many will come. Its blocks have 16 leaves, and the top of each full block is a leaf of a
 * block one level up. To *seal* such a tree deposits nothing at the leaves that are left.
 *
 * Each step of a climb between workers waits for a cache line, and a loop waits for all those
 * steps. So the pieces of a loop whose accumulator is small do not climb: the block *gathers* a
 * copy of each one's values, and the loop's task combines those, along the same tree. */
#ifndef GEARS_TASK_REDUCE_TREE_H
#define GEARS_TASK_REDUCE_TREE_H

#include "task/data/gear.h"
#include "task/uses.h"

struct tree_block {
    const gears_operator *op;
    task_record *fold; /* which gets the result: see reduction.h. NULL in a loop's block */
    tree_place parent; /* of its top; set before its last leaf is given out. None for the root */
    tree_block *next;  /* among the open or the spare blocks */
    size_t leaf_count; /* a power of two */
    size_t gathered_bytes; /* of each leaf, in place of the cells; or 0 */
    size_t stride;         /* of those */
    /* By node; NULL unless one child has come. Cell 0 has the result of a loop's block. */
    alignas(max_align_t) _Atomic(gear_root *) cells[];
};

static inline tree_place tree_leaf(tree_block *block, size_t index) {
    return (tree_place){block, block->leaf_count + index};
}

/* Gives an accumulator away, or NULL for nothing. Returns the stack `ready`, with any task that
 * this makes ready on top: a merge (combine.h), or the fold. A loop's block makes none. */
task_record *gears_tree_deposit(tree_place place, gear_root *accumulator, task_record *ready);

/* Before a deposit of nothing, for a contribution that has failed: makes the fold poison its gear.
 */
void gears_tree_note_failure(tree_place place, failure *cause, uint64_t sequence);

/* ---- A loop's block. */

static inline bool tree_gathers(size_t accumulator_bytes) {
    return accumulator_bytes > 0 && accumulator_bytes <= CACHE_LINE;
}

/* A block that is climbed. Returns NULL if there is no memory. */
tree_block *gears_tree_for_loop(const gears_operator *op, size_t leaf_count);

/* A block that gathers so many bytes from each leaf. It lies in the caller's memory, which is
 * aligned to a cache line and has the size that the first function gives. */
size_t gears_tree_gathering_size(size_t leaf_count, size_t bytes);
tree_block *gears_tree_gather_in(void *memory, const gears_operator *op, size_t leaf_count,
                                 size_t bytes);

/* As gears_tree_deposit. But a block that gathers needs only the values, so then it returns the
 * accumulator, set to the identity again. Otherwise it returns NULL. */
gear_root *gears_tree_deposit_and_renew(tree_place place, gear_root *accumulator);

/* For a block that gathers: start to load what a deposit will need, and what collecting will. */
void gears_tree_prefetch_leaf(tree_place place, size_t bytes);
void gears_tree_prefetch_gathered(tree_block *block);

/* Once no piece is left: returns the result, which is worthless unless every piece has deposited.
 * A block that gathers returns `room`, with the result in it. Any other is freed, and may return
 * NULL. */
gear_root *gears_tree_collect(tree_block *block, gear_root *room, bool is_complete);

/* ---- A tree that grows. One thread at a time uses it; zero is a tree with no leaves. */

/* Invariant: a level has a block in `open` exactly when its digit of `count`, to the base 16, is
 * not 0. That digit is how many of the block's leaves are given out. */
typedef struct {
    uint64_t count;
    tree_block *open; /* lowest first */
    tree_block *spares;
    size_t spare_count;
} growing_tree;

/* Sets aside the blocks for so many more leaves, so that taking them cannot fail. */
int gears_tree_prepare(growing_tree *tree, task_record *fold, const gears_operator *op,
                       size_t more);

tree_place gears_tree_take_leaf(growing_tree *tree);

/* Ends the growing, and returns as gears_tree_deposit does. The result may reach the fold, and
 * `tree` may be freed with it, before this returns. A tree with no leaves has no result. */
task_record *gears_tree_seal(growing_tree *tree, task_record *ready);

#endif
