/* Walking the leaves that a task uses, to find those that must be fetched from a GPU. See
 * data/residency.h. */
#include "task/data/residency.h"

#include "task/data/domain.h"
#include "task/uses.h"

void gears_visit_leaves(dep_queue *queue, unsigned mode, leaf_visitor *visit, void *user) {
    dep_queue *part = dep_first_part(queue);
    if (!part) {
        visit(queue->gear, NULL, mode, user);
    }
    for (; part; part = part->next_part) {
        gears_visit_leaves(part, mode, visit, user);
    }
}

dep_queue *gears_task_split_of(const task_record *task, const claim *held) {
    dep_queue *own = task->domain ? gears_child_domain_find(task->domain, held->queue->gear) : NULL;
    return own && dep_first_part(own) ? own : NULL;
}

static void find_poison(gears_gear *leaf, const gears_region *area, unsigned mode, void *found) {
    (void)area;
    (void)mode;
    failure **cause = found;
    *cause = *cause ? *cause : leaf->poison;
}

void gears_task_join_poison(task_record *task) {
    for (claim *held = task_claims(task); held < task_claims(task) + task->claim_count; held++) {
        dep_queue *split = mode_writes_gear(held->mode) ? gears_task_split_of(task, held) : NULL;
        if (split) {
            failure *cause = NULL;
            gears_visit_leaves(split, 0, find_poison, &cause);
            gears_gear_set_poison(held->queue->gear, gears_failure_retain(cause));
        }
    }
}

/* Visits the parts at every level, and not only the leaves: a part that was split again has kept
 * its directory entry if the task only reads it. */
static void visit_all_parts(dep_queue *whole, leaf_visitor *visit, void *user) {
    for (dep_queue *part = dep_first_part(whole); part; part = part->next_part) {
        visit_all_parts(part, visit, user);
        visit(part->gear, NULL, GEARS_WRITE, user);
    }
}

/* The mode as the task's next step needs it: see gears_task_visit_leaves. */
static unsigned mode_of_step(const task_record *task, unsigned mode, bool is_first_step) {
    bool is_untouched = is_first_step || (mode_only_orders(mode) && !task->domain &&
                                          !(task->flags & TASK_HAS_LAUNCHED));
    return is_untouched ? mode : mode_with_read(mode);
}

/* Visits what each slot covers of the leaf, in that slot's mode. */
static SLOW_PATH void visit_by_slots(task_record *task, gears_gear *leaf, bool is_first_step,
                                     leaf_visitor *visit, void *user) {
    gears_region all = gear_region(leaf);
    for (size_t slot = 0; slot < task->context.slot_count; slot++) {
        const gears_data *data = task->context.slots[slot];
        const gears_gear *named = data ? gear_of_data((gears_data *)data) : NULL;
        unsigned mode = task_modes(task)[slot];
        if (!named || named->root != leaf->root || mode_reduces(mode)) {
            continue;
        }
        gears_region region = gear_region(named);
        gears_region area = region_common(&region, &all);
        if (region_elements(&area) > 0) {
            visit(leaf, region_contains(&region, &all) ? NULL : &area,
                  mode_of_step(task, mode, is_first_step), user);
        }
    }
}

static void visit_ending(task_record *task, const claim *held, leaf_visitor *visit, void *user) {
    dep_queue *split = gears_task_split_of(task, held);
    bool is_joined = (task->flags & TASK_UNSPLITS) && held != task_claims(task);
    if (split) {
        visit_all_parts(split, visit, user);
    } else if (is_joined || (task->flags & TASK_DESTROYS)) {
        visit(held->queue->gear, NULL, GEARS_WRITE, user);
    }
}

static void visit_claimed(task_record *task, const claim *held, bool is_first_step,
                          leaf_visitor *visit, void *user) {
    dep_queue *split = gears_task_split_of(task, held);
    unsigned mode = mode_of_step(task, held->mode, is_first_step);
    if (split) {
        gears_visit_leaves(split, mode, visit, user);
    } else if (mode_has_view(mode)) {
        visit_by_slots(task, held->queue->gear, is_first_step, visit, user);
    } else {
        visit(held->queue->gear, NULL, mode, user);
    }
}

static SLOW_PATH void visit_temporaries(task_record *task, leaf_visitor *visit, void *user) {
    TEMPORARY_EACH (own, task) {
        unsigned mode = temporary_mode(task, own);
        if (own->root && mode_reduces(mode)) {
            visit(&own->root->gear, NULL, own->root->is_blank ? GEARS_WRITE : GEARS_UPDATE, user);
        } else if (own->root) {
            visit(&own->root->gear, NULL, mode, user);
        }
    }
}

void gears_task_visit_leaves(task_record *task, bool is_first_step, leaf_visitor *visit,
                             void *user) {
    bool is_ending = task->context.phase == PHASE_ENDING;
    for (const claim *held = task_claims(task); held < task_claims(task) + task->claim_count;
         held++) {
        if (mode_is_for_promise(held->mode)) {
            continue;
        }
        if (is_ending) {
            visit_ending(task, held, visit, user);
        } else {
            visit_claimed(task, held, is_first_step, visit, user);
        }
    }
    if (UNLIKELY(task->flags & TASK_HAS_TEMPORARIES) && !is_ending) {
        visit_temporaries(task, visit, user);
    }
    if (!task->domain) {
        return;
    }
    LIST_EACH (link, &task->domain->gears) {
        gear_root *root = CONTAINER_OF(link, gear_root, link);
        bool is_done_with = is_ending && !root->is_borrowed;
        gears_visit_leaves(&root->gear.queue, is_done_with ? GEARS_WRITE : GEARS_UPDATE, visit,
                           user);
    }
}

typedef struct {
    leaf_visitor *visit;
    void *user;
} absence_filter;

static void visit_if_absent(gears_gear *leaf, const gears_region *area, unsigned mode, void *user) {
    const absence_filter *filter = user;
    if (!mode_only_orders(mode) && !gear_is_ready_on_host(leaf, mode)) {
        filter->visit(leaf, area, mode, filter->user);
    }
}

void gears_task_visit_absent(task_record *task, leaf_visitor *visit, void *user) {
    bool is_first_step = task->context.phase == PHASE_NEW || (task->flags & TASK_DESTROYS);
    gears_task_visit_leaves(task, is_first_step, visit_if_absent, &(absence_filter){visit, user});
}

static void note_absence(gears_gear *leaf, const gears_region *area, unsigned mode, void *any) {
    (void)leaf;
    (void)area;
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
