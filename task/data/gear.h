/* The insides of data gears: the data, with what the runtime knows of it.
 *
 * A gear that a user creates or borrows is a *root*. A split cuts an array gear, the *whole*, into
 * *parts*, which are gears too and may be split again. A gear that is not split is a *leaf*. A
 * *view* is a gear that only names a rectangle of its root. Tasks claim only leaves, and never a
 * view, so dependencies, poison and GPU copies are all kept by leaf. Each gear belongs to the
 * *domain* that made it: the runtime, or a task (see data/domain.h). */
#ifndef GEARS_TASK_DATA_GEAR_H
#define GEARS_TASK_DATA_GEAR_H

#include "base/list.h"
#include "task/data/region.h"
#include "task/deps/queue.h"
#include "task/failure.h"

#include <stdalign.h>

typedef struct gear_root gear_root;
typedef struct device_root device_root;
typedef struct directory_entry directory_entry;
typedef struct gear_note gear_note;
typedef struct partition partition;

/* Where a leaf's contents are, and so what a CPU task may do with its host memory without asking
 * the engine, which drives the GPUs. */
typedef enum {
    ON_HOST,   /* anything: no GPU has a copy, and nothing is in flight */
    ON_BOTH,   /* read it */
    ON_DEVICE, /* nothing */
} residency;

/* Only the engine's thread writes these members. */
typedef struct {
    _Atomic uint8_t where;    /* a residency */
    _Atomic uint16_t devices; /* a bit for each GPU with a valid copy; relaxed, as it is a hint */
    uint32_t stale_count;   /* private to the engine: its entries that are not valid on the host */
    directory_entry *entry; /* likewise the first entry; NULL exactly when the leaf is ON_HOST */
} leaf_copies;

/* A gear has four cache lines: what tasks only read, what workers write, what submitters write, and
 * the rest, with its home, which its writers write. `queue` lies across the middle two, which are
 * in different pairs of lines. `poison` needs no lock: the dependencies between tasks guard it, as
 * they do the data.
 */
struct gears_gear {
    alignas(CACHE_PAIR) gears_data data;

    failure *poison;
    leaf_copies copies;
    /* A view's is its root. NULL for a root, and for a distributed scope's handle for a gear. */
    gears_gear *whole;
    gear_root *root;
    dep_queue queue;
    const void *domain; /* its maker, which `queue` serves; NULL for a promise */

    _Atomic(gear_note *) note; /* what inspect/ knows of it, or NULL */
    struct worker *home;  /* the worker that last wrote the leaf, or NULL: see run/affinity.h */
    uint64_t home_mark;   /* that worker's `bytes_written` just after */
    partition *partition; /* that a part or a view lies in, or NULL: see data/partition.h */
    size_t row;           /* of its first element, in its root */
    size_t column;
};

_Static_assert(offsetof(gears_gear, queue.lock) % CACHE_PAIR == 0,
               "submitters have their own lines");

_Static_assert(sizeof(gears_gear) == (size_t)4 * CACHE_LINE, "see above");

/* A root, with the memory that it and its parts share. Destroying a root *retires* it: its memory
 * and GPU copies go. The struct stays while anything has a reference to it, such as a version of
 * the store, so that a stale binding is an error and not a crash.
 *
 * A root's *span* is the range of addresses from its first element to the end of its last. No two
 * spans of a runtime overlap, or tasks could reach the same bytes through two gears with no
 * dependency between them. */
struct gear_root {
    gears_gear gear;
    atomic_size_t references;
    gears_runtime *runtime;
    union {
        list_link link;          /* in its domain's list of roots */
        list_link promise_waits; /* of a promise: see data/store.h */
    };
    list_link partitions; /* those that its own domain has made, under `partitions_lock` */
    spin_lock partitions_lock;
    void *storage; /* for free() */
    device_root *on_device;
    gears_cleanup *release;
    void *release_argument;
    uintptr_t span_start; /* while the span is in the runtime's tree of spans */
    uintptr_t span_end;   /* 0 while it is not */
    bool is_borrowed;
    bool is_borrowed_on_device; /* then its host memory is its own, and is_borrowed is false */
    uint8_t lending_device;
    bool has_gaps_on_device; /* between the rows of the borrowed GPU memory */
    bool has_keeper;         /* a promise that a task has undertaken to keep */
    /* These three are for a task's accumulator or scratch memory: see reduce/temporary.h. */
    bool is_temporary;
    bool is_blank;       /* it is yet to be set to the identity, by its task's launch */
    uint8_t last_device; /* where it was launched on, unless it is ON_HOST */
    union {
        uint64_t key;      /* of a promise */
        size_t block_size; /* of a temporary, whose memory follows this struct */
        /* Of any other root: where gears_region_of says that it lies. That is 0, unless mpi/ has
         * made it to stand for a tile or a view in a reduction. */
        struct {
            size_t row;
            size_t column;
        } origin;
    };
    char name[];
};

static inline gears_gear *gear_of_data(gears_data *data) {
    return CONTAINER_OF(data, gears_gear, data);
}

static inline bool gear_is_promise(const gears_gear *gear) {
    return gear->domain == NULL;
}

/* Whether it is a distributed scope's handle, whose domain is that scope. */
static inline bool gear_is_distributed(const gears_gear *gear) {
    return gear != &gear->root->gear && !gear->whole;
}

/* A view's queue is never used, and is its own first part. So no fast path takes it for a leaf. */
static inline bool gear_is_view(gears_gear *gear) {
    return dep_first_part(&gear->queue) == &gear->queue;
}

/* The acquire pairs with the engine's release, which publishes what it copied to the host. */
static inline residency gear_residency(gears_gear *leaf) {
    return atomic_load_explicit(&leaf->copies.where, memory_order_acquire);
}

static inline bool gear_is_ready_on_host(gears_gear *leaf, unsigned mode) {
    residency where = gear_residency(leaf);
    return where == ON_HOST || (where == ON_BOTH && !mode_writes(mode));
}

/* Takes over the caller's reference to `cause`. NULL clears the poison. */
void gears_gear_set_poison(gears_gear *leaf, failure *cause);

static inline bool data_has_memory(const gears_data *data) {
    return data->kind == GEARS_ARRAY || data->kind == GEARS_STRUCT;
}

static inline bool array_has_gaps(const gears_array *array) {
    return array->rows > 1 && array->stride > array->columns;
}

/* Describes any data as an array: an array as it is, a struct as one element, and any other kind as
 * an empty array. */
static inline gears_array gears_data_shape(const gears_data *data) {
    if (data->kind == GEARS_ARRAY) {
        return data->array;
    }
    if (data->kind == GEARS_STRUCT) {
        return (gears_array){data->user.pointer, data->user.size, 1, 1, 1, GEARS_HOST};
    }
    return (gears_array){0};
}

/* The bytes from the first element to the end of the last. */
static inline size_t array_span(const gears_array *array) {
    if (array->rows == 0 || array->columns == 0) {
        return 0;
    }
    return ((array->rows - 1) * array->stride + array->columns) * array->element_size;
}

/* The bytes of the elements alone, without the gaps between rows. */
static inline size_t array_bytes(const gears_array *array) {
    return array->rows * array->columns * array->element_size;
}

static inline size_t gear_bytes(const gears_gear *gear) {
    gears_array shape = gears_data_shape(&gear->data);
    return array_bytes(&shape);
}

/* Data that is no array counts as one element. */
static inline gears_region gear_region(const gears_gear *gear) {
    if (gear->data.kind != GEARS_ARRAY) {
        return (gears_region){0, 0, 1, 1};
    }
    return (gears_region){gear->row, gear->column, gear->data.array.rows, gear->data.array.columns};
}

/* A region of the root, as it lies on the host. */
static inline gears_array root_array(const gear_root *root, const gears_region *region) {
    return region_of_array(gears_data_shape(&root->gear.data), region);
}

static inline size_t root_bytes(const gear_root *root, const gears_region *region) {
    return region_elements(region) * gears_data_shape(&root->gear.data).element_size;
}

/* Words for a gear in a message, such as "a part of gear 'grid'". */
typedef struct {
    char text[128];
} gear_label;

gear_label gears_gear_label(const gears_gear *gear);

/* Returns a root with one reference, or NULL if there is no memory. */
gear_root *gears_root_make(gears_runtime *runtime, const void *domain, const gears_data *data);

/* For a root that is all zero: gives it one reference, and the data but for its name. */
void gears_root_init(gear_root *root, gears_runtime *runtime, const void *domain,
                     const gears_data *data);

/* Frees what a gear holds, but not the gear. */
void gears_gear_clear(gears_gear *gear);

/* Relaxed: the caller reached the root through a reference. */
static inline void root_retain(gear_root *root) {
    atomic_fetch_add_explicit(&root->references, 1, memory_order_relaxed);
}

/* Drops a reference. The last one frees the root and its parts. */
void gears_root_release(gear_root *root);

/* Copies a user's data with its defaults filled in, or refuses it. */
int gears_data_check(const gears_data *data, gears_data *checked);

/* The checks of shape that gears_tile, gears_cut and gears_view make. They are in system/. */
int gears_split_check(const gears_data *whole, size_t down, size_t across);
int gears_cut_check(gears_gear *whole, size_t down, const size_t *rows, size_t across,
                    const size_t *columns);
int gears_view_check(const gears_gear *array, const gears_region *region);

/* The length of share `index` when `length` is cut into `count` shares. The longer come first. */
static inline size_t share_length(size_t length, size_t index, size_t count) {
    return length / count + (index < length % count);
}

/* The first step of a call that makes a gear: checks the scope, and clears the handle. */
int gears_creation_check(gears_scope *scope, const char *call, gears_gear **handle);

/* Checks a user's data, and makes a root of it for the scope's domain. */
int gears_root_begin(gears_scope *scope, const gears_data *data, gear_root **root);

/* Gives a new root memory of its own, with a copy of what its data points to. */
int gears_root_give_storage(gear_root *root);

/* The last step of a call that makes a gear. If `status` is GEARS_OK, hands the root to its domain
 * and stores the handle; otherwise retires the root, with no release callback. Returns `status`. */
int gears_root_finish(gears_scope *scope, gear_root *root, int status, gears_gear **gear);

/* Enters the root's span, as its data points now, in the runtime's tree of spans; or refuses it for
 * an overlap. Host and GPU addresses are of one space, so one tree serves both. */
int gears_root_enter_span(gear_root *root);
void gears_root_drop_span(gear_root *root);

/* Retires a root that no task or GPU work uses, and drops the reference that it was made with. */
void gears_root_retire(gear_root *root);

/* The gear that a task declared for a slot: not its accumulator, and NULL for scratch memory. */
gears_gear *gears_task_gear(const task_record *task, size_t slot);

#endif
