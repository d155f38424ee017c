/* The calls of task/meta.h and context/meta.h that concern several tools. Around a segment, at the
 * start and end of a task or a gear, and after a wait, each tells the tools that are on. A call
 * that concerns one tool is in that tool's folder. */
#include "inspect/common/inspector.h"

#include "base/error.h"
#include "codegear/dispatch.h"
#include "context/token.h"
#include "inspect/check/check.h"
#include "inspect/explore/schedule.h"
#include "inspect/trace/timeline.h"
#include "task/run/hand_off.h"

/* ---- The user's hook. */

static bool goes_on(int step) {
    return step == STEP_CONTINUE || step == STEP_JOIN || step == STEP_SUSPEND;
}

static int status_of(int step) {
    if (step < 0) {
        return step;
    }
    return goes_on(step) || step == STEP_EXIT || step == STEP_HAND_OFF ? GEARS_OK
                                                                       : GEARS_ERROR_INVALID;
}

/* The hook may make calls that overwrite the text of the segment's failure, so the text is
 * saved. */
static void call_hook_after(const context_note *note, gears_step *seen, int step) {
    seen->has_run = true;
    seen->status = status_of(step);
    seen->next = goes_on(step) ? gears_current_code(seen->ctx) : NULL;
    char text[ERROR_TEXT_SIZE];
    if (step < 0) {
        snprintf(text, sizeof text, "%s", gears_error_text_for(step));
    }
    note->hook(seen, note->hook_user);
    if (step < 0) {
        gears_error_format(step, "%s", text);
    }
}

static int run_segment(context_note *note, gears_context *context, bool is_slice) {
    gears_step seen = {.ctx = context, .code = gears_current_code(context), .task = note->number};
    int step = note->hook ? note->hook(&seen, note->hook_user) : GEARS_OK;
    if (step < 0) {
        return step;
    }
    step = is_slice ? gears_timeline_step(note, context) : context_run(context, 1);
    if (note->hook) {
        call_hook_after(note, &seen, step);
    }
    note->has_joined = step == STEP_JOIN;
    note->has_yielded = step == STEP_SUSPEND && !context_token(context);
    return step;
}

int gears_meta_step_alone(gears_context *context) {
    context_note *note = note_of(context);
    bool has_recording = note->tools->recording != NULL;
    if (has_recording && !note->has_begun) {
        gears_timeline_begin(note, gears_current_code(context), NULL);
    }
    note->has_begun = true;
    int step = run_segment(note, context, has_recording);
    if (has_recording && !goes_on(step)) {
        gears_timeline_end(note, step != STEP_EXIT);
    }
    return step;
}

/* ---- Tasks. */

void gears_meta_made(task_record *task) {
    context_note *note = gears_task_note(task);
    if (note && note->tools->recording) {
        note->creator = gears_meta_now();
    }
    if (note && note->tools->checker) {
        gears_check_submitted(task, note);
    }
}

static context_note *parent_note(const task_record *task) {
    return scope_is_outer(task->parent) ? NULL : note_of(&task_of_scope(task->parent)->context);
}

/* Starts the task's timeline, once. A graph's node follows its replay, whose path point does not
 * change while its nodes run. */
static void begin(context_note *note, task_record *task) {
    if (note->has_begun || !note->tools->recording) {
        return;
    }
    note->has_begun = true;
    if ((task->flags & TASK_IS_NODE) && parent_note(task)) {
        note->creator = parent_note(task)->point;
    }
    gears_timeline_begin(note, task->code, task);
}

/* A task on a GPU is shown by its launch, and not by the step that hands it to the engine. */
int gears_meta_step(task_record *task) {
    context_note *note = gears_task_note(task);
    if (!note) {
        return context_run(&task->context, 1);
    }
    inspector *tools = note->tools;
    task_note_watched(task);
    begin(note, task);
    if (tools->recording && note->has_joined) {
        gears_timeline_join(note, false);
    }
    bool is_slice = tools->recording && task->context.route != ROUTE_DEVICE;
    if (!tools->checker || !task_is_users(task)) {
        return run_segment(note, &task->context, is_slice);
    }
    checked_step checked = gears_check_before(tools->checker, task, note);
    const gears_code *segment = gears_current_code(&task->context);
    uintptr_t frame = (uintptr_t)task->context.frame;
    int step = run_segment(note, &task->context, is_slice);
    gears_check_after(tools->checker, checked);
    if (goes_on(step)) {
        gears_check_transition(tools->checker, segment, frame, &task->context);
    }
    if (task->context.route == ROUTE_DEVICE) {
        gears_check_description(tools->checker, task, note);
    }
    return step;
}

static void release(context_note *note, task_record *task) {
    if (note->has_released) {
        return;
    }
    note->has_released = true;
    if (note->tools->recording) {
        gears_timeline_release(note, task);
    }
    if (note->holds_gears) {
        gears_check_release(note->tools->checker, task);
    }
}

void gears_meta_release(task_record *task) {
    if (note_of(&task->context)) {
        release(note_of(&task->context), task);
    }
}

/* Passes an ended task's path point to whoever joins or waits for it. The load may be relaxed: the
 * count that ends the wait publishes the path's length. */
static void tell_parent(const context_note *note, const task_record *task) {
    context_note *parent = parent_note(task);
    if (parent) {
        spin_take(&parent->lock);
        gears_points_add(note->tools, &parent->children, note->point);
        spin_give(&parent->lock);
    }
    _Atomic int64_t *longest = &task->scope.outer->longest_path_ns;
    int64_t known = atomic_load_explicit(longest, memory_order_relaxed);
    while (scope_is_outer(task->parent) && known < note->point.path_ns &&
           !atomic_compare_exchange_weak(longest, &known, note->point.path_ns)) {
    }
}

static void end_unsplit(task_record *task) {
    inspector *tools = task_runtime(task)->inspector;
    if (tools->recording) {
        gears_timeline_unsplit(task);
    }
    if (tools->checker) {
        gears_check_unsplit(tools->checker, task);
    }
}

/* The task's cleanups may still write its gears, so the note is kept until they have run. */
void gears_meta_end(task_record *task) {
    if (task->flags & TASK_UNSPLITS) {
        end_unsplit(task);
    }
    context_note *note = gears_task_note(task);
    if (!note) {
        gears_context_end(&task->context);
        return;
    }
    task->context.extras->note = NULL;
    gears_context_end(&task->context);
    if (note->tools->recording) {
        begin(note, task);
        gears_timeline_join(note, true);
        gears_timeline_end(note, task->scope.cause != NULL);
        tell_parent(note, task);
    }
    release(note, task);
    gears_meta_forget(note);
}

/* ---- Gears and waits. */

void gears_meta_gear_made(gear_root *root) {
    gear_note *note = gears_gear_note(&root->gear);
    if (note && root->runtime->inspector->checker) {
        gears_check_gear_made(root->runtime->inspector->checker, note);
    }
}

void gears_meta_gear_ends(gear_root *root) {
    if (root->runtime->inspector->checker) {
        gears_check_gear_ends(root->runtime->inspector->checker, root);
    }
}

int gears_meta_waited(outer_scope *outer, int status) {
    inspector *tools = outer->runtime->inspector;
    if (tools->recording) {
        gears_timeline_thread_follows((path_point){
            .recording = tools->number, .path_ns = atomic_load(&outer->longest_path_ns)});
    }
    if (tools->checker && status != GEARS_ERROR_TIMEOUT) {
        gears_check_all(tools->checker);
        status = status == GEARS_OK ? gears_checker_take_finding(tools->checker) : status;
    }
    if (tools->scheduler) {
        gears_scheduler_waited(tools->scheduler, status);
    }
    return status;
}

void gears_meta_acquired(gears_runtime *runtime, task_record *held, int status) {
    inspector *tools = runtime->inspector;
    if (tools->recording && held && note_of(&held->context)) {
        gears_timeline_thread_follows(note_of(&held->context)->point);
    }
    if (tools->scheduler) {
        gears_scheduler_waited(tools->scheduler, status);
    }
}
