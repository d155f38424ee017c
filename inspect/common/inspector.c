/* Makes and frees the notes on Contexts and gears, names gears, and keeps the first miss. */
#include "inspect/common/inspector.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void gears_inspector_miss(inspector *tools, int status) {
    if (inspector_has_missed(tools)) {
        return;
    }
    failure *none = NULL;
    failure *cause = gears_failure_make(status);
    if (!atomic_compare_exchange_strong(&tools->first_miss, &none, cause)) {
        gears_failure_release(cause);
    }
}

void gears_meta_missed(gears_runtime *runtime, int status) {
    gears_inspector_miss(runtime->inspector, status);
}

static uint64_t next_number(_Atomic uint64_t *count) {
    return atomic_fetch_add_explicit(count, 1, memory_order_relaxed) + 1;
}

void gears_points_clear(point_set *set) {
    while (set->first) {
        point_link *link = set->first;
        set->first = link->next;
        free(link);
    }
    *set = (point_set){0};
}

context_note *gears_context_note(inspector *tools, gears_context *context, bool is_users) {
    context_extras *extras = gears_context_extras(context);
    if (extras && extras->note) {
        return extras->note;
    }
    context_note *note = extras ? calloc(1, sizeof *note) : NULL;
    if (!note) {
        gears_inspector_miss(tools, no_memory_for("a note on a task"));
        return NULL;
    }
    note->tools = tools;
    note->number = is_users ? next_number(&tools->task_count)
                            : SYSTEM_TASK_BASE + next_number(&tools->system_task_count);
    extras->note = note;
    return note;
}

context_note *gears_task_note(task_record *task) {
    context_note *note = note_of(&task->context);
    if (note) {
        return note;
    }
    inspector *tools = task_runtime(task)->inspector;
    note = gears_context_note(tools, &task->context, task_is_users(task));
    if (note && !(task->flags & TASK_ALWAYS)) {
        note->hook = tools->hook;
        note->hook_user = tools->hook_user;
    }
    return note;
}

void gears_meta_forget(context_note *note) {
    gears_points_clear(&note->children);
    free(note);
}

/* Several readers of a gear may race to make its note. The exchange publishes the winner's, and
 * pairs with the acquire in known_gear_note. */
gear_note *gears_gear_note(gears_gear *gear) {
    gear_note *known = known_gear_note(gear);
    if (known) {
        return known;
    }
    inspector *tools = gear->root->runtime->inspector;
    gear_note *note = calloc(1, sizeof *note);
    if (!note) {
        gears_inspector_miss(tools, no_memory_for("a note on a gear"));
        return NULL;
    }
    note->gear = gear;
    bool is_numbered = !gear->whole && !gear_is_promise(gear) && !gear->root->is_temporary;
    note->number = is_numbered ? next_number(&tools->gear_count) : 0;
    list_init(&note->checksum.link);
    if (atomic_compare_exchange_strong(&gear->note, &known, note)) {
        return note;
    }
    free(note);
    return known;
}

void gears_meta_forget_gear(gear_note *note) {
    gears_points_clear(&note->readers);
    free(note);
}

static void add_bounds(gear_title *title, gears_region part, const gears_array *whole) {
    size_t used = strlen(title->text);
    if (whole->rows == 1) {
        snprintf(title->text + used, sizeof title->text - used, "[%zu:%zu]", part.column,
                 region_end_column(&part));
    } else {
        snprintf(title->text + used, sizeof title->text - used, "[%zu:%zu, %zu:%zu]", part.row,
                 region_end_row(&part), part.column, region_end_column(&part));
    }
}

gear_title gears_gear_title(const gears_gear *gear) {
    gear_title title;
    const gears_gear *root = &gear->root->gear;
    const gear_note *note = known_gear_note(root);
    if (gear_is_promise(gear)) {
        snprintf(title.text, sizeof title.text, "promise %" PRIu64, gear->root->key);
    } else if (root->data.name) {
        snprintf(title.text, sizeof title.text, "%.64s", root->data.name);
    } else {
        snprintf(title.text, sizeof title.text, "#%" PRIu64, note ? note->number : 0);
    }
    if (gear != root) {
        add_bounds(&title, gear_region(gear), &root->data.array);
    }
    return title;
}
