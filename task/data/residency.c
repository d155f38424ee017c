/* Walking the leaves that a task uses, to find those that must be fetched from a GPU. See
 * data/residency.h. */
#include "task/data/residency.h"

#include "task/data/domain.h"

void gears_visit_leaves(dep_queue *queue, unsigned mode, leaf_visitor *visit, void *user) {
    dep_queue *part = dep_first_part(queue);
    if (!part) {
        visit(queue->gear, mode, user);
    }
    for (; part; part = part->next_part) {
        gears_visit_leaves(part, mode, visit, user);
    }
}

dep_queue *gears_task_split_of(const task_record *task, const claim *held) {
    dep_queue *own = task->domain ? gears_child_domain_find(task->domain, held->queue->gear) : NULL;
    return own && dep_first_part(own) ? own : NULL;
}

/* Visits the parts at every level, and not only the leaves: a part that was split again has kept
 * its directory entry if the task only reads it. */
static void visit_all_parts(dep_queue *whole, leaf_visitor *visit, void *user) {
    for (dep_queue *part = dep_first_part(whole); part; part = part->next_part) {
        visit_all_parts(part, visit, user);
        visit(part->gear, GEARS_WRITE, user);
    }
}

static void visit_claimed(task_record *task, const claim *held, unsigned mode, leaf_visitor *visit,
                          void *user) {
    dep_queue *split = gears_task_split_of(task, held);
    if (task->context.phase != PHASE_ENDING) {
        if (split) {
            gears_visit_leaves(split, mode, visit, user);
        } else {
            visit(held->queue->gear, mode, user);
        }
    } else if (split) {
        visit_all_parts(split, visit, user);
    } else if (task->flags & TASK_DESTROYS) {
        visit(held->queue->gear, GEARS_WRITE, user);
    }
}

void gears_task_visit_leaves(task_record *task, bool is_first_step, leaf_visitor *visit,
                             void *user) {
    bool only_passes_on = !task->domain && !(task->flags & TASK_HAS_LAUNCHED);
    for (size_t index = 0; index < task->claim_count; index++) {
        const claim *held = &task_claims(task)[index];
        if (!mode_is_for_promise(held->mode)) {
            bool is_untouched = is_first_step || (mode_only_orders(held->mode) && only_passes_on);
            unsigned mode = is_untouched ? held->mode : mode_with_read(held->mode);
            visit_claimed(task, held, mode, visit, user);
        }
    }
    if (!task->domain) {
        return;
    }
    LIST_EACH (link, &task->domain->gears) {
        gear_root *root = CONTAINER_OF(link, gear_root, link);
        bool is_done_with = task->context.phase == PHASE_ENDING && !root->is_borrowed;
        gears_visit_leaves(&root->gear.queue, is_done_with ? GEARS_WRITE : GEARS_UPDATE, visit,
                           user);
    }
}

typedef struct {
    leaf_visitor *visit;
    void *user;
} absence_filter;

static void visit_if_absent(gears_gear *leaf, unsigned mode, void *user) {
    const absence_filter *filter = user;
    if (!mode_only_orders(mode) && !gear_is_ready_on_host(leaf, mode)) {
        filter->visit(leaf, mode, filter->user);
    }
}

void gears_task_visit_absent(task_record *task, leaf_visitor *visit, void *user) {
    bool is_first_step = task->context.phase == PHASE_NEW || (task->flags & TASK_DESTROYS);
    gears_task_visit_leaves(task, is_first_step, visit_if_absent, &(absence_filter){visit, user});
}

static void note_absence(gears_gear *leaf, unsigned mode, void *any) {
    (void)leaf;
    (void)mode;
    *(bool *)any = true;
}

bool gears_task_fetch(task_record *task) {
    bool any_is_absent = false;
    gears_task_visit_absent(task, note_absence, &any_is_absent);
    if (any_is_absent) {
        gears_device_take(task);
    }
    return !any_is_absent;
}
