/* gears_split, gears_tile and gears_cut: cutting an array gear, the *whole*, into parts.
 *
 * The parts exist at once, and the call does not wait. From then on an access to the whole is an
 * access to each part. If the whole is in use, poisoned or on a GPU, a system task, the *barrier*,
 * keeps the tasks on the parts behind the earlier tasks on the whole. */
#include "task/data/domain.h"
#include "task/data/partition.h"
#include "task/device.h"
#include "task/submit/submit.h"

#include <stdlib.h>

enum {
    MAX_PARTS = 1 << 24
};

/* One side of a cut: `count` bands, which start at `starts`, or else evenly. */
typedef struct {
    const char *name;
    size_t count;
    const size_t *starts;
    size_t origin; /* of the whole, in its root */
    size_t length;
} cut_side;

static int check_side(cut_side side) {
    if (side.count == 0 || (!side.starts && side.count > side.length)) {
        return REFUSE(GEARS_ERROR_INVALID, "%zu %s cannot make %zu bands", side.length, side.name,
                      side.count);
    }
    if (!side.starts) {
        return GEARS_OK;
    }
    if (side.starts[0] != 0) {
        return REFUSE(GEARS_ERROR_INVALID, "the first band of %s starts at %zu, and not at 0",
                      side.name, side.starts[0]);
    }
    for (size_t band = 1; band < side.count; band++) {
        if (side.starts[band] < side.starts[band - 1]) {
            return REFUSE(
                GEARS_ERROR_INVALID,
                "the cuts are out of order: band %zu of %s starts at %zu, after one at %zu", band,
                side.name, side.starts[band], side.starts[band - 1]);
        }
        if (side.starts[band] > side.length) {
            return REFUSE(GEARS_ERROR_INVALID, "band %zu starts at %zu, beyond the %zu %s", band,
                          side.starts[band], side.length, side.name);
        }
    }
    return GEARS_OK;
}

/* The parts start out idle, clean and on the host. If the whole is not, the barrier holds the parts
 * while it waits for the whole. It then passes on to them the whole's GPU copies, even if the whole
 * is poisoned, and the poison. The claim on the whole comes first, and so is released first: once
 * the parts are released, a destroy may free the whole too. */
static int enqueue_barrier(admission entry, dep_queue *whole, partition *made,
                           task_record **ready) {
    task_desc desc;
    int status = task_desc_for(scope_runtime(entry.scope)->table, gears_device_split_code(), NULL,
                               TASK_ALWAYS | TASK_SKIPS_FETCH, &desc);
    if (status != GEARS_OK) {
        return status;
    }
    desc.claim_count = partition_count(made) + 1;
    task_record *task = NULL;
    status = gears_task_make(entry, &desc, &task);
    if (status != GEARS_OK) {
        return status;
    }
    claim_init(&task_claims(task)[0], task, whole, whole->is_writable ? GEARS_UPDATE : GEARS_READ);
    for (size_t index = 0; index < partition_count(made); index++) {
        claim_init(&task_claims(task)[index + 1], task, &made->parts[index].queue, GEARS_WRITE);
    }
    gears_task_accept(entry, task);
    *ready = gears_task_enqueue_claims(task) ? task : NULL;
    return GEARS_OK;
}

/* With the whole's dependency queue locked: makes the partition the whole's parts. Stores the
 * barrier in `ready` if there is one and it is ready. */
static int attach(admission entry, dep_queue *whole, partition *made, task_record **ready) {
    if (dep_first_part(whole)) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "%s is split already, and new parts would overlap those: unsplit it first",
                      gears_gear_label(whole->gear).text);
    }
    for (size_t index = 0; index < partition_count(made); index++) {
        made->parts[index].queue.has_contents =
            whole->has_contents || gear_bytes(&made->parts[index]) == 0;
        made->parts[index].queue.is_writable = whole->is_writable;
    }
    if (!dep_is_idle(whole) || whole->gear->poison || gear_residency(whole->gear) != ON_HOST) {
        int status = enqueue_barrier(entry, whole, made, ready);
        if (status != GEARS_OK) {
            return status;
        }
    }
    gears_partition_hand_over(made, entry.scope);
    /* Publishes the parts to dep_first_part. */
    atomic_store_explicit(&whole->first_part, &made->parts[0].queue, memory_order_release);
    return GEARS_OK;
}

/* Attaches within an admission, in case a barrier is needed. For an outer scope the barrier goes to
 * the system scope, so that no user's wait includes it. */
static int attach_in_order(gears_scope *scope, dep_queue *whole, partition *made) {
    if (scope_is_outer(scope)) {
        scope = &scope_runtime(scope)->system_scope->scope;
    }
    int status = MUST_CLOSE;
    while (status == MUST_CLOSE) {
        task_record *ready = NULL;
        reduction *obstacle = NULL;
        admission entry = gears_admission_begin(scope);
        spin_take(&whole->lock);
        status = gears_check_leaf_is_current(whole, &obstacle);
        status = status == GEARS_OK ? attach(entry, whole, made, &ready) : status;
        spin_give(&whole->lock);
        gears_admission_end_here(entry, ready);
        if (status == MUST_CLOSE) {
            gears_reduction_close(obstacle);
        }
    }
    return status == RESHAPED ? gears_refuse_dead_part(whole->gear) : status;
}

static bool is_array(const gears_gear *gear) {
    return gear && !gear_is_promise(gear) && gear->data.kind == GEARS_ARRAY;
}

static int check_count(size_t down, size_t across) {
    if (greater(down, across) > MAX_PARTS || down * across > MAX_PARTS) {
        return REFUSE(GEARS_ERROR_LIMIT, "a split makes at most %d parts", MAX_PARTS);
    }
    return GEARS_OK;
}

int gears_split_check(const gears_data *whole, size_t down, size_t across) {
    if (!whole || whole->kind != GEARS_ARRAY) {
        return REFUSE(GEARS_ERROR_INVALID, "only an array gear can be split");
    }
    const gears_array *array = &whole->array;
    if (down == 0 || across == 0 || down > array->rows || across > array->columns) {
        return REFUSE(GEARS_ERROR_INVALID, "%zu by %zu elements cannot make %zu by %zu parts",
                      array->rows, array->columns, down, across);
    }
    return check_count(down, across);
}

static int check_cut(gears_gear *whole, cut_side rows, cut_side columns) {
    if (!is_array(whole) || (!rows.starts && !columns.starts)) {
        return gears_split_check(gears_data_of(whole), rows.count, columns.count);
    }
    int status = check_count(rows.count, columns.count);
    status = status == GEARS_OK ? check_side(rows) : status;
    return status == GEARS_OK ? check_side(columns) : status;
}

static int find_whole(gears_scope *scope, gears_gear *whole, dep_queue **queue) {
    if (gear_is_view(whole)) {
        return REFUSE(GEARS_ERROR_INVALID, "%s cannot be split: make views of it instead",
                      gears_gear_label(whole).text);
    }
    int status = gears_domain_find(scope, whole, queue);
    gears_region region = gear_region(whole);
    return status == GEARS_OK && !scope_is_outer(scope)
               ? gears_check_within_parent(scope, whole, &region, GEARS_READ)
               : status;
}

static int cut(gears_scope *scope, gears_gear *whole, cut_side rows, cut_side columns,
               gears_gear **parts) {
    dep_queue *queue = NULL;
    int status = parts ? check_cut(whole, rows, columns) : refuse_null("the place for the handles");
    status = status == GEARS_OK ? find_whole(scope, whole, &queue) : status;
    if (status != GEARS_OK) {
        return status;
    }
    partition *made = gears_partition_make(rows.count, columns.count);
    if (!made) {
        return no_memory_for("the parts of a gear");
    }
    set_band_boundaries(made->rows, rows.count, rows.starts, rows.origin, rows.length);
    set_band_boundaries(made->columns, columns.count, columns.starts, columns.origin,
                        columns.length);
    gears_partition_shape(made, whole, gears_domain_of(scope));
    status = attach_in_order(scope, queue, made);
    if (status != GEARS_OK) {
        free(made);
        return status;
    }
    for (size_t index = 0; index < rows.count * columns.count; index++) {
        parts[index] = &made->parts[index];
    }
    return GEARS_OK;
}

int gears_cut_check(gears_gear *whole, size_t down, const size_t *rows, size_t across,
                    const size_t *columns) {
    gears_region all = gears_region_of(whole);
    return check_cut(whole, (cut_side){"rows", down, rows, all.row, all.rows},
                     (cut_side){"columns", across, columns, all.column, all.columns});
}

int gears_cut(gears_scope *scope, gears_gear *whole, size_t down, const size_t *rows, size_t across,
              const size_t *columns, gears_gear **parts) {
    int status = gears_scope_check(scope, rows || columns ? __func__ : "gears_split or gears_tile");
    gears_region all = gears_region_of(whole);
    return status == GEARS_OK
               ? cut(scope, whole, (cut_side){"rows", down, rows, all.row, all.rows},
                     (cut_side){"columns", across, columns, all.column, all.columns}, parts)
               : status;
}

int gears_tile(gears_scope *scope, gears_gear *whole, size_t down, size_t across,
               gears_gear **parts) {
    return gears_cut(scope, whole, down, NULL, across, NULL, parts);
}

int gears_split(gears_scope *scope, gears_gear *whole, size_t count, gears_gear **parts) {
    bool is_vector = is_array(whole) && whole->data.array.rows == 1;
    return gears_tile(scope, whole, is_vector ? 1 : count, is_vector ? count : 1, parts);
}
