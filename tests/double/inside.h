/* What the parts of the double share. One lock guards it all. */
#ifndef TESTS_DOUBLE_INSIDE_H
#define TESTS_DOUBLE_INSIDE_H

#include "cuda/core/driver.h"
#include "double/double.h"
#include "double/threads.h"

#define DECLARE_SYMBOL(member, symbol, ...) CUresult symbol(__VA_ARGS__);
DRIVER_REQUIRED(DECLARE_SYMBOL)
DRIVER_OPTIONAL(DECLARE_SYMBOL)

enum {
    INVALID_CONTEXT = 201,
    INVALID_PTX = 218,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    LAUNCH_FAILED = 719,
    MAX_BLOCK_THREADS = 1024,
    MAX_STREAMS = 128
};

struct CUctx_st {
    int gpu;
    long retains;
    long objects; /* that must be gone at the last release */
    CUresult fault;
};

/* ---- calls.c */

typedef enum {
    NEEDS_NOTHING,
    NEEDS_CONTEXT
} call_needs;

CUresult begin_call(const char *symbol, call_needs needs);
void end_call(const CUresult *unused);

/* Holds the lock until the function returns, and sets `refusal` to what it must return. A function
 * that frees something does so all the same, as after a real fault. */
#define BEGIN_RELEASE(needs)                                                                       \
    __attribute__((cleanup(end_call))) CUresult refusal = begin_call(__func__, needs)

#define BEGIN_CALL(needs)                                                                          \
    BEGIN_RELEASE(needs);                                                                          \
    if (refusal != DRIVER_SUCCESS) {                                                               \
        return refusal;                                                                            \
    }

CUcontext current_context(void);
void lock_double(void);
void unlock_double(void);
__attribute__((noreturn)) void report_misuse(const char *misuse);

static inline void require(bool holds, const char *misuse) {
    if (!holds) {
        report_misuse(misuse);
    }
}

/* ---- memory.c */

/* The host's address for device memory that work on `context` may use now. */
void *device_bytes(CUcontext context, CUdeviceptr address, size_t bytes);

void require_pinned(const void *memory, size_t bytes);

/* What was allocated in order on `stream` is now good for every stream. */
void settle_allocations(CUstream stream);

size_t memory_size(void);
bool memory_has_pools(void);

/* ---- streams.c */

typedef struct stream_work stream_work;
typedef struct while_loop while_loop;

struct stream_work {
    stream_work *next;
    void (*run)(const stream_work *work);
    CUcontext context;
    int64_t duration_ns;
    int64_t ends_ns; /* once it has started */
    CUstream awaited;
    uint64_t awaited_count;
    CUevent event;
    driver_copy_2d copy;
    CUmodule module; /* of a kernel */
    const kernel_source *source;
    uint64_t arguments[MAX_ARGUMENT_WORDS];
    uint64_t threads;
    unsigned geometry[7]; /* the grid, the block and the shared bytes */
    while_loop *loop; /* of a WHILE node, which stays first on its stream until its last round */
};

/* Where a stream or an event stands in a capture. */
typedef struct {
    CUstream origin;            /* on which the capture began; NULL if there is none */
    size_t depth;               /* the length of the longest path to here */
    uint16_t seen[MAX_STREAMS]; /* how many nodes of each stream come before */
} capture_place;

typedef struct {
    CUgraph graph;
    bool is_strict;
    bool is_invalid;
} stream_capture;

/* Streams and events are reused and never freed, so what waits for one may outlive it. */
struct CUstream_st {
    CUcontext context; /* NULL while it is unused */
    stream_work *first;
    stream_work *last;
    uint64_t begun;
    uint64_t done;
    capture_place place;
    stream_capture capture; /* that began on it */
};

CUstream stream_at(size_t number);
size_t stream_number(CUstream stream);

/* Copies `work` to the end of a stream of the current context. */
CUresult enqueue(CUstream stream, const stream_work *work);

/* Work that waits for all that is on `stream` now. */
stream_work wait_for_stream(CUstream stream);

void drain_context(CUcontext context);

bool streams_have_kernel_of(CUmodule module);

/* The next of the seeded sequence. `bound` is at most 2^32. */
uint64_t chance_below(uint64_t bound);

/* ---- capture.c */

void require_capture_is_safe(void);

/* These are for a stream that is being captured, or that joins a capture by the wait. */
CUresult capture_work(CUstream stream, const stream_work *work);
CUresult capture_wait(CUstream stream, const capture_place *awaited);
CUresult break_capture(CUstream stream);

/* ---- graphs.c */

CUgraph make_graph(void);
void destroy_graph(CUgraph graph);
CUgraphNode add_node(CUgraph graph, const stream_work *work, size_t depth);

/* Runs one round, and returns whether there is to be another. After the last, the loop is freed. */
bool run_round(while_loop *loop, CUcontext context);

bool loop_has_kernel_of(const while_loop *loop, CUmodule module);

/* What cudaGraphSetConditional does. */
void set_condition(CUgraphConditionalHandle condition, bool holds);

/* ---- modules.c */

struct CUmod_st {
    CUcontext context;
    CUfunction functions; /* its own copies of the kernels that were asked for */
    long graph_nodes;     /* of instantiated graphs that have a kernel of it */
    uint32_t factor;      /* the first value of the PTX's variable of that name, or 0 */
    char operation[11];   /* the start of its first comment: see library.c */
};

static inline size_t words_of(size_t bytes) {
    return (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

/* Checks a launch, and takes the values of its arguments. */
CUresult describe_kernel(const driver_kernel_node *kernel, stream_work *work);

/* ---- kernels.c */

struct CUfunc_st {
    const char *name;
    void (*run)(const stream_work *work);
    uint16_t sizes[MAX_ARGUMENTS + 1]; /* of the parameters; they end in a 0 */
    int most_threads;
    int cycles_argument;         /* the one that says how long it takes, or 0 */
    const kernel_source *source; /* NULL for a twin */
    CUmodule module;             /* these two are for a module's copy */
    CUfunction next;
};

/* NULL if there is no such kernel. */
CUfunction find_kernel(const char *name);

/* ---- threads.c */

void run_source(const stream_work *work);

/* ---- library.c */

void start_accumulator(const stream_work *work);
void combine_built_in(const stream_work *work);
void finish_accumulator(const stream_work *work);
void end_round(const stream_work *work);

#endif
