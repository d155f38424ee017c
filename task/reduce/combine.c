/* Calling an operator, and making the tasks that do: see combine.h. */
#include "task/reduce/combine.h"

#include "base/error.h"
#include "task/device.h"
#include "task/meta.h"
#include "task/reduce/tree.h"

enum {
    INTO,
    INPUT,
    COMBINE_SLOTS
};

int gears_operator_check(const gears_operator *op, const gears_gear *target) {
    if (!op) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "the operator for %s is NULL; those that are built in are for numbers of 32 "
                      "or 64 bits",
                      gears_gear_label(target).text);
    }
    if (op->size == 0 || !op->identity || !op->combine || op->reserved[0] || op->reserved[1]) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "operator '%s' needs a size, an identity, a function, and 0 in `reserved`",
                      operator_name(op));
    }
    if (!data_has_memory(&target->data)) {
        return REFUSE(GEARS_ERROR_INVALID, "%s is no array or struct, so nothing reduces into it",
                      gears_gear_label(target).text);
    }
    size_t element_size = gears_data_shape(&target->data).element_size;
    if (element_size % op->size != 0) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "%s has elements of %zu bytes, and operator '%s' is for values of %zu",
                      gears_gear_label(target).text, element_size, operator_name(op), op->size);
    }
    return op->cuda ? gears_device_check_launch(op->cuda) : GEARS_OK;
}

/* Each copy doubles what is filled. */
void gears_fill_with_identity(char *memory, size_t bytes, const gears_operator *op) {
    memcpy(memory, op->identity, lesser(op->size, bytes));
    for (size_t filled = op->size; filled < bytes; filled *= 2) {
        memcpy(memory + filled, memory, lesser(filled, bytes - filled));
    }
}

void gears_combine(const gears_operator *op, gears_data *into, const gears_data *from) {
    gears_array shape = gears_data_shape(into);
    const char *later = gears_data_shape(from).pointer;
    size_t calls = array_has_gaps(&shape) ? shape.rows : 1;
    size_t bytes = (calls == 1 ? shape.rows : 1) * shape.columns * shape.element_size;
    for (size_t row = 0; bytes > 0 && row < calls; row++) {
        op->combine((char *)shape.pointer + row * shape.stride * shape.element_size,
                    later + row * bytes, bytes / op->size, op->user);
    }
}

static int run_combine(gears_context *context, void *frame) {
    if (task_temporaries(task_of_context(context))[INPUT].root) {
        gears_combine(((combine_frame *)frame)->op, context->slots[INTO], context->slots[INPUT]);
    }
    return gears_exit(context);
}

static gears_code combine_code = {LIBRARY_SEGMENT(combine_code), .name = "reduction",
                                  .run = run_combine};

int gears_combine_describe(gears_runtime *runtime, size_t frame_size, task_desc *desc) {
    int status = table_enter(runtime->table, gears_device_code()); /* it may start at either */
    if (status == GEARS_OK) {
        status = task_desc_for(runtime->table, &combine_code, NULL,
                               TASK_COMBINES | TASK_HAS_TEMPORARIES, desc);
    }
    desc->frame = (frame_source){.frame_size = frame_size};
    desc->slot_count = COMBINE_SLOTS;
    desc->uses_size = uses_size(COMBINE_SLOTS, COMBINE_SLOTS);
    desc->route = ROUTE_EITHER;
    return status;
}

void gears_combine_init(task_record *task, const gears_operator *op, gears_gear *into) {
    combine_frame *frame = (combine_frame *)(void *)task->frame;
    frame->shown.name = operator_name(op);
    frame->shown.cuda = op->cuda;
    frame->op = op;
    frame->values_per_element = gears_data_shape(&into->data).element_size / op->size;
    task->code = &frame->shown;
    task->context.slots[INTO] = &into->data;
    task->context.slots[INPUT] = NULL;
    *task_temporary_count(task) = COMBINE_SLOTS;
    task_modes(task)[INTO] = GEARS_UPDATE;
    task_modes(task)[INPUT] = GEARS_READ;
    task_temporaries(task)[INTO] = (temporary){.target = into, .op = op, .slot = INTO};
    task_temporaries(task)[INPUT] = (temporary){.slot = INPUT};
}

void gears_combine_give_input(task_record *task, gear_root *input) {
    task_temporaries(task)[INPUT].root = input;
    task->context.slots[INPUT] = input ? &input->gear.data : NULL;
}

/* It belongs to the system scope, since the fold that waits for it is counted in the user's. */
static task_record *make_in_system_scope(gears_runtime *runtime, const task_desc *desc) {
    outer_scope *system = runtime->system_scope;
    spin_take(&system->lock);
    task_record *task = task_take(&system->cache, &system->scope, desc);
    if (task) {
        task->sequence = count_submitted_by_worker(system, 1);
    }
    spin_give(&system->lock);
    return task;
}

task_record *gears_merge_make(tree_place place, gear_root *left, gear_root *right) {
    task_desc desc;
    if (gears_combine_describe(left->runtime, sizeof(combine_frame), &desc) != GEARS_OK) {
        return NULL;
    }
    desc.flags |= TASK_ALWAYS;
    task_record *merge = make_in_system_scope(left->runtime, &desc);
    if (!merge) {
        return NULL;
    }
    gears_combine_init(merge, place.block->op, &left->gear);
    gears_combine_give_input(merge, right);
    task_modes(merge)[INTO] = GEARS_REDUCE;
    task_temporaries(merge)[INTO].root = left;
    task_temporaries(merge)[INTO].place = place;
    if (task_is_inspected(merge)) {
        gears_meta_made(merge);
    }
    return merge;
}
