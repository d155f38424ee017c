/* The public calls that create and borrow gears. Each checks the user's data, makes a root of it
 * (data/root.c), and hands the root to the domain of the scope. */
#include "task/data/gear.h"

#include "allocator/memory.h"
#include "base/error.h"
#include "task/data/domain.h"
#include "task/device.h"
#include "task/meta.h"
#include "task/uses.h"

/* Also fills in the default stride. */
static int check_array(gears_array *array) {
    if (array->stride == 0) {
        array->stride = array->columns;
    }
    if (array->element_size == 0 || array->stride < array->columns) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "an array needs an element size, and a stride no less than its columns");
    }
    if (array->place != GEARS_HOST && array->place != GEARS_PINNED) {
        return REFUSE(GEARS_ERROR_INVALID, "there is no place %d", (int)array->place);
    }
    size_t bytes = 0;
    if (__builtin_mul_overflow(array->rows, array->stride, &bytes) ||
        __builtin_mul_overflow(bytes, array->element_size, &bytes) || bytes > PTRDIFF_MAX) {
        return REFUSE(GEARS_ERROR_LIMIT, "%zu by %zu elements of %zu bytes overflow a size",
                      array->rows, array->stride, array->element_size);
    }
    return GEARS_OK;
}

int gears_data_check(const gears_data *data, gears_data *checked) {
    if (!data || data->kind < GEARS_ARRAY || data->kind > GEARS_TIME) {
        return REFUSE(GEARS_ERROR_INVALID, "the data is NULL or has no kind");
    }
    *checked = *data;
    return data->kind == GEARS_ARRAY ? check_array(&checked->array) : GEARS_OK;
}

int gears_creation_check(gears_scope *scope, const char *call, gears_gear **handle) {
    int status = CLEAR_HANDLE(handle);
    int of_scope = gears_scope_check(scope, call);
    return of_scope == GEARS_OK ? status : of_scope;
}

int gears_root_begin(gears_scope *scope, const gears_data *data, gear_root **root) {
    gears_data checked;
    int status = gears_data_check(data, &checked);
    if (status != GEARS_OK) {
        return status;
    }
    const void *domain = gears_domain_of(scope);
    *root = domain ? gears_root_make(scope_runtime(scope), domain, &checked) : NULL;
    if (!*root) {
        return no_memory_for("a gear");
    }
    /* A task may fill its own gears directly, so only the runtime's can be known to be empty. */
    (*root)->gear.queue.has_contents =
        !scope_is_outer(scope) || !data_has_memory(data) || gears_data_shape(data).pointer;
    return GEARS_OK;
}

int gears_root_finish(gears_scope *scope, gear_root *root, int status, gears_gear **gear) {
    if (status != GEARS_OK) {
        root->release = NULL;
        gears_root_retire(root);
        return status;
    }
    if (root->runtime->inspector) {
        gears_meta_gear_made(root);
    }
    if (scope_is_outer(scope)) {
        pthread_mutex_lock(&root->runtime->gears.lock);
        list_append(&root->runtime->gears.roots, &root->link);
        pthread_mutex_unlock(&root->runtime->gears.lock);
    } else {
        list_append(&task_of_scope(scope)->domain->gears, &root->link);
    }
    *gear = &root->gear;
    return GEARS_OK;
}

/* With no usable GPU, an array that asks for pinned memory gets ordinary memory. */
static int allocate_storage(gear_root *root, const gears_array *shape, void **memory) {
    size_t bytes = array_span(shape);
    if (shape->place == GEARS_PINNED && gears_device_open_any(root->runtime) == GEARS_OK) {
        return gears_device_pin(root, bytes, memory);
    }
    root->storage = gears_memory_allocate(1, bytes);
    if (!root->storage) {
        return REFUSE(GEARS_ERROR_MEMORY, "no memory for a gear of %zu bytes", bytes);
    }
    *memory = root->storage;
    return GEARS_OK;
}

static void copy_rows(char *to, const gears_array *from) {
    size_t pitch = from->stride * from->element_size;
    size_t width = from->columns * from->element_size;
    for (size_t row = 0; width > 0 && row < from->rows; row++) {
        memcpy(to + row * pitch, (const char *)from->pointer + row * pitch, width);
    }
}

int gears_root_give_storage(gear_root *root) {
    gears_data *data = &root->gear.data;
    gears_array initial = gears_data_shape(data);
    void *memory = NULL;
    int status = allocate_storage(root, &initial, &memory);
    if (status != GEARS_OK) {
        return status;
    }
    if (initial.pointer) {
        copy_rows(memory, &initial);
    }
    *(data->kind == GEARS_STRUCT ? &data->user.pointer : &data->array.pointer) = memory;
    return GEARS_OK;
}

int gears_create(gears_scope *scope, const gears_data *data, gears_gear **gear) {
    gear_root *root = NULL;
    int status = gears_creation_check(scope, __func__, gear);
    if (status == GEARS_OK) {
        status = gears_root_begin(scope, data, &root);
    }
    if (status != GEARS_OK) {
        return status;
    }
    status = data_has_memory(data) ? gears_root_give_storage(root) : GEARS_OK;
    if (status == GEARS_OK) {
        status = gears_root_enter_span(root);
    }
    return gears_root_finish(scope, root, status, gear);
}

int gears_borrow(gears_scope *scope, const gears_data *data, gears_cleanup *release, void *argument,
                 gears_gear **gear) {
    int status = gears_creation_check(scope, __func__, gear);
    if (status != GEARS_OK) {
        return status;
    }
    if (data && !gears_data_shape(data).pointer) {
        return REFUSE(GEARS_ERROR_INVALID, "only an array or struct with a pointer is borrowed");
    }
    gear_root *root = NULL;
    status = gears_root_begin(scope, data, &root);
    if (status != GEARS_OK) {
        return status;
    }
    root->is_borrowed = true;
    root->release = release;
    root->release_argument = argument;
    return gears_root_finish(scope, root, gears_root_enter_span(root), gear);
}

gears_data *gears_data_of(gears_gear *gear) {
    return gear ? &gear->data : NULL;
}

gears_region gears_region_of(const gears_gear *gear) {
    gears_region region = gear ? gear_region(gear) : (gears_region){0};
    if (gear && gear == &gear->root->gear && !gear_is_promise(gear) && !gear->root->is_temporary) {
        region.row = gear->root->origin.row;
        region.column = gear->root->origin.column;
    }
    return region;
}

gears_gear *gears_task_gear(const task_record *task, size_t slot) {
    const temporary *own = task_temporary_in(task, slot);
    return own ? own->target : gear_of_data(task->context.slots[slot]);
}

gears_gear *gears_slot_gear(gears_context *ctx, size_t index) {
    return ctx->is_task && index < ctx->slot_count ? gears_task_gear(task_of_context(ctx), index)
                                                   : NULL;
}
