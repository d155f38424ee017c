/* The check: it finds changes to gears that no task declared.
 *
 * While nobody may write a gear, the checker keeps a *checksum* of its contents. The checksum is
 * compared just before a writer gets the gear, when the gear ends, and in a *sweep* of all
 * checksums. A sweep follows each wait, and surrounds each segment as far as a *budget* of bytes to
 * hash allows. A change is a *finding*, and is blamed on the segments that have run since the
 * checksum last matched. Workers run one segment at a time, so between two sweeps around a segment
 * only that segment can be to blame.
 *
 * The runtime's gears have a checksum whenever no writer holds them. A task may write the gears
 * that it made or split at any time, so those have a checksum only while a child reads them. While
 * a task on the CPU writes a view, the rest of each leaf that it touches has a hash of its own. */
#ifndef GEARS_INSPECT_CHECK_CHECK_H
#define GEARS_INSPECT_CHECK_CHECK_H

#include "inspect/common/inspector.h"
#include "inspect/common/table.h"

/* When the segments of one name have run. The name follows the struct in memory. */
struct segment_activity {
    size_t running;
    uint64_t ended_at; /* by the checker's clock; 0 if none has ended */
    bool was_audited;  /* a launch's inputs have been compared on a GPU */
};

struct checker {
    inspector *tools;
    pthread_mutex_t segment_lock; /* a worker holds it while it runs a segment */
    pthread_mutex_t lock;         /* guards the rest, and every gear_checksum */
    list_link checksums;
    uint64_t sweep_cost; /* the bytes that a sweep hashes */
    uint64_t budget;     /* the bytes that may still be hashed */
    uint64_t clock;      /* counts the segments that have ended */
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

/* Accepts NULL. */
void gears_checker_free(checker *check);

/* Returns the pending finding as an error and clears it, or returns GEARS_OK. */
int gears_checker_take_finding(checker *check);

/* What gears_check_before hands to gears_check_after. */
typedef struct {
    segment_activity *segment;
    bool holds_segment_lock;
    bool sweeps;
} checked_step;

/* Before and after each segment of a user's task. */
checked_step gears_check_before(checker *check, task_record *task, context_note *note);
void gears_check_after(checker *check, checked_step step);

/* The task gives up its gears. */
void gears_check_release(checker *check, task_record *task);
void gears_check_gear_made(checker *check, gear_note *note);
void gears_check_gear_ends(checker *check, gear_root *root);

/* The parts of an unsplit end, and their whole takes their place. */
void gears_check_unsplit(checker *check, const task_record *task);

/* Sweeps, after a wait. */
void gears_check_all(checker *check);

/* ---- description.c */

/* Notes the fingerprint of the task's gears_cuda_task, if it may launch one. */
void gears_check_submitted(const task_record *task, context_note *note);

/* Compares that fingerprint, for a task on a GPU whose first step has just read its
 * gears_cuda_task. */
void gears_check_description(checker *check, const task_record *task, const context_note *note);

/* ---- frames.c */

/* The segment `from`, which ran on the frame at that address, has named the Context's next. */
void gears_check_transition(checker *check, const gears_code *from, uintptr_t frame,
                            const gears_context *context);

/* ---- finding.c. Each reports a finding, and needs the checker's lock. */

void gears_finding_on_host(checker *check, const gear_note *changed);
void gears_finding_outside_view(checker *check, const task_record *task, const gear_note *changed);
void gears_finding_on_device(checker *check, const task_record *task, const gear_note *changed);
void gears_finding_in_description(checker *check, const task_record *task, bool is_recorded);
void gears_finding_in_image(checker *check, const task_record *task, const gears_cuda_task *launch);

/* Unless it is certain, this one is only printed. */
void gears_finding_in_frames(checker *check, const gears_code *from, const gears_code *to,
                             bool is_certain);

#endif
