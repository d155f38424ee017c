/** @file
 * One graph over the ranks of an MPI communicator: see docs/mpi.md. Link `Gears::mpi`.
 *
 * Each gear has an owner, or else each of its tiles has. Every rank makes the same calls on a
 * *distributed scope*, in the same order, from the thread that opened it. A task runs on the owner
 * of the first gear that it writes; if it writes none, of the first that it reads; and otherwise on
 * rank 0. Reductions and scratch do not count, and for a view or a cut array it is the owner of the
 * first tile. The sends and receives follow from its accesses.
 *
 * These calls of gears.h take such a scope. Any of them but the last two may block until the other
 * ranks have caught up, and so may those of this header that make, cut or forget gears.
 *
 * - gears_submit: accesses name the scope's gears by handle, and a commuting update is a plain one.
 *   Only the rank that runs the task looks at its arguments, processor, device, priority and flags.
 *   It may have children, to which it lends what gears_slot_gear gives.
 * - gears_view.
 * - gears_replay and gears_replay_while, for a graph that has gears, and only the scope's.
 *   To record its tasks and to end the recording count as calls on the scope. Each rank keeps only
 *   its own part, and may destroy that at any time. A reduction does not continue into a replay or
 *   out of one.
 * - gears_wait, with GEARS_FOREVER: every rank gets the same status and message.
 * - gears_acquire, with GEARS_FOREVER: to read gives every rank the contents. To write gives them
 *   to the owner, of whom there must be just one, and a NULL pointer to the rest. Until the gear is
 *   released, nothing else may touch its tiles.
 * - gears_destroy.
 * - gears_scope_close: it releases what is acquired, and waits. After any result but
 *   GEARS_ERROR_STALLED it destroys the gears, and closes. Call it before gears_runtime_destroy and
 *   MPI_Finalize.
 * - gears_release.
 * - gears_cancel, from any thread or task of any one rank: it cancels that rank's tasks. Those of
 *   other ranks may run on, unless they need them.
 *
 * A wait, an acquire or a close that no rank can end returns GEARS_ERROR_STALLED on each. Unlike on
 * other scopes, the tasks have then been cancelled. The scope stays usable, and a failure beside
 * the stall is kept for its next wait. So another thread must reach a task by a token: a promise
 * that it has yet to keep looks like a stall.
 *
 * If the ranks' calls differ, or one rank alone is refused a task or memory, the scope is *broken*:
 * at the next wait at the latest every rank gets one and the same error, and then from every call.
 */
#ifndef GEARS_MPI_H
#define GEARS_MPI_H

#include <gears/gears.h>

#include <mpi.h>

/** Collective, and it blocks. The scope works on a duplicate of `communicator`, on which an error
 * of MPI's own ends the job.
 *
 * MPI must have been started with MPI_THREAD_SERIALIZED at least. At that level, make calls of your
 * own only while every open scope is between a gears_wait, or this call, and its next. Any other
 * call, gears_acquire too, leaves messages under way. */
GEARS_API int gears_mpi_open(gears_runtime *runtime, MPI_Comm communicator, gears_scope **scope);

/** As gears_create, for an array or a struct that lives on the rank `owner`. Only there is its
 * pointer looked at. gears_data_of gives the shape on any rank, and the pointer only while the gear
 * is acquired. */
GEARS_API int gears_mpi_create(gears_scope *scope, const gears_data *data, int owner,
                               gears_gear **gear);

/** As gears_borrow, likewise. Only on the owner is `release` called, which it may be even if this
 * call finds the scope broken. */
GEARS_API int gears_mpi_borrow(gears_scope *scope, const gears_data *data, int owner,
                               gears_cleanup *release, void *argument, gears_gear **gear);

/** Makes the tiles that gears_tile would cut from an array with no contents. There is no whole:
 * each is a gear of its own on the rank that `owners` gives, in the order of `parts`, and takes
 * memory from its first use. */
GEARS_API int gears_mpi_tile(gears_scope *scope, const gears_data *whole, size_t down,
                             size_t across, const int *owners, gears_gear **parts);

/** As gears_cut, for an array from gears_mpi_create or gears_mpi_borrow, and it moves each tile to
 * the rank that `owners` gives, in the order of `parts`. Any earlier cut ends, and its handles are
 * dead; views stay good. A new tile is poisoned if one that it overlaps was, and may be if any was.
 *
 * A rank that uses the array has addresses for all of it, and memory where it touches them. A
 * borrowed array's contents go back to its memory when it is destroyed; but not those of a tile
 * that is poisoned, and not if the scope is broken. */
GEARS_API int gears_mpi_cut(gears_scope *scope, gears_gear *whole, size_t down, const size_t *rows,
                            size_t across, const size_t *columns, const int *owners,
                            gears_gear **parts);

/** A rank keeps a copy that it has received until the gear is next written. This frees all the
 * copies of a gear sooner, after the tasks that were submitted on them. But the memory of a cut
 * array stays until that is destroyed, and a copy that a graph uses stays as long as the graph. */
GEARS_API int gears_mpi_forget(gears_scope *scope, gears_gear *gear);

/** Counts for the calling rank. They include all the calls that it has made, but only those
 * rounds of a loop that have ended. */
typedef struct gears_mpi_info {
    int rank;            /**< in the communicator */
    int ranks;           /**< its size */
    uint64_t tasks;      /**< that run here */
    uint64_t sends;      /**< of gears, their rectangles, and accumulators */
    uint64_t receives;   /**< likewise */
    uint64_t bytes_sent; /**< of their contents */
    /** Of its own gears and tiles, and of its copies of gears that are not cut; but not of those
     * that are being freed. */
    uint64_t bytes_held;
} gears_mpi_info;

/** gears_mpi_describe, for callers that cannot inline. `size` is that of their struct. */
GEARS_API int gears_mpi_describe_sized(gears_scope *scope, gears_mpi_info *info, size_t size);

/** A rank may call this by itself. */
static inline int gears_mpi_describe(gears_scope *scope, gears_mpi_info *info) {
    return gears_mpi_describe_sized(scope, info, sizeof *info);
}

#endif
