/* Words the check's findings, prints them, and keeps the first for the next wait to return. */
#include "inspect/check/check.h"

#include <gears/cuda.h>

#include "base/hash.h"
#include "inspect/common/output.h"

#include <stdio.h>

enum {
    MOST_NAMED = 4,
    MOST_PRINTED = 20
};

typedef struct {
    uint64_t since;
    size_t count;
    char names[MOST_NAMED * 70];
} name_list;

static void add_if_it_ran(void *block, void *user) {
    const segment_activity *segment = block;
    name_list *list = user;
    if ((segment->running == 0 && segment->ended_at <= list->since) ||
        list->count++ >= MOST_NAMED) {
        return;
    }
    size_t used = strlen(list->names);
    snprintf(list->names + used, sizeof list->names - used, "%s'%.64s'", used ? ", " : "",
             activity_name(segment));
}

/* Prints a finding, unless one with the same key has been printed. */
static void print_once(checker *check, const char *text, uint64_t key) {
    size_t count = gears_blocks_count(&check->reported);
    if (count > MOST_PRINTED || gears_blocks_find(&check->reported, key)) {
        return;
    }
    gears_blocks_add(&check->reported, key, 0, "");
    flockfile(stderr);
    fputs("gears: check: ", stderr);
    gears_text_write(stderr, count < MOST_PRINTED ? text : "further findings are not printed",
                     AS_PLAIN, SIZE_MAX);
    fputc('\n', stderr);
    funlockfile(stderr);
}

/* It also keeps the finding for the next wait. */
static void announce(checker *check, const char *text, uint64_t key) {
    if (!*check->pending_finding) {
        snprintf(check->pending_finding, sizeof check->pending_finding, "%s", text);
    }
    print_once(check, text, key);
}

/* A culprit is printed once for all the parts of a gear. Nothing is reported once the tools have
 * missed a task, since a write that the task declared would look undeclared. */
static void report(checker *check, const char *culprit, const gear_note *changed,
                   const char *reader) {
    if (inspector_has_missed(check->tools)) {
        return;
    }
    char rule[128] = "no running task declared";
    if (reader) {
        snprintf(rule, sizeof rule, "'%.64s' declared read-only", reader);
    }
    char text[sizeof check->pending_finding];
    snprintf(text, sizeof text, "%s changed gear '%s', which %s", culprit,
             gears_gear_title(changed->gear).text, rule);
    uint64_t key =
        hash_pair(hash_text(culprit), hash_text(gears_gear_title(&changed->gear->root->gear).text));
    announce(check, text, key);
}

void gears_finding_on_host(checker *check, const gear_note *changed) {
    name_list list = {.since = changed->checksum.intact_at};
    gears_blocks_visit(&check->activities, add_if_it_ran, &list);
    char culprit[sizeof list.names + 40] = "code outside any segment";
    if (list.count > 0) {
        snprintf(culprit, sizeof culprit, "%s %s%s",
                 list.count == 1 ? "segment" : "one of the segments", list.names,
                 list.count > MOST_NAMED ? " and others" : "");
    }
    const segment_activity *reader = changed->checksum.reader;
    report(check, culprit, changed, reader ? activity_name(reader) : NULL);
}

void gears_finding_on_device(checker *check, const task_record *task, const gear_note *changed) {
    char culprit[128];
    snprintf(culprit, sizeof culprit, "the launch of '%.64s'", code_name(task->code));
    report(check, culprit, changed, code_name(task->code));
}

void gears_finding_outside_view(checker *check, const task_record *task, const gear_note *changed) {
    char text[sizeof check->pending_finding];
    snprintf(text, sizeof text, "gear '%s' changed outside the view that task '%.64s' writes",
             gears_gear_title(changed->gear).text, code_name(task->code));
    announce(check, text, hash_text(code_name(task->code)));
}

void gears_finding_in_description(checker *check, const task_record *task, bool is_recorded) {
    char launched[80] = "a host function";
    if (task->code->cuda->kernel) {
        snprintf(launched, sizeof launched, "kernel '%.64s'", task->code->cuda->kernel);
    }
    char text[sizeof check->pending_finding];
    snprintf(text, sizeof text,
             "task '%.64s' launches %s from a gears_cuda_task that changed after the task was %s: "
             "to vary it, call gears_cuda_launch from a segment, which copies the description",
             code_name(task->code), launched, is_recorded ? "recorded" : "submitted");
    announce(check, text, hash_text(text));
}

void gears_finding_in_image(checker *check, const task_record *task,
                            const gears_cuda_task *launch) {
    char source[160] = "the image at its address";
    if (!launch->image) {
        snprintf(source, sizeof source, "the file '%.128s'", launch->file);
    }
    char text[sizeof check->pending_finding];
    snprintf(text, sizeof text,
             "task '%.64s' launches an old kernel '%.64s', since %s changed after it was loaded: "
             "make a module of each version with gears_cuda_module_create",
             code_name(task->code), launch->kernel, source);
    announce(check, text, hash_text(text));
}

void gears_finding_in_frames(checker *check, const gears_code *from, const gears_code *to,
                             bool is_certain) {
    const gears_frame_type_ *own = from->reserved[0];
    const gears_frame_type_ *next = to->reserved[0];
    char text[sizeof check->pending_finding];
    snprintf(text, sizeof text,
             "segment '%.64s', whose frame is '%.64s', goes on to '%.64s', which takes it for "
             "'%.64s': %s",
             code_name(from), own->text, code_name(to), next->text,
             is_certain ? "the types are unrelated" : "if that is the same type, spell it alike");
    if (is_certain) {
        announce(check, text, hash_text(text));
    } else {
        print_once(check, text, hash_text(text));
    }
}
