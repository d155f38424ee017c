/** @file
 * Recorded graphs: submit a run of tasks once, and replay it with no analysis of their order.
 *
 * Submit the tasks between gears_record_begin and gears_record_end, and then call gears_replay as
 * often as you like.
 *
 * Consecutive GEARS_CUDA kernels on one GPU are launched as a CUDA graph, which is cancelled, and
 * fails in a fault, as a whole. A reduction that begins and ends among them does not continue one
 * from before the replay. See docs/cuda.md.
 *
 * A graph may have the gears of a distributed scope: see mpi.h. */
#ifndef GEARS_GRAPH_H
#define GEARS_GRAPH_H

#include <gears/gear.h>

/** Tasks that have been recorded, with their order. */
typedef struct gears_graph gears_graph;

/** Opens a scope in which gears_submit records its task, with a copy of its arguments. Any thread
 * or task may record, and one at a time uses a recorder.
 *
 * These cannot be recorded, and are refused: any other call that takes a scope but gears_prefetch,
 * accesses by key, promises, gears that belong to a task, and `on_outcome`. */
GEARS_API int gears_record_begin(gears_runtime *runtime, gears_scope **recorder);

/** Has `cleanup(argument)` called exactly once, when the graph has been destroyed and its last
 * replay has ended, or when its recording is refused; latest first. So it frees what a recorded
 * task's frame points to. If this call fails, `cleanup` has been called already, and the recording
 * fails too. */
GEARS_API int gears_record_defer(gears_scope *recorder, gears_cleanup *cleanup, void *argument);

/** Works out the order of the recorder's tasks. If anything was refused meanwhile it returns the
 * first such error, and stores NULL. Either way the recorder's handle is dead. The graph lasts
 * until it or the runtime is destroyed, and until then its segments and their gears_cuda_task must
 * not change. */
GEARS_API int gears_record_end(gears_scope *recorder, gears_graph **graph);

/** Does what submitting the recorded tasks to `scope` would: results, failures, poison,
 * cancellation and copies are the same. Any threads and tasks may replay a graph, also at once. An
 * outside thread that is far ahead is slowed, and the sooner the more gears the graph has. All its
 * tasks are accepted or none: it is refused for what would refuse one of them, or if a gear has
 * been split, or a part unsplit, since it was recorded.
 *
 * To other tasks a replay is one task: it starts when all its gears are free, and holds them until
 * all its tasks are done with them. So no earlier task on those gears may wait, by a promise or a
 * token, for a recorded one, nor a recorded one for a later one. It would wait for ever. */
GEARS_API int gears_replay(gears_scope *scope, gears_graph *graph);

/** Replays the graph, and again for as long as that leaves `goes_on` other than 0, but at most
 * `most` times in all. `goes_on` is a gear of one 32-bit integer that the graph writes. If the
 * whole graph is one CUDA graph, the GPU runs the rounds with no trip to the host.
 *
 * The loop is one task that holds the graph's gears until its end, and is refused as a replay is.
 * It ends after a round in which a task fails or is skipped, or during which it is cancelled, and
 * then poisons all that the graph writes. A reduction ends with its round. */
GEARS_API int gears_replay_while(gears_scope *scope, gears_graph *graph, gears_gear *goes_on,
                                 uint64_t most);

/** The handle is dead when this returns. Replays that are pending go on. NULL is fine. */
GEARS_API void gears_graph_destroy(gears_graph *graph);

#endif
