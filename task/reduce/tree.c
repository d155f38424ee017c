/* Growing a reduction's tree, and climbing it: see tree.h. */
#include "task/reduce/tree.h"

#include "base/error.h"
#include "task/reduce/combine.h"
#include "task/reduce/temporary.h"
#include "task/worker.h"

#include <stdlib.h>

enum {
    BLOCK_LEAVES = 16,
    MOST_LEVELS = 16,
    FEWEST_GATHERING_LINES = 16,
    GATHERED_OFFSET = CACHE_LINE
};

_Static_assert(sizeof(tree_block) <= GATHERED_OFFSET, "the gathered values follow the block");

/* In a cell: the first child has come with nothing. Only its address is used. */
static gear_root nothing;

static gear_root *unless_nothing(gear_root *accumulator) {
    return accumulator == &nothing ? NULL : accumulator;
}

static tree_block *make_block(const gears_operator *op, task_record *fold, size_t leaf_count) {
    tree_block *block = malloc(sizeof *block + leaf_count * sizeof(gear_root *));
    if (block) {
        *block = (tree_block){op, fold, .leaf_count = leaf_count};
        memset(block->cells, 0, leaf_count * sizeof(gear_root *));
    }
    return block;
}

/* From one leaf's values to the next's. It leaves gaps, so that the workers of a short loop write
 * different cache lines. */
static size_t gathering_stride(size_t leaf_count, size_t bytes) {
    size_t spread = (size_t)FEWEST_GATHERING_LINES * CACHE_LINE >> __builtin_ctzll(leaf_count);
    return greater(lesser(spread, CACHE_LINE), bytes);
}

static char *gathered_at(tree_block *block, size_t leaf) {
    return (char *)block + GATHERED_OFFSET + leaf * block->stride;
}

/* ---- Climbing. */

/* The failure has the least urgent rank, since the contribution's own scope has it already. */
void gears_tree_note_failure(tree_place place, failure *cause, uint64_t sequence) {
    if (place.block->fold) {
        gears_scope_note_failure(&place.block->fold->scope, gears_failure_retain(cause),
                                 RANK_CANCELLED | sequence);
    }
}

/* An operator is the user's code, which an outside thread and the engine's do not run. A loop's
 * pieces are on the host, and must be combined by the time that they are joined. */
static bool may_combine_here(const tree_block *block, gear_root *left, gear_root *right) {
    const worker *self = gears_this_worker;
    return !block->fold || (self && !self->has_no_deque && gear_residency(&left->gear) == ON_HOST &&
                            gear_residency(&right->gear) == ON_HOST);
}

/* Combines the children of a node, which may be NULL. Returns false if a merge task will do so, and
 * climb on. */
static bool combine_children(tree_place node, gear_root **left, gear_root *right,
                             task_record **ready) {
    if (!*left || !right) {
        *left = *left ? *left : right;
        return true;
    }
    if (may_combine_here(node.block, *left, right)) {
        gears_combine(node.block->op, &(*left)->gear.data, &right->gear.data);
    } else if (task_push(ready, gears_merge_make(node, *left, right))) {
        return false;
    } else {
        failure *cause = gears_failure_make(no_memory_for("combining a reduction"));
        gears_tree_note_failure(node, cause, 0);
        gears_failure_release(cause);
    }
    gears_temporary_drop(right);
    return true;
}

/* Climbs to the top of the block, and returns true; or leaves the rest to another. Each exchange
 * publishes an accumulator, and the block's `parent`, to the sibling's. The second to come has the
 * cell to itself. */
static bool climb_block(tree_place place, gear_root **own, task_record **ready) {
    while (place.node > 1) {
        bool is_left = place.node % 2 == 0;
        place.node /= 2;
        _Atomic(gear_root *) *cell = &place.block->cells[place.node];
        gear_root *other =
            atomic_exchange_explicit(cell, *own ? *own : &nothing, memory_order_acq_rel);
        if (!other) {
            return false;
        }
        atomic_store_explicit(cell, NULL, memory_order_relaxed);
        gear_root *right = is_left ? unless_nothing(other) : *own;
        *own = is_left ? *own : unless_nothing(other);
        if (!combine_children(place, own, right, ready)) {
            return false;
        }
    }
    return true;
}

static void gather(tree_place place, gear_root *accumulator) {
    tree_block *block = place.block;
    char *values = gathered_at(block, place.node - block->leaf_count);
    if (accumulator) {
        memcpy(values, temporary_memory(accumulator), block->gathered_bytes);
        gears_temporary_drop(accumulator);
    } else {
        gears_fill_with_identity(values, block->gathered_bytes, block->op);
    }
}

/* Relaxed: a join publishes a loop's result. */
task_record *gears_tree_deposit(tree_place place, gear_root *accumulator, task_record *ready) {
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a block lasts until its last leaf's deposit */
    if (place.block->gathered_bytes > 0) {
        gather(place, accumulator);
        return ready;
    }
    while (climb_block(place, &accumulator, &ready)) {
        task_record *fold = place.block->fold;
        if (!fold) {
            atomic_store_explicit(&place.block->cells[0], accumulator, memory_order_relaxed);
            break;
        }
        tree_block *finished = place.block;
        place = finished->parent;
        free(finished);
        if (!place.block) {
            gears_combine_give_input(fold, accumulator);
            task_unblock(fold, &ready);
            break;
        }
    }
    return ready;
}

/* ---- A loop's block. */

tree_block *gears_tree_for_loop(const gears_operator *op, size_t leaf_count) {
    return make_block(op, NULL, leaf_count);
}

size_t gears_tree_gathering_size(size_t leaf_count, size_t bytes) {
    return GATHERED_OFFSET + leaf_count * gathering_stride(leaf_count, bytes);
}

tree_block *gears_tree_gather_in(void *memory, const gears_operator *op, size_t leaf_count,
                                 size_t bytes) {
    tree_block *block = memory;
    *block = (tree_block){op, .leaf_count = leaf_count, .gathered_bytes = bytes,
                          .stride = gathering_stride(leaf_count, bytes)};
    return block;
}

gear_root *gears_tree_deposit_and_renew(tree_place place, gear_root *accumulator) {
    tree_block *block = place.block;
    if (block->gathered_bytes == 0) {
        gears_tree_deposit(place, accumulator, NULL);
        return NULL;
    }
    char *values = temporary_memory(accumulator);
    memcpy(gathered_at(block, place.node - block->leaf_count), values, block->gathered_bytes);
    gears_fill_with_identity(values, block->gathered_bytes, block->op);
    return accumulator;
}

/* It does not read the block, which would be a cache miss. */
void gears_tree_prefetch_leaf(tree_place place, size_t bytes) {
    size_t leaf_count = (size_t)1 << (63 - __builtin_clzll(place.node));
    size_t offset = (place.node - leaf_count) * gathering_stride(leaf_count, bytes);
    __builtin_prefetch(place.block);
    prefetch_to_write((char *)place.block + GATHERED_OFFSET + offset);
}

void gears_tree_prefetch_gathered(tree_block *block) {
    for (size_t offset = 0; offset < block->leaf_count * block->stride; offset += CACHE_LINE) {
        prefetch_to_write(gathered_at(block, 0) + offset);
    }
    prefetch_to_write(block);
}

static void combine_gathered(tree_block *block, gear_root *result) {
    size_t bytes = block->gathered_bytes;
    size_t count = bytes / block->op->size;
    const gears_operator op = *block->op;
    char *first = gathered_at(block, 0);
    size_t length = block->leaf_count * block->stride;
    for (size_t width = block->stride; width < length; width *= 2) {
        for (char *left = first; left < first + length; left += 2 * width) {
            op.combine(left, left + width, count, op.user);
        }
    }
    memcpy(temporary_memory(result), gathered_at(block, 0), bytes);
}

/* Relaxed: the pieces have been joined. */
static gear_root *empty_cells(tree_block *block) {
    gear_root *result = atomic_load_explicit(&block->cells[0], memory_order_relaxed);
    for (size_t node = 1; !result && node < block->leaf_count; node++) {
        gears_temporary_drop(
            unless_nothing(atomic_load_explicit(&block->cells[node], memory_order_relaxed)));
    }
    return result;
}

gear_root *gears_tree_collect(tree_block *block, gear_root *room, bool is_complete) {
    if (block->gathered_bytes == 0) {
        gear_root *result = empty_cells(block);
        free(block);
        return result;
    }
    if (is_complete) {
        combine_gathered(block, room);
    }
    return room;
}

/* ---- A tree that grows. */

static uint64_t blocks_for(uint64_t leaves) {
    uint64_t blocks = 0;
    for (; leaves > 0; leaves /= BLOCK_LEAVES) {
        blocks += (leaves + BLOCK_LEAVES - 1) / BLOCK_LEAVES;
    }
    return blocks;
}

static void move_first_block(tree_block **from, tree_block **to) {
    tree_block *moved = *from;
    *from = moved->next;
    moved->next = *to;
    *to = moved;
}

int gears_tree_prepare(growing_tree *tree, task_record *fold, const gears_operator *op,
                       size_t more) {
    uint64_t needed = blocks_for(tree->count + more) - blocks_for(tree->count);
    for (; tree->spare_count < needed; tree->spare_count++) {
        tree_block *block = make_block(op, fold, BLOCK_LEAVES);
        if (!block) {
            return no_memory_for("a reduction");
        }
        move_first_block(&block, &tree->spares);
    }
    return GEARS_OK;
}

/* `given` leaves of this level are given out, and no lower level has an open block. */
static tree_place take_leaf_of_level(growing_tree *tree, uint64_t given) {
    size_t index = given % BLOCK_LEAVES;
    if (index == 0) {
        GEARS_ASSERT(tree->spare_count > 0);
        move_first_block(&tree->spares, &tree->open);
        tree->spare_count--;
    }
    tree_block *block = tree->open;
    if (index == BLOCK_LEAVES - 1) {
        tree->open = block->next;
        block->parent = take_leaf_of_level(tree, given / BLOCK_LEAVES);
    }
    return (tree_place){block, BLOCK_LEAVES + index};
}

tree_place gears_tree_take_leaf(growing_tree *tree) {
    return take_leaf_of_level(tree, tree->count++);
}

/* Makes each open block the next leaf of the one above. Stores the first leaf that is left in each,
 * and returns how many blocks there are. */
static size_t link_open_blocks(const growing_tree *tree, tree_place *unused) {
    size_t count = 0;
    tree_block *block = tree->open;
    for (uint64_t given = tree->count; given > 0; given /= BLOCK_LEAVES) {
        if (given % BLOCK_LEAVES != 0) {
            unused[count] = tree_leaf(block, given % BLOCK_LEAVES);
            if (count > 0) {
                unused[count - 1].block->parent = unused[count];
                unused[count].node++;
            }
            count++;
            block = block->next;
        }
    }
    return count;
}

/* The leaves that are left make a few whole subtrees, and one deposit serves for each. */
task_record *gears_tree_seal(growing_tree *tree, task_record *ready) {
    while (tree->spares) {
        tree_block *spare = tree->spares;
        tree->spares = spare->next;
        free(spare);
    }
    tree_place unused[MOST_LEVELS];
    size_t count = link_open_blocks(tree, unused);
    for (tree_place *from = unused; from < unused + count; from++) {
        while (from->node < (size_t)2 * BLOCK_LEAVES) {
            size_t width = from->node & -from->node;
            ready = gears_tree_deposit((tree_place){from->block, from->node / width}, NULL, ready);
            from->node += width;
        }
    }
    return ready;
}
