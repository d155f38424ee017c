/* Making and dropping a task's temporaries: see temporary.h. */
#include "task/reduce/temporary.h"

#include "allocator/memory.h"
#include "base/error.h"
#include "task/device.h"
#include "task/reduce/combine.h"
#include "task/reduce/tree.h"
#include "task/worker.h"

/* ---- Memory. */

static sized_block take_block(size_t size) {
    worker *self = gears_this_worker;
    sized_block block = self ? gears_block_cache_take(&self->temporaries, size) : (sized_block){0};
    return block.memory ? block : (sized_block){gears_memory_allocate(1, size), size};
}

/* It has the shape of `data` with no gaps, and `bytes` of memory. */
static gear_root *make_temporary(gears_runtime *runtime, const gears_data *data, size_t bytes) {
    sized_block block = take_block(sizeof(gear_root) + bytes);
    gear_root *root = block.memory;
    if (!root) {
        return NULL;
    }
    memset(root, 0, sizeof *root);
    gears_root_init(root, runtime, root, data);
    gears_data *own = &root->gear.data;
    if (data->kind == GEARS_STRUCT) {
        own->user.pointer = temporary_memory(root);
    } else {
        own->array.pointer = temporary_memory(root);
        own->array.stride = data->array.columns;
        own->array.place = GEARS_HOST;
    }
    own->name = data->name;
    root->gear.queue.has_contents = true;
    root->is_temporary = true;
    root->block_size = block.size;
    ASAN_POISON_MEMORY_REGION(temporary_memory(root) + bytes, block.size - sizeof *root - bytes);
    return root;
}

void gears_temporary_drop(gear_root *root) {
    if (!root) {
        return;
    }
    if (root->on_device) {
        gears_device_discard(runtime_engine(root->runtime), root->on_device);
    } else if (gears_this_worker) {
        gears_gear_clear(&root->gear);
        gears_block_cache_give(&gears_this_worker->temporaries,
                               (sized_block){root, root->block_size});
    } else {
        gears_root_release(root);
    }
}

static gear_root *make_accumulator(const task_record *task, const temporary *own, bool is_for_gpu) {
    size_t bytes = gear_bytes(own->target);
    if ((task->flags & TASK_IS_PIECE) && tree_gathers(bytes)) {
        gears_tree_prefetch_leaf(own->place, bytes);
    }
    gear_root *root = make_temporary(task_runtime(task), &own->target->data, bytes);
    if (root && is_for_gpu) {
        root->is_blank = true;
    } else if (root) {
        gears_fill_with_identity(temporary_memory(root), bytes, own->op);
    }
    return root;
}

/* A task that is placed on a GPU needs none of it on the host. */
static gear_root *make_scratch(gears_runtime *runtime, size_t bytes, bool is_for_gpu) {
    gears_data data = {
        .kind = GEARS_ARRAY, .name = "scratch", .array = {NULL, 1, 1, bytes, bytes, GEARS_HOST}};
    return make_temporary(runtime, &data, is_for_gpu ? 0 : bytes);
}

int gears_temporaries_begin(task_record *task) {
    if (task->flags & (TASK_IS_LOOP | TASK_COMBINES)) {
        return GEARS_OK;
    }
    gears_runtime *runtime = task_runtime(task);
    bool is_for_gpu = task->context.route == ROUTE_DEVICE;
    TEMPORARY_EACH (own, task) {
        if (own->root) {
            continue; /* a piece that was renewed has kept it */
        }
        own->root = own->target ? make_accumulator(task, own, is_for_gpu)
                                : make_scratch(runtime, own->scratch_bytes, is_for_gpu);
        if (!own->root) {
            return REFUSE(GEARS_ERROR_MEMORY, "task '%s' got no memory for the %s in slot %u",
                          code_name(task->code), own->target ? "accumulator" : "scratch",
                          own->slot);
        }
        task->context.slots[own->slot] = &own->root->gear.data;
    }
    return GEARS_OK;
}

static task_record *contribute(task_record *task, temporary *own, task_record *ready) {
    gear_root *accumulator = own->root;
    if (own->pieces) {
        accumulator = gears_tree_collect(own->pieces, accumulator, !task->scope.cause);
    }
    if (task->scope.cause) {
        gears_tree_note_failure(own->place, task->scope.cause, task->sequence);
        gears_temporary_drop(accumulator);
        accumulator = NULL;
    }
    return gears_tree_deposit(own->place, accumulator, ready);
}

failure *gears_accumulators_poison(const task_record *task) {
    TEMPORARY_EACH (own, task) {
        if (own->target && own->root && own->root->gear.poison) {
            return own->root->gear.poison;
        }
    }
    return NULL;
}

task_record *gears_temporaries_end(task_record *task, task_record *ready) {
    TEMPORARY_EACH (own, task) {
        if (own->place.block) {
            ready = contribute(task, own, ready);
        } else {
            gears_temporary_drop(own->root);
        }
        own->root = NULL;
        own->place.block = NULL;
    }
    return ready;
}

/* ---- Loops. */

size_t gears_accumulator_length(const task_record *task) {
    size_t most = 0;
    TEMPORARY_EACH (own, task) {
        if (own->target) {
            most = greater(most, greater(gear_bytes(own->target) / own->op->size, 1));
        }
    }
    return most;
}

/* Values that are gathered need an accumulator to be collected in. The block follows that. */
static bool divide(gears_runtime *runtime, temporary *own, size_t node_count) {
    size_t bytes = gear_bytes(own->target);
    if (!tree_gathers(bytes)) {
        own->pieces = gears_tree_for_loop(own->op, node_count);
        return own->pieces != NULL;
    }
    size_t size = CACHE_LINE + gears_tree_gathering_size(node_count, bytes);
    own->root = make_temporary(runtime, &own->target->data, size);
    if (own->root) {
        char *after = temporary_memory(own->root) + CACHE_LINE;
        own->pieces = gears_tree_gather_in(after, own->op, node_count, bytes);
    }
    return own->root != NULL;
}

int gears_temporaries_divide(task_record *task, size_t node_count) {
    TEMPORARY_EACH (own, task) {
        if (own->place.block && !own->pieces && !divide(task_runtime(task), own, node_count)) {
            return no_memory_for("a loop's reduction");
        }
    }
    return GEARS_OK;
}

void gears_temporaries_give_node(task_record *child, size_t node, size_t node_count) {
    TEMPORARY_EACH (own, child) {
        if (own->pieces) {
            own->place = (tree_place){own->pieces, node_count + node};
            own->pieces = NULL;
            own->root = NULL;
        }
    }
}

void gears_temporaries_move_on(task_record *piece, size_t nodes) {
    TEMPORARY_EACH (own, piece) {
        if (own->place.block) {
            own->root = gears_tree_deposit_and_renew(own->place, own->root);
            own->place.node += nodes;
        }
    }
}

void gears_temporaries_prefetch_pieces(const task_record *task) {
    TEMPORARY_EACH (own, task) {
        if (own->pieces) {
            gears_tree_prefetch_gathered(own->pieces);
        }
    }
}

void gears_temporaries_skip_node(const task_record *task, size_t node) {
    TEMPORARY_EACH (own, task) {
        if (own->pieces) {
            gears_tree_deposit(tree_leaf(own->pieces, node), NULL, NULL);
        }
    }
}
