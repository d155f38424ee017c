/* An outer scope's descriptor, by which a host's event loop learns that it need not wait.
 *
 * It is an eventfd. It is *signalled* when the scope has drained since its last outcome, when it is
 * stalled, and when it has room after a refusal. Any wait for the scope clears it. Every function
 * here needs the wait lock, and does nothing for a scope that has no descriptor. */
#ifndef GEARS_TASK_WAIT_DESCRIPTOR_H
#define GEARS_TASK_WAIT_DESCRIPTOR_H

#include "task/runtime.h"

/* Signals it if the scope has drained, or has the room that was asked for. It also sets
 * `wake_below`, so that this is called again when either may be so. */
void gears_descriptor_update(outer_scope *outer);

/* After a refusal: has it signalled once there is room, or else at that time. */
void gears_descriptor_ask_for_room(outer_scope *outer, int64_t retry_ns);

/* After a wait with that status. */
void gears_descriptor_waited(outer_scope *outer, int status);

/* The scope has been submitted to, so a stall may concern it. */
void gears_descriptor_note_use(outer_scope *outer);

/* For a runtime that is stalled: signals each scope that has pending tasks. */
void gears_descriptors_signal_stall(gears_runtime *runtime);

void gears_descriptor_close(outer_scope *outer);

#endif
