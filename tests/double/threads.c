/* Runs a kernel's source, a block at a time. A thread runs until it ends or waits for others, and
 * then one of those that can run is picked by chance. So a thread that lacks a barrier gets ahead
 * of what it should have waited for. */
#include "double/fiber.h"
#include "double/inside.h"

#include <stdio.h>
#include <string.h>

enum {
    GARBAGE = 0xa5
};

typedef struct {
    uint3 index;
    unsigned number; /* in the block */
    fiber *fiber;    /* NULL until it starts */

    /* Of its last meet_warp. */
    unsigned mask;
    unsigned from_lane;
    uint64_t offered;
    warp_answer answer;
} thread;

/* A bit for each lane. */
typedef struct {
    unsigned live;
    unsigned waiting;
} warp;

uint3 threadIdx;
uint3 blockIdx;
uint3 blockDim;
uint3 gridDim;

/* A live thread is running, ready, at the barrier, or waiting in its warp. */
static struct {
    const kernel_source *source;
    CUcontext context;
    uint64_t words[MAX_ARGUMENT_WORDS];
    thread threads[MAX_BLOCK_THREADS];
    warp warps[MAX_BLOCK_THREADS / WARP_SIZE];
    unsigned size;
    unsigned live_count;
    thread *running;
    thread *ready[MAX_BLOCK_THREADS];
    unsigned ready_count;
    thread *at_barrier[MAX_BLOCK_THREADS];
    unsigned barrier_count;
    int barrier_line;
} block;

/* A thread that ends hands its fiber to the next, so a kernel that never waits never switches. */
static struct {
    fiber launcher;
    fiber all[MAX_BLOCK_THREADS];
    size_t count;
    fiber *idle[MAX_BLOCK_THREADS];
    size_t idle_count;
} fibers;

/* shim.h puts the __shared__ variables in this section, and the linker names its ends. */
__attribute__((used, section("block_shared"))) static char section_is_never_empty;
extern char __start_block_shared[];
extern char __stop_block_shared[];

__attribute__((noreturn)) static void report_kernel(const char *fault) {
    char text[256];
    snprintf(text, sizeof text, "in kernel %s, %s", block.source->name, fault);
    report_misuse(text);
}

static void run_threads(void);

static fiber *take_fiber(void) {
    if (fibers.idle_count > 0) {
        return fibers.idle[--fibers.idle_count];
    }
    require(fibers.count < MAX_BLOCK_THREADS, "too many threads have trapped");
    fiber *made = &fibers.all[fibers.count++];
    fiber_create(made, run_threads);
    return made;
}

static fiber *pick_next(void) {
    if (block.live_count == 0) {
        return &fibers.launcher;
    }
    if (block.ready_count == 0) {
        report_kernel("threads wait at a barrier that others never reach");
    }
    thread **picked = &block.ready[chance_below(block.ready_count)];
    thread *next = *picked;
    *picked = block.ready[--block.ready_count];
    next->fiber = next->fiber ? next->fiber : take_fiber();
    block.running = next;
    threadIdx = next->index;
    return next->fiber;
}

static void give_way(fiber *own) {
    const fiber *next = pick_next();
    if (next != own) {
        fiber_switch(own, next);
    }
}

static void open_barrier_if_full(void) {
    if (block.barrier_count == block.live_count) {
        while (block.barrier_count > 0) {
            block.ready[block.ready_count++] = block.at_barrier[--block.barrier_count];
        }
    }
}

void meet_block(int line) {
    if (block.barrier_count > 0 && line != block.barrier_line) {
        char fault[96];
        snprintf(fault, sizeof fault, "threads wait at different barriers, on lines %d and %d",
                 block.barrier_line, line);
        report_kernel(fault);
    }
    block.barrier_line = line;
    block.at_barrier[block.barrier_count++] = block.running;
    open_barrier_if_full();
    give_way(block.running->fiber);
}

/* Lanes that wait with another mask are in another meeting, and have yet to come to this one. */
static void answer_warp_if_full(unsigned warp_number, unsigned mask) {
    warp *own = &block.warps[warp_number];
    thread *lanes = &block.threads[(size_t)warp_number * WARP_SIZE];
    unsigned members = mask & own->live;
    if ((own->waiting & members) != members) {
        return;
    }
    unsigned ballot = 0;
    for (unsigned left = members; left; left &= left - 1) {
        int lane = __builtin_ctz(left);
        if (lanes[lane].mask != mask) {
            return;
        }
        ballot |= (unsigned)(lanes[lane].offered != 0) << lane;
    }
    own->waiting &= ~members;
    for (unsigned left = members; left; left &= left - 1) {
        thread *member = &lanes[__builtin_ctz(left)];
        bool is_offered = members >> member->from_lane & 1;
        uint64_t garbage = UINT64_MAX / 0xff * GARBAGE;
        member->answer.value = is_offered ? lanes[member->from_lane].offered : garbage;
        member->answer.ballot = ballot;
        block.ready[block.ready_count++] = member;
    }
}

warp_answer meet_warp(unsigned mask, uint64_t value, unsigned from_lane) {
    thread *own = block.running;
    unsigned bit = 1U << own->number % WARP_SIZE;
    if (!(mask & bit)) {
        report_kernel("a lane is not in its own mask");
    }
    own->mask = mask;
    own->offered = value;
    own->from_lane = from_lane;
    block.warps[own->number / WARP_SIZE].waiting |= bit;
    answer_warp_if_full(own->number / WARP_SIZE, mask);
    give_way(own->fiber);
    return own->answer;
}

/* The fibers of the block's threads are never used again. */
void trap_kernel(void) {
    block.context->fault = LAUNCH_FAILED;
    block.barrier_count = 0;
    memset(block.warps, 0, sizeof block.warps);
    fiber_switch(block.running->fiber, &fibers.launcher);
    report_kernel("a thread goes on after a trap");
}

/* As on a GPU, nobody waits for a thread that has ended. */
static void end_thread(const thread *ended) {
    unsigned warp_number = ended->number / WARP_SIZE;
    warp *own = &block.warps[warp_number];
    own->live &= ~(1U << ended->number % WARP_SIZE);
    for (unsigned left = own->waiting; left; left &= (left - 1) & own->waiting) {
        unsigned waiter = warp_number * WARP_SIZE + (unsigned)__builtin_ctz(left);
        answer_warp_if_full(warp_number, block.threads[waiter].mask);
    }
    block.live_count--;
    open_barrier_if_full();
}

static void run_threads(void) {
    for (;;) {
        block.source->run_thread(block.words);
        end_thread(block.running);
        fibers.idle[fibers.idle_count++] = block.running->fiber;
        give_way(block.running->fiber);
    }
}

static void run_block(void) {
    memset(__start_block_shared, GARBAGE,
           (uintptr_t)__stop_block_shared - (uintptr_t)__start_block_shared);
    for (unsigned number = 0; number < block.size; number++) {
        block.threads[number].fiber = NULL;
        block.ready[number] = &block.threads[number];
        block.warps[number / WARP_SIZE].live |= 1U << number % WARP_SIZE;
    }
    block.ready_count = block.size;
    block.live_count = block.size;
    give_way(&fibers.launcher);
}

static uint3 index_of(uint64_t number, uint3 shape) {
    return (uint3){(unsigned)(number % shape.x), (unsigned)(number / shape.x % shape.y),
                   (unsigned)(number / shape.x / shape.y)};
}

static void take_arguments(const stream_work *work) {
    memcpy(block.words, work->arguments, sizeof block.words);
    uint64_t *word = block.words;
    for (size_t index = 0; block.source->sizes[index]; index++) {
        if (block.source->is_pointer[index] && *word) {
            *word = (uintptr_t)device_bytes(work->context, *word, 0);
        }
        word += words_of(block.source->sizes[index]);
    }
}

/* The blocks run backwards from one that is picked by chance. */
void run_source(const stream_work *work) {
    block.source = work->source;
    block.context = work->context;
    take_arguments(work);
    gridDim = (uint3){work->geometry[0], work->geometry[1], work->geometry[2]};
    blockDim = (uint3){work->geometry[3], work->geometry[4], work->geometry[5]};
    block.size = blockDim.x * blockDim.y * blockDim.z;
    uint64_t block_count = work->threads / block.size;
    for (unsigned number = 0; number < block.size; number++) {
        block.threads[number] = (thread){.index = index_of(number, blockDim), .number = number};
    }
    uint64_t first = chance_below(block_count);
    for (uint64_t left = block_count; left > 0 && !work->context->fault; left--) {
        blockIdx = index_of((first + left) % block_count, gridDim);
        run_block();
    }
}
