/* gears_unsplit: making a whole of its parts again.
 *
 * The whole is a leaf again at once, and the call does not wait. A system task claims the whole and
 * its parts at every level, and so keeps later tasks on the whole behind the earlier tasks on the
 * parts. Its segment passes their poison to the whole. When it ends, the engine passes their GPU
 * copies on too, and their partitions end. */
#include "task/data/domain.h"
#include "task/data/partition.h"
#include "task/submit/submit.h"

static bool is_leafs(const claim *held) {
    return mode_reads(held->mode);
}

/* A whole that its domain only reads has been left as it was. */
static int pass_poison(gears_context *context, void *frame) {
    (void)frame;
    const task_record *task = task_of_context(context);
    const claim *whole = task_claims(task);
    failure *cause = NULL;
    for (const claim *part = whole + 1; !cause && part < whole + task->claim_count; part++) {
        cause = is_leafs(part) ? part->queue->gear->poison : NULL;
    }
    if (mode_writes(whole->mode)) {
        gears_gear_set_poison(whole->queue->gear, gears_failure_retain(cause));
    }
    return gears_exit(context);
}

static gears_code unsplit_code = {LIBRARY_SEGMENT(unsplit_code), .name = "unsplit",
                                  .run = pass_poison, .frame_size = sizeof(list_link)};

/* With the set locked: whether it is still the whole with all its parts, and they are free of
 * reductions. */
static int check_parts(access_set *set, dep_queue *whole) {
    int status = GEARS_OK;
    for (size_t index = 0; status == GEARS_OK && index < set->leaf_count; index++) {
        const leaf_access *use = &set->leaves[index];
        dep_queue *first = dep_first_part(use->queue);
        bool has_changed = mode_reads(use->mode) != !first;
        status = has_changed ? RESHAPED : gears_check_leaf_is_current(use->queue, &set->obstacle);
    }
    return status == RESHAPED && gear_is_dead(whole->gear) ? gears_refuse_dead_part(whole->gear)
                                                           : status;
}

/* Claims each part, and leaves it with no parts of its own, as a gear that has been destroyed. The
 * whole has contents if any leaf has. The release stores pair with dep_first_part. */
static void take_parts(const access_set *set, dep_queue *whole, task_record *task) {
    claim *next = task_claims(task);
    claim_init(next++, task, whole, whole->is_writable ? GEARS_UPDATE : GEARS_READ);
    list_init(ending_partitions(task));
    for (const leaf_access *use = set->leaves; use < set->leaves + set->leaf_count; use++) {
        dep_queue *first = dep_first_part(use->queue);
        if (first) {
            gears_partition_kill(first->gear->partition, ending_partitions(task));
            atomic_store_explicit(&use->queue->first_part, NULL, memory_order_release);
        }
        if (use->queue != whole) {
            whole->has_contents |= use->queue->has_contents && gear_bytes(use->queue->gear) > 0;
            use->queue->is_destroyed = true;
            claim_init(next++, task, use->queue, use->mode);
        }
    }
}

static int enqueue_unsplit(admission entry, const access_set *set, dep_queue *whole,
                           task_record **ready) {
    const unsigned flags =
        TASK_ALWAYS | TASK_SKIPS_FETCH | TASK_LEAVES_POISON | TASK_UNSPLITS | TASK_ENDS_PARTITIONS;
    task_desc desc;
    task_record *task = NULL;
    int status =
        task_desc_for(scope_runtime(entry.scope)->table, &unsplit_code, NULL, flags, &desc);
    desc.claim_count = set->leaf_count;
    status = status == GEARS_OK ? gears_task_make(entry, &desc, &task) : status;
    if (status == GEARS_OK) {
        take_parts(set, whole, task);
        gears_task_accept(entry, task);
        *ready = gears_task_enqueue_claims(task) ? task : NULL;
    }
    return status;
}

/* For an outer scope the task goes to the system scope, as a split's barrier does. */
static int try_to_unsplit(gears_scope *scope, dep_queue *whole) {
    access_set set;
    int status = gears_accesses_of_parts(&set, scope, whole);
    task_record *ready = NULL;
    admission entry = gears_admission_begin(
        scope_is_outer(scope) ? &scope_runtime(scope)->system_scope->scope : scope);
    if (status == GEARS_OK && set.leaf_count > 1) {
        accesses_lock(&set);
        status = check_parts(&set, whole);
        status = status == GEARS_OK ? enqueue_unsplit(entry, &set, whole, &ready) : status;
        accesses_unlock(&set);
    }
    gears_accesses_clear(&set);
    gears_admission_end_here(entry, ready);
    if (status == MUST_CLOSE) {
        gears_reduction_close(set.obstacle);
    }
    return status;
}

static int find_own_split(gears_scope *scope, gears_gear *whole, dep_queue **queue) {
    if (!whole || gear_is_promise(whole) || gear_is_view(whole)) {
        return REFUSE(GEARS_ERROR_INVALID, "only a gear or a part can be unsplit");
    }
    int status = gears_domain_find(scope, whole, queue);
    dep_queue *first = status == GEARS_OK && !scope_is_outer(scope) ? dep_first_part(*queue) : NULL;
    if (first && first->gear->domain != task_of_scope(scope)->domain) {
        return REFUSE(GEARS_ERROR_INVALID, "a task cannot unsplit %s, since it did not split it",
                      gears_gear_label(whole).text);
    }
    return status;
}

int gears_unsplit(gears_scope *scope, gears_gear *whole) {
    dep_queue *queue = NULL;
    int status = gears_scope_check(scope, __func__);
    status = status == GEARS_OK ? find_own_split(scope, whole, &queue) : status;
    if (status != GEARS_OK) {
        return status;
    }
    do {
        status = try_to_unsplit(scope, queue);
    } while (status > 0);
    return status;
}
