/* gears_split and gears_tile: cutting an array gear, the *whole*, into parts.
 *
 * The parts exist at once, and the call does not wait. From then on an access to the whole is an
 * access to each part. If the whole is in use, poisoned or on a GPU, a system task, the *barrier*,
 * keeps the tasks on the parts behind the earlier tasks on the whole. */
#include "allocator/memory.h"
#include "task/data/domain.h"
#include "task/device.h"
#include "task/submit/admit.h"

#include <stdlib.h>

enum {
    MAX_PARTS = 1 << 24
};

typedef struct {
    size_t start;
    size_t length;
} index_range;

static index_range share_of(size_t length, size_t index, size_t count) {
    return (index_range){index * (length / count) + lesser(index, length % count),
                         share_length(length, index, count)};
}

static void shape_part(gears_gear *part, gears_gear *whole, index_range rows, index_range columns) {
    gears_array *array = &part->data.array;
    part->data = whole->data;
    array->pointer =
        (char *)array->pointer + (rows.start * array->stride + columns.start) * array->element_size;
    array->rows = rows.length;
    array->columns = columns.length;
    part->whole = whole;
    part->root = whole->root;
    part->queue.gear = part;
}

static partition *make_partition(gears_gear *whole, const void *domain, size_t down,
                                 size_t across) {
    size_t count = down * across;
    partition *made = gears_memory_zeroed(1, sizeof *made + count * sizeof(gears_gear));
    if (!made) {
        return NULL;
    }
    made->count = count;
    const gears_array *array = &whole->data.array;
    for (size_t index = 0; index < count; index++) {
        gears_gear *part = &made->parts[index];
        shape_part(part, whole, share_of(array->rows, index / across, down),
                   share_of(array->columns, index % across, across));
        part->domain = domain;
        part->sibling_count = count;
        part->place = index;
        part->queue.next_part = index + 1 < count ? &part[1].queue : NULL;
    }
    return made;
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
    desc.claim_count = made->count + 1;
    task_record *task = NULL;
    status = gears_task_make(entry, &desc, &task);
    if (status != GEARS_OK) {
        return status;
    }
    claim_init(&task_claims(task)[0], task, whole, whole->is_writable ? GEARS_UPDATE : GEARS_READ);
    for (size_t index = 0; index < made->count; index++) {
        claim_init(&task_claims(task)[index + 1], task, &made->parts[index].queue, GEARS_WRITE);
    }
    gears_task_accept(entry, task);
    *ready = gears_task_enqueue_claims(task) ? task : NULL;
    return GEARS_OK;
}

/* Gives the partition to whoever will free it: its root, or the task that split a gear which it did
 * not make. The exchange is atomic since several threads may split parts of one root at once. */
static void hand_to_owner(gears_scope *scope, partition *made) {
    gear_root *root = made->parts[0].root;
    if (root->gear.domain == made->parts[0].domain) {
        made->next = atomic_exchange(&root->partitions, made);
    } else {
        child_domain *domain = task_of_scope(scope)->domain;
        made->next = domain->partitions;
        domain->partitions = made;
    }
}

/* With the whole's dependency queue locked: makes the partition the whole's parts. Stores the
 * barrier in `ready` if there is one and it is ready. */
static int attach(admission entry, dep_queue *whole, partition *made, task_record **ready) {
    if (whole->is_destroyed || dep_first_part(whole)) {
        return REFUSE(GEARS_ERROR_INVALID, "%s %s", gears_gear_label(whole->gear).text,
                      whole->is_destroyed ? "has been destroyed"
                                          : "is split already, and new parts would overlap those");
    }
    for (size_t index = 0; index < made->count; index++) {
        made->parts[index].queue.has_contents = whole->has_contents;
        made->parts[index].queue.is_writable = whole->is_writable;
    }
    if (!dep_is_idle(whole) || whole->gear->poison || gear_residency(whole->gear) != ON_HOST) {
        int status = enqueue_barrier(entry, whole, made, ready);
        if (status != GEARS_OK) {
            return status;
        }
    }
    hand_to_owner(entry.scope, made);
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
    task_record *ready = NULL;
    admission entry = gears_admission_begin(scope);
    spin_take(&whole->lock);
    int status = attach(entry, whole, made, &ready);
    spin_give(&whole->lock);
    gears_admission_end_here(entry, ready);
    return status;
}

static bool is_array(const gears_gear *gear) {
    return gear && !gear_is_promise(gear) && gear->data.kind == GEARS_ARRAY;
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
    if (down * across > MAX_PARTS) {
        return REFUSE(GEARS_ERROR_LIMIT, "a split makes at most %d parts", MAX_PARTS);
    }
    return GEARS_OK;
}

int gears_tile(gears_scope *scope, gears_gear *whole, size_t down, size_t across,
               gears_gear **parts) {
    dep_queue *queue = NULL;
    int status = gears_scope_check(scope, "gears_split or gears_tile");
    if (status == GEARS_OK) {
        status = parts ? gears_split_check(gears_data_of(whole), down, across)
                       : refuse_null("the place for the handles");
    }
    if (status == GEARS_OK) {
        status = gears_domain_find(scope, whole, &queue);
    }
    if (status != GEARS_OK) {
        return status;
    }
    partition *made = make_partition(whole, gears_domain_of(scope), down, across);
    if (!made) {
        return no_memory_for("the parts of a gear");
    }
    status = attach_in_order(scope, queue, made);
    if (status != GEARS_OK) {
        free(made);
        return status;
    }
    for (size_t index = 0; index < down * across; index++) {
        parts[index] = &made->parts[index];
    }
    return GEARS_OK;
}

int gears_split(gears_scope *scope, gears_gear *whole, size_t count, gears_gear **parts) {
    bool is_vector = is_array(whole) && whole->data.array.rows == 1;
    return gears_tile(scope, whole, is_vector ? 1 : count, is_vector ? count : 1, parts);
}
