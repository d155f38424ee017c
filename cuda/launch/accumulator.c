/* Accumulators on a GPU. A kernel of the library's own starts each one, just before the user's
 * launch, so that nothing comes from the host.
 *
 * An accumulator's buffer has a *workspace* before it, in which gears::contribute (reduce.cuh)
 * gathers the results of a grid's blocks. Users' kernels have its layout compiled in. From the
 * accumulator downwards:
 *   - a header of HEADER_BYTES: 16 counters and the most blocks, of 32 bits; the bytes for each
 *     block and the number of the finisher, of 16; and then the accumulator's address, by which a
 *     kernel knows that it is a header;
 *   - for each block, room for a copy of the accumulator.
 *
 * To *finish* an accumulator is to combine the blocks' results into it. The kernel's last block can
 * do that, but to find out which is last costs each block a fence and an atomic addition. So where
 * it pays, a *finisher* does it: a kernel of a built-in operator, which follows the user's. That is
 * after a large grid, and in a CUDA graph for a *lone* accumulator, which is the only one of its
 * reduction. There the finisher also folds the accumulator into its gear, and leaves it at the
 * identity for the next replay, so the graph has no other node for the reduction. */
#include "base/error.h"
#include "cuda/launch/launch.h"
#include "task/reduce/combine.h"

enum {
    HEADER_BYTES = 128,
    LARGEST_WITH_BLOCKS = 64,  /* bytes of an accumulator: one counter for each 4 */
    BLOCKS_OF_FUNCTION = 4096, /* unless its `geometry` tells of more */
    BUFFER_ALIGNMENT = 256,
    LARGEST_IDENTITY = 256,
    START_THREADS = 256,
    START_WORDS = 4, /* the arguments of that kernel before the identity */
    MOST_START_BLOCKS = 4096,
    FINISH_WORDS = 6,
    WARP = 32,
    LARGE_GRID = 1024, /* blocks, whose fences cost about as much as a launch */
    MOST_FINISHING_THREADS = 1024
};

/* The library is built with no nvcc, so this is PTX. In CUDA C it is:
 *
 *     if (thread <= 9)
 *         ((uint64_t *)(address - 128))[thread] = thread == 9 ? address : thread == 8 ? sizes : 0;
 *     for (index = thread; index < bytes; index += the threads)
 *         address[index] = identity[index % period]; */
static const gears_cuda_task start_launch = {
    .kernel = "gears_start_accumulator",
    .image = ".version 6.3\n.target sm_50\n.address_size 64\n"
             ".visible .entry gears_start_accumulator(.param .u64 address, .param .u64 sizes,\n"
             "    .param .u64 bytes, .param .u64 period, .param .align 8 .b8 identity[256]) {\n"
             "  .reg .pred %p; .reg .u32 %x, %y;\n"
             "  .reg .u64 %address, %bytes, %period, %identity, %index, %step, %at, %word;\n"
             "  ld.param.u64 %address, [address]; ld.param.u64 %word, [sizes];\n"
             "  ld.param.u64 %bytes, [bytes]; ld.param.u64 %period, [period];\n"
             "  mov.u64 %identity, identity;\n"
             "  mov.u32 %x, %ntid.x; mov.u32 %y, %nctaid.x; mul.wide.u32 %step, %x, %y;\n"
             "  mov.u32 %y, %ctaid.x; mul.wide.u32 %index, %x, %y;\n"
             "  mov.u32 %x, %tid.x; cvt.u64.u32 %at, %x; add.u64 %index, %index, %at;\n"
             "  setp.eq.u64 %p, %index, 8; selp.u64 %word, %word, 0, %p;\n"
             "  setp.eq.u64 %p, %index, 9; selp.u64 %word, %address, %word, %p;\n"
             "  mad.lo.u64 %at, %index, 8, %address;\n"
             "  setp.le.u64 %p, %index, 9; @%p st.u64 [%at+-128], %word;\n"
             "next:\n"
             "  setp.ge.u64 %p, %index, %bytes; @%p ret;\n"
             "  rem.u64 %at, %index, %period; add.u64 %at, %at, %identity; ld.param.u8 %x, [%at];\n"
             "  add.u64 %at, %address, %index; st.u8 [%at], %x;\n"
             "  add.u64 %index, %index, %step; bra next;\n"
             "}\n"};

int gears_operator_check_for_gpu(const gears_operator *op) {
    if (!op->cuda) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "operator '%s' has no kernel, so its tasks cannot launch", operator_name(op));
    }
    if (op->size > LARGEST_IDENTITY) {
        return REFUSE(GEARS_ERROR_LIMIT,
                      "operator '%s' has values of %zu bytes, and on a GPU the most is %d",
                      operator_name(op), op->size, LARGEST_IDENTITY);
    }
    return GEARS_OK;
}

static size_t bytes_per_block(const gear_root *accumulator) {
    return round_up(gear_bytes(&accumulator->gear), sizeof(uint64_t));
}

static size_t most_blocks(const launch_frame *frame, const gear_root *accumulator) {
    const uint32_t *grid = frame->launch.grid;
    if (gear_bytes(&accumulator->gear) > LARGEST_WITH_BLOCKS) {
        return 0;
    }
    double blocks = (double)grid[0] * grid[1] * grid[2];
    size_t known = blocks <= INT32_MAX ? (size_t)blocks : 0;
    return frame->launch.function ? greater(known, BLOCKS_OF_FUNCTION) : known;
}

size_t gears_accumulator_workspace(const launch_frame *frame, const gear_root *accumulator) {
    return round_up(HEADER_BYTES + most_blocks(frame, accumulator) * bytes_per_block(accumulator),
                    BUFFER_ALIGNMENT);
}

/* ---- Finishing. */

bool gears_accumulator_has_finisher(const launch_frame *frame, const temporary *own) {
    return frame->launch.kernel && gear_bytes(&own->root->gear) > 0 &&
           most_blocks(frame, own->root) > 0 && gears_operator_finisher(own->op).number > 0;
}

/* A small kernel may be deferred, and then nothing can follow it. */
static bool has_large_grid(const launch_frame *frame, const temporary *own) {
    return !frame->is_small && most_blocks(frame, own->root) > LARGE_GRID;
}

bool gears_accumulator_needs_finisher(const launch_frame *frame, const temporary *own) {
    return own->target && has_large_grid(frame, own) && gears_accumulator_has_finisher(frame, own);
}

/* A grid that is not large is finished by its last block outside a CUDA graph. With as many
 * threads, the finisher gives the same bits. */
static unsigned finishing_threads(const launch_frame *frame, const temporary *own) {
    const uint32_t *block = frame->launch.block;
    return has_large_grid(frame, own) ? MOST_FINISHING_THREADS : block[0] * block[1] * block[2];
}

static CUdeviceptr address_of(launch_frame *frame, const temporary *own) {
    const device_buffer *buffer = operand_of(frame, &own->root->gear, NULL)->buffer;
    GEARS_ASSERT(buffer->workspace >= gears_accumulator_workspace(frame, own->root));
    return buffer->address;
}

static void point_at_values(kernel_call *call, size_t count) {
    call->node.arguments = call->addresses;
    for (size_t index = 0; index < count; index++) {
        call->addresses[index] = &call->values[index];
    }
}

/* Fills in a call of the library's kernel, whose first `count` values are set and are its
 * arguments. The last of those may be longer than one. */
static int describe(task_record *task, const gears_cuda_task *launch, size_t count,
                    kernel_call *call) {
    device_kernel *kernel = NULL;
    int status =
        gears_kernel_find(task, launch_of(task)->gpu, launch, &(user_module *){NULL}, &kernel);
    call->node.function = status == GEARS_OK ? kernel->function : NULL;
    point_at_values(call, count);
    return status;
}

int gears_accumulator_describe_finish(task_record *task, const temporary *own, CUdeviceptr into,
                                      kernel_call *call) {
    launch_frame *frame = launch_of(task);
    unsigned values = (unsigned)(gear_bytes(&own->root->gear) / own->op->size);
    unsigned threads = finishing_threads(frame, own);
    call->node = (driver_kernel_node){.grid = {values, 1, 1},
                                      .block = {(unsigned)round_up(threads, WARP), 1, 1}};
    uint64_t arguments[FINISH_WORDS] = {address_of(frame, own), into, bytes_per_block(own->root),
                                        most_blocks(frame, own->root), threads};
    memcpy(&arguments[FINISH_WORDS - 1], own->op->identity, own->op->size);
    memcpy(call->values, arguments, sizeof arguments);
    operator_finisher finisher = gears_operator_finisher(own->op);
    gears_cuda_task launch = {.kernel = finisher.kernel, .image = finisher.image};
    return describe(task, &launch, FINISH_WORDS, call);
}

static int send_call(const kernel_call *call, device_stream *stream, const char *doing) {
    gears_stream_end(stream);
    return gears_device_check(stream->gpu, kernel_call_launch(call, stream), "%s an accumulator",
                              doing);
}

int gears_accumulators_finish(task_record *task, device_stream *stream) {
    int status = GEARS_OK;
    TEMPORARY_EACH (own, task) {
        if (status == GEARS_OK && gears_accumulator_needs_finisher(launch_of(task), own)) {
            kernel_call call;
            status = gears_accumulator_describe_finish(task, own, 0, &call);
            status = status == GEARS_OK ? send_call(&call, stream, "finishing") : status;
        }
    }
    return status;
}

/* ---- Starting. */

int gears_accumulator_describe_start(task_record *task, const temporary *own, bool is_lone,
                                     kernel_call *call) {
    _Static_assert(sizeof call->values >= START_WORDS * sizeof(uint64_t) + LARGEST_IDENTITY,
                   "a call has room for the arguments");
    launch_frame *frame = launch_of(task);
    bool is_finished = is_lone || gears_accumulator_needs_finisher(frame, own);
    uint64_t finisher = is_finished ? gears_operator_finisher(own->op).number : 0;
    uint64_t pitch = lesser(bytes_per_block(own->root), LARGEST_WITH_BLOCKS);
    uint64_t sizes = most_blocks(frame, own->root) | pitch << 32 | finisher << 48;
    uint64_t bytes = own->root->is_blank ? gear_bytes(&own->root->gear) : 0;
    uint64_t arguments[START_WORDS] = {address_of(frame, own), sizes, bytes, own->op->size};
    memcpy(call->values, arguments, sizeof arguments);
    memset(&call->values[START_WORDS], 0, LARGEST_IDENTITY);
    memcpy(&call->values[START_WORDS], own->op->identity, own->op->size);
    unsigned blocks = (unsigned)lesser(bytes / START_THREADS + 1, MOST_START_BLOCKS);
    call->node = (driver_kernel_node){.grid = {blocks, 1, 1}, .block = {START_THREADS, 1, 1}};
    return describe(task, &start_launch, START_WORDS + 1, call);
}

int gears_accumulator_send_start(const kernel_call *start, device_stream *stream) {
    int status = send_call(start, stream, "starting");
    stream->gpu->has_started_accumulator = status == GEARS_OK;
    return status;
}

static bool defer_start(const kernel_call *start, device_stream *stream) {
    kernel_call *call = stream->gpu->has_started_accumulator ? gears_deferred_add(stream) : NULL;
    if (!call) {
        return false;
    }
    call->node = start->node;
    memcpy(call->values, start->values, sizeof call->values);
    point_at_values(call, START_WORDS + 1);
    gears_stream_batch(stream);
    return true;
}

static int start(task_record *task, const temporary *own, device_stream *stream, bool may_defer) {
    kernel_call call;
    int status = gears_accumulator_describe_start(task, own, false, &call);
    if (status != GEARS_OK || (may_defer && defer_start(&call, stream))) {
        return status;
    }
    return gears_accumulator_send_start(&call, stream);
}

int gears_accumulators_start(task_record *task, device_stream *stream, bool may_defer) {
    int status = GEARS_OK;
    TEMPORARY_EACH (own, task) {
        if (status == GEARS_OK && own->target) {
            status = start(task, own, stream, may_defer);
        }
    }
    return status;
}
