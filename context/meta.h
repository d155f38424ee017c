/* The meta level, as a Context sees it. inspect/ implements this.
 *
 * A Context is *watched* if it has a *note*, which is what the tools know of it. It then runs one
 * segment at a time. */
#ifndef GEARS_CONTEXT_META_H
#define GEARS_CONTEXT_META_H

#include <gears/context.h>

typedef struct context_note context_note;

/* A *path point*: a moment in a traced program, on which later segments may depend. Zero is no
 * point. */
typedef struct {
    uint64_t recording;
    uint64_t slice;  /* the execution of a segment or kernel that it lies in, or 0 */
    int64_t path_ns; /* the longest chain of work that leads up to it */
    uint64_t task;   /* that the graph shows it in, or 0 */
    const char *task_name;
} path_point;

/* Gives a new lone Context a note, if its options or the environment ask for a tool. */
int gears_meta_watch_alone(gears_context *context, const gears_context_options *options);

/* Runs one segment of a lone Context that is watched. */
int gears_meta_step_alone(gears_context *context);

/* The path point that the calling thread has reached. */
path_point gears_meta_now(void);

/* The Context's next segment follows the resume that was made at `cause`. */
void gears_meta_resumed(context_note *note, path_point cause);

void gears_meta_forget(context_note *note);

#endif
