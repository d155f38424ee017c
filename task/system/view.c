/* gears_view: a handle for a rectangle of an array.
 *
 * A view is a partition of one gear, which hangs from the root and is no part of it. So it does not
 * depend on how the root is split, and making one waits for nothing. submit/resolve.c finds the
 * leaves that it touches at each access. */
#include "base/error.h"
#include "task/data/domain.h"
#include "task/data/partition.h"
#include "task/proxy.h"

static bool fits(size_t start, size_t length, size_t room) {
    return start <= room && length <= room - start;
}

int gears_view_check(const gears_gear *array, const gears_region *region) {
    if (!array || gear_is_promise(array) || array->data.kind != GEARS_ARRAY) {
        return REFUSE(GEARS_ERROR_INVALID, "only an array gear has views");
    }
    if (!region) {
        return refuse_null("the region");
    }
    if (region->rows == 0 || region->columns == 0) {
        return REFUSE(GEARS_ERROR_INVALID, "a view of %zu by %zu elements is empty", region->rows,
                      region->columns);
    }
    const gears_array *shape = &array->data.array;
    if (!fits(region->row, region->rows, shape->rows) ||
        !fits(region->column, region->columns, shape->columns)) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "%zu by %zu elements from (%zu, %zu) are out of the bounds of %s, which has "
                      "%zu by %zu",
                      region->rows, region->columns, region->row, region->column,
                      gears_gear_label(array).text, shape->rows, shape->columns);
    }
    return GEARS_OK;
}

int gears_view(gears_scope *scope, gears_gear *array, const gears_region *region,
               gears_gear **view) {
    if (PROXY_HAS(scope, view)) {
        return proxy_ops_of(scope)->view(scope, array, region, view);
    }
    int status = gears_creation_check(scope, __func__, view);
    status = status == GEARS_OK ? gears_view_check(array, region) : status;
    if (status == GEARS_OK) {
        bool is_foreign = scope_is_outer(scope) && array->domain != scope_runtime(scope);
        status =
            gears_domain_find(scope, is_foreign ? array : &array->root->gear, &(dep_queue *){NULL});
    }
    if (status != GEARS_OK) {
        return status;
    }
    partition *made = gears_partition_make(1, 1);
    if (!made) {
        return no_memory_for("a view");
    }
    made->rows[0] = array->row + region->row;
    made->rows[1] = made->rows[0] + region->rows;
    made->columns[0] = array->column + region->column;
    made->columns[1] = made->columns[0] + region->columns;
    gears_partition_shape(made, &array->root->gear, gears_domain_of(scope));
    atomic_init(&made->parts->queue.first_part, &made->parts->queue); /* see gear_is_view */
    gears_partition_hand_over(made, scope);
    *view = made->parts;
    return GEARS_OK;
}
