/** @file
 * Data gears: data whose users the runtime orders, and whose copies it moves.
 *
 * A gear made in an outer scope belongs to the runtime, and lives until it or the runtime is
 * destroyed. One made in a task's scope is for that task and its descendants, and is destroyed
 * when the task ends. The same holds for the parts of a split, and for views. */
#ifndef GEARS_GEAR_H
#define GEARS_GEAR_H

#include <gears/context.h>
#include <gears/runtime.h>

/** A gear, or a part or a view of one. */
typedef struct gears_gear gears_gear;

/** Makes a gear that owns its memory. An array or struct gets a copy of what its pointer points
 * to; if that is NULL it has no contents, and must be written before it is read. Of the other
 * kinds the union is copied, and what it points to stays the caller's. */
GEARS_API int gears_create(gears_scope *scope, const gears_data *data, gears_gear **gear);

/** Makes a gear of the caller's array or struct, with no copy. Memory that lies within another
 * gear's span is refused. Once the gear is destroyed the memory holds its last contents, and
 * `release(argument)` is called, unless `release` is NULL or this call fails. */
GEARS_API int gears_borrow(gears_scope *scope, const gears_data *data, gears_cleanup *release,
                           void *argument, gears_gear **gear);

/** Destroys a gear and its parts after the tasks that were submitted on them: at once if it is
 * idle and on the host, else as a task of `scope`, which fails if borrowed data cannot be brought
 * back. Once nested `release` callbacks have used 48 KiB of stack, "at once" is when the innermost
 * has returned. The handles are dead when this returns. Keys stay bound until they are unbound, and
 * to use them is an error. A view may be destroyed by itself. */
GEARS_API int gears_destroy(gears_scope *scope, gears_gear *gear);

/** The gear's data. Its contents may be touched by a task that declared the gear or made it in its
 * own scope, and by a thread that has acquired it. An array's shape may be read at any time, and
 * never changed. */
GEARS_API gears_data *gears_data_of(gears_gear *gear);

/** The gear that a task declared for a slot, to pass on to children; NULL if there is none. */
GEARS_API gears_gear *gears_slot_gear(gears_context *ctx, size_t index);

/* ---- Parts and views of an array. */

/** Cuts an array into `count` slices whose sizes differ by at most one, and stores their handles in
 * `parts`. A vector is cut between elements, and a matrix between rows. Parts split again, each
 * one way at a time. Using the whole is using every part. The split is ordered as an update is. */
GEARS_API int gears_split(gears_scope *scope, gears_gear *whole, size_t count, gears_gear **parts);

/** The same for `down` by `across` tiles, stored in row-major order. */
GEARS_API int gears_tile(gears_scope *scope, gears_gear *whole, size_t down, size_t across,
                         gears_gear **parts);

/** The same at any boundaries. `rows` has the first row of each of the `down` bands, and `columns`
 * the first column of each of the `across`. Each list starts at 0 and never falls; a repeated
 * number makes empty parts, which are never poisoned. A NULL list cuts evenly, so a vector takes a
 * `down` of 1 and NULL. */
GEARS_API int gears_cut(gears_scope *scope, gears_gear *whole, size_t down, const size_t *rows,
                        size_t across, const size_t *columns, gears_gear **parts);

/** Undoes the split of `whole`, if any, and those of its parts, so that it can be cut another way.
 * It is for the scope that split it: any outer scope, or that task's. It is ordered as an update
 * is, and moves no data. The parts' handles are dead when this returns, and views stay good. The
 * whole is poisoned if a part was. */
GEARS_API int gears_unsplit(gears_scope *scope, gears_gear *whole);

/** A rectangle of an array, in elements. A vector has the one row 0. */
typedef struct gears_region {
    size_t row;     /**< the first */
    size_t column;  /**< the first */
    size_t rows;    /**< how many */
    size_t columns; /**< how many */
} gears_region;

/** Where a part or a view lies in the array that was created or borrowed. Any thread may ask. It is
 * all 0 for NULL. */
GEARS_API gears_region gears_region_of(const gears_gear *gear);

/** Makes a handle for a rectangle of `array`, counted from that gear's own first element. It is not
 * empty, and may overlap parts and other views. It cannot be split.
 *
 * An access to a view is ordered as one to each part that it touches. A task sees one pointer and
 * one stride wherever it runs, and only the rectangle's bytes are moved. To write a view keeps the
 * other bytes, and the poison, of the parts that it covers only partly. */
GEARS_API int gears_view(gears_scope *scope, gears_gear *array, const gears_region *region,
                         gears_gear **view);

/* ---- Accesses. */

/** The modes of an access. GEARS_ORDER_ONLY and GEARS_PROMISE are added to another. */
enum {
    GEARS_READ = 1,  /**< waits for earlier writes */
    GEARS_WRITE = 2, /**< overwrites everything: nothing is copied in, and poison is cleared */
    GEARS_UPDATE = GEARS_READ | GEARS_WRITE, /**< both */
    /** The task's CPU segments only pass the gear on. So it is not moved for them, and they do not
     * wait for kernels that have been launched on it. */
    GEARS_ORDER_ONLY = 4,
    GEARS_PROMISE = 8,                 /**< the key names a promise, which need not exist yet */
    GEARS_COMMUTE = GEARS_UPDATE | 16, /**< see gears_commute */
    GEARS_REDUCE = 32,                 /**< see gears_reduce; the key is the operator's address */
    GEARS_SCRATCH = GEARS_WRITE | 64   /**< see gears_scratch; the key is the size */
};

/** What a task or a thread does with a gear. */
typedef struct gears_access {
    gears_gear *gear; /**< NULL to look up `key` in the store, at submission */
    uint64_t key;     /**< if `gear` is NULL; see also GEARS_REDUCE and GEARS_SCRATCH */
    uint64_t mode;    /**< GEARS_READ and so on */
} gears_access;

/** An access by handle. */
static inline gears_access gears_use(gears_gear *gear, unsigned mode) {
    /* A NULL handle must be refused, not taken for key 0. */
    gears_access access = {gear, 0, gear != NULL ? mode : 0};
    return access;
}

/** An access to the gear that is bound to `key` at submission. */
static inline gears_access gears_use_key(uint64_t key, unsigned mode) {
    gears_access access = {NULL, key, mode};
    return access;
}

/** An access that does not change the gear. */
static inline gears_access gears_read(gears_gear *gear) {
    return gears_use(gear, GEARS_READ);
}

/** An access that overwrites all of the gear, and reads none of it. */
static inline gears_access gears_write(gears_gear *gear) {
    return gears_use(gear, GEARS_WRITE);
}

/** An access that reads the gear and changes it. */
static inline gears_access gears_update(gears_gear *gear) {
    return gears_use(gear, GEARS_UPDATE);
}

/** An update that may change places with those of its kind. Such updates that follow each other on
 * a gear run one at a time, in any order. A task takes all such gears at once, and keeps them until
 * it completes; none is starved. For an acquire, an await, or a recorded GEARS_CUDA task, it is a
 * plain update. A task that waits keeps its gears, so declare a promise that an earlier one of
 * these keeps, and do not await it. */
static inline gears_access gears_commute(gears_gear *gear) {
    return gears_use(gear, GEARS_COMMUTE);
}

/** Not a gear: the slot is a vector of so many bytes, not cleared and aligned for any type, where
 * the task runs. Each piece of a loop has its own. It is never copied, so a launch and the segments
 * around it do not see each other's. It cannot be lent. */
static inline gears_access gears_scratch(size_t bytes) {
    gears_access access = {NULL, bytes, GEARS_SCRATCH};
    return access;
}

/** Blocks an outside thread until it has `access`, in order with the tasks of every scope, and the
 * contents are on the host. Stores the gear if `gear` is not NULL. A poisoned gear gives
 * GEARS_ERROR_SKIPPED, unless it is only written. Timeouts and stalls are as for gears_wait.
 * After one, later accesses still wait for those that this one waited for. An acquire that fails
 * has written nothing: a gear that had no contents still has none. */
GEARS_API int gears_acquire(gears_scope *scope, gears_access access, int64_t timeout_ms,
                            gears_gear **gear);

/** Ends an acquisition that this thread made. */
GEARS_API int gears_release(gears_scope *scope, gears_gear *gear);

/** Ends a segment. The task goes on at `next` once a promise is kept, or once the children that it
 * lent a gear to allow `access`; other children run on. Stores the gear if `gear` is not NULL.
 * If the gear is poisoned, the task fails. A promise lasts until the task's next await, even if it
 * is unbound. */
GEARS_ENDING int gears_await(gears_context *ctx, gears_access access, gears_gear **gear,
                             gears_code *next);

#endif
