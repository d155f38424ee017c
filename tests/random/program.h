/* Random programs, for comparing the runtime with a serial run.
 *
 * generate.c makes a program from a seed. serial.c runs it with no runtime, on a model that knows
 * only elements. parallel.c runs it on Gears from several threads. Both use the bodies in body.c.
 */
#ifndef TESTS_RANDOM_PROGRAM_H
#define TESTS_RANDOM_PROGRAM_H

#include "support/test.h"

#include <gears/cuda.h>

enum {
    ARRAYS = 4,
    SIDE = 6,
    THREADS = 3,
    MAX_REGIONS = 512,
    MAX_BANDS = 3,
    MAX_TASKS = 96,
    MAX_STEPS = 48,
    MAX_USES = 3,
    MAX_SPLITS = 2,
    MAX_CHILDREN = 4,
    MAX_RECORDED = 8,
    PATIENCE_MS = 60000,
    LATE_PROMISE = MAX_TASKS, /* kept after everything is submitted; other keys are task numbers */
    NEVER_KEPT,
    NONE = -1
};

/* A rectangle of an array. The first ARRAYS regions are the arrays themselves. */
typedef struct {
    int array;
    int row;
    int column;
    int rows;
    int columns;
    int first_part; /* as whoever is being generated sees it */
    int part_count;
    bool is_view;
    int viewed; /* the region that a view is made of */
} region;

/* A bit for each element of an array. */
typedef uint64_t element_set;

typedef struct {
    int whole; /* or NONE */
    int down;
    int across;
    int first_part;
    bool is_even;
    size_t rows[MAX_BANDS]; /* where the bands start */
    size_t columns[MAX_BANDS];
    bool
        is_undone; /* by a task, after it has submitted its children; or this step does only that */
} split_spec;

/* Poison is kept by part, so the model needs to know the parts that a use has met. */
typedef struct {
    int region;
    unsigned mode;
    bool makes_view;
    bool is_nested;      /* it reduces into its parent's accumulator */
    element_set touched; /* of the leaves that it overlaps */
    element_set covered; /* of those that it has all of */
} use_spec;

typedef enum {
    MIXES,       /* hashes what it reads into what it writes, before and after its children */
    ONLY_ORDERS, /* passes its gears on */
    COMBINES     /* folds use 1 into use 0, element by element; this one has a kernel */
} task_kind;

/* What a task does about its children. One that takes their outcome or cancels them hashes the
 * outcome, and makes no second pass if it is a failure. */
typedef enum {
    JOINS,
    TAKES_OUTCOME,
    CANCELS /* before it submits them, so that none of them runs */
} child_handling;

/* What it does before it joins them, which changes no result. */
typedef enum {
    NO_DETOUR,
    SLEEPS,
    AWAITS_DESCRIPTOR,
    TIMES_OUT, /* in an await of a promise that nobody keeps */
    SEARCHES,  /* a child starts a tree of waiting tasks, one of which cancels it */
    STOPS_A_LOOP,
    DETOUR_KINDS
} detour_kind;

typedef struct {
    task_kind kind;
    use_spec uses[MAX_USES];
    int use_count;
    split_spec splits[MAX_SPLITS];
    int children[MAX_CHILDREN];
    int child_count;
    int needs; /* a promise, or NONE */
    bool keeps;
    bool fails;       /* after its children */
    bool awaits;      /* its first use, which it then reads while its other children run on */
    use_spec awaited; /* that use, as its splits have left it */
    bool suspends;    /* until a child resumes it */
    child_handling handling;
    bool may_meet_poison; /* that a descendant has left, so it makes no second pass */
    detour_kind detour;
    bool has_callback;
    bool is_blocking;
    bool has_scratch;
    bool is_loop; /* over the elements that it combines */
    gears_processor on;
    bool launches; /* from a segment on the CPU */
    size_t device;
    gears_priority priority;
    uint64_t precedence;
} task_spec;

/* What an outside thread does: it submits a task, records some and replays them, or else splits or
 * joins. */
typedef struct {
    int thread;
    int task;
    int recorded[MAX_RECORDED];
    int recorded_count;
    int replays;
    bool loops;          /* the replays are the rounds of a loop, which a recorded task counts */
    int counting_device; /* where that task runs, or NONE for the CPU */
    split_spec split;
} step_spec;

typedef struct {
    /* Threads either take turns, or run freely on arrays of their own. */
    bool takes_turns;
    region regions[MAX_REGIONS];
    int region_count;
    task_spec tasks[MAX_TASKS];
    int task_count;
    step_spec steps[MAX_STEPS];
    int step_count;
} program;

typedef struct {
    int status;
    int culprit; /* the task that a failure names */
} verdict;

typedef struct {
    uint32_t values[ARRAYS][SIDE][SIDE]; /* compared where they are not poisoned */
    bool array_is_poisoned[ARRAYS];
    uint32_t hashes[MAX_TASKS];  /* of all that each task has seen */
    int callbacks[MAX_TASKS][2]; /* for each task, those with a success and with a failure */
    verdict scopes[THREADS];
} outcome;

typedef bool poison_map[ARRAYS][SIDE][SIDE];

/* With no devices, the programs are for the CPU alone. */
typedef struct {
    size_t workers;
    size_t devices;
    size_t budget;
    const gears_cuda_task *combine; /* the kernel */
    bool records;
    bool is_distributed; /* one thread submits, cuts only whole arrays, and makes no promise */
} machine_spec;

static inline element_set elements_of(const region *area) {
    element_set set = 0;
    for (int row = area->row; row < area->row + area->rows; row++) {
        set |= ((UINT64_C(1) << area->columns) - 1) << (row * SIDE + area->column);
    }
    return set;
}

void program_generate(program *made, uint64_t seed, machine_spec machine);
void run_serially(const program *spec, outcome *result, poison_map poison);

/* `combine` describes the kernel, or is NULL with no GPU. */
void run_on_gears(const program *spec, gears_runtime *on, const gears_cuda_task *combine,
                  outcome *result);

/* The calls that a distributed scope has of its own. */
typedef struct {
    void (*cut)(gears_gear *whole, const split_spec *bands, gears_gear **parts);
    gears_gear *(*create)(const gears_data *data);
} distribution;

/* For a distributed program: submits it to a scope whose `arrays` have the result's values, and
 * waits. */
void run_on_scope(const program *spec, gears_scope *to, gears_gear *const *arrays,
                  const distribution *calls, const gears_cuda_task *combine, outcome *result);

/* What differs, or NULL. */
const char *first_difference(const outcome *expected, const outcome *actual, poison_map poison);

/* GEARS_RANDOM_SEED and GEARS_RANDOM_PROGRAMS, or else 0 and `usual_count`. */
uint64_t first_random_seed(void);
uint64_t random_program_count(uint64_t usual_count);

/* Compares both ways over those seeds. */
void compare_random_programs(machine_spec machine, uint64_t usual_count);

/* The kernel of COMBINES, as it is in `ptx`. */
gears_cuda_task combine_launch(const char *ptx);

/* A test may give this a host function that launches that kernel. Some of the tasks that are placed
 * on a GPU then use it. */
extern gears_code combine_by_function;

/* The frame of every task. */
typedef struct {
    gears_range elements; /* that COMBINES works on */
    int number;
    uint32_t keep; /* what COMBINES multiplies the old value by */
    uint32_t promised;
    gears_outcome outcome;
} task_frame;

/* One pass of a task over its uses, whose arrays are `views`. Returns its new hash. */
uint32_t run_body(const task_spec *task, task_frame frame, const gears_array *views, uint32_t hash);

/* Every kind of failure counts alike if the task has cancelled its children. */
uint32_t hash_status(const task_spec *task, int status, uint32_t hash);

uint32_t hash_view(const gears_array *view, uint32_t hash);

task_frame frame_for(const program *spec, int number);

/* ---- detours.c */

/* Ends a segment of a task. `place` is in its frame. */
int take_detour(gears_context *ctx, detour_kind kind, gears_outcome *place, gears_code *next);

bool has_virtual_time(const gears_runtime *on);

/* A timeout that is never reached: a long one, or none if time is virtual. */
int64_t safe_timeout_ms(gears_context *ctx);

/* As gears_wait, through the scope's descriptor. If `may_stall`, it waits on after a stall. */
int wait_as_event_loop(gears_scope *outer, bool may_stall);

#endif
