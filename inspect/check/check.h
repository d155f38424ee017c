/* Finding changes to gears that no task declared.
 *
 * A gear that nobody may write is *sealed* with a hash of its contents. The seal is compared when
 * a writer is about to break it, when the gear ends, and in a *sweep* of all seals: after a wait,
 * and around a segment as often as an allowance lets. A change is laid to the segments that have
 * run since the seal was last intact. Workers run one segment at a time, so around a sweep that is
 * one.
 *
 * The runtime's gears are sealed whenever no writer has them. A task may write those that it made
 * or split at any time, so they are sealed only while a child reads them. */
#ifndef GEARS_INSPECT_CHECK_CHECK_H
#define GEARS_INSPECT_CHECK_CHECK_H

#include "inspect/common/inspector.h"
#include "inspect/common/table.h"

/* All the segments of one name, which follows it. */
struct segment_activity {
    size_t running;
    uint64_t ended_at; /* by the clock; 0 if none has */
    bool was_audited;  /* on a GPU */
};

struct checker {
    inspector *tools;
    pthread_mutex_t segment_lock; /* held by a worker for a segment */
    pthread_mutex_t lock;         /* of the rest, and of every seal */
    list_link checksums;
    uint64_t sweep_cost; /* in bytes, as is */
    uint64_t budget;
    uint64_t clock; /* the segments that have ended */
    uint64_t swept_at;
    block_table activities;
    block_table reported;
    char pending_finding[512]; /* the first finding that no call has returned */
};

static inline const char *activity_name(const segment_activity *named) {
    return (const char *)(named + 1);
}

/* ---- check.c */

int gears_checker_open(inspector *tools);

/* NULL is fine. */
void gears_checker_free(checker *check);

/* Returns a finding that has not been returned yet, or GEARS_OK. */
int gears_checker_take_finding(checker *check);

typedef struct {
    segment_activity *segment;
    bool holds_segment_lock;
    bool sweeps;
} checked_step;

checked_step gears_check_before(checker *check, task_record *task, context_note *note);
void gears_check_after(checker *check, checked_step step);
void gears_check_release(checker *check, task_record *task);
void gears_check_gear_made(checker *check, gear_note *note);
void gears_check_gear_ends(checker *check, gear_root *root);
void gears_check_all(checker *check);

/* ---- description.c */

void gears_check_submitted(const task_record *task, context_note *note);

/* For a task on a GPU, whose first step has just read its gears_cuda_task. */
void gears_check_description(checker *check, const task_record *task, const context_note *note);

/* ---- finding.c, with the lock. */

void gears_finding_on_host(checker *check, const gear_note *changed);
void gears_finding_on_device(checker *check, const task_record *task, const gear_note *changed);
void gears_finding_in_description(checker *check, const task_record *task, bool is_recorded);
void gears_finding_in_image(checker *check, const task_record *task, const gears_cuda_task *launch);

#endif
