/* Accumulators on a GPU. A kernel of the library's own starts each one, just before the user's
 * launch, so that nothing comes from the host.
 *
 * An accumulator's buffer has a *workspace* before it, in which gears::contribute (reduce.cuh)
 * gathers the results of a grid's blocks. Users' kernels have its layout compiled in. From the
 * accumulator downwards:
 *   - a header of HEADER_BYTES: 16 counters, the most blocks, and the bytes for each, all of 32
 *     bits; and then the accumulator's address, by which a kernel knows that it is a header;
 *   - for each block, room for a copy of the accumulator. */
#include "base/error.h"
#include "cuda/launch/launch.h"
#include "task/reduce/combine.h"

enum {
    HEADER_BYTES = 128,
    LARGEST_WITH_BLOCKS = 64,  /* bytes of an accumulator: one counter for each 4 */
    BLOCKS_OF_FUNCTION = 4096, /* whose grids we cannot see */
    BUFFER_ALIGNMENT = 256,
    LARGEST_IDENTITY = 256,
    START_THREADS = 256,
    START_WORDS = 4, /* the arguments of that kernel before the identity */
    MOST_START_BLOCKS = 4096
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
    return round_up(gear_bytes(&accumulator->gear), alignof(max_align_t));
}

static size_t most_blocks(const launch_frame *frame, const gear_root *accumulator) {
    const uint32_t *grid = frame->launch.grid;
    if (gear_bytes(&accumulator->gear) > LARGEST_WITH_BLOCKS) {
        return 0;
    }
    double blocks = (double)grid[0] * grid[1] * grid[2];
    return frame->launch.function ? BLOCKS_OF_FUNCTION : blocks <= INT32_MAX ? (size_t)blocks : 0;
}

size_t gears_accumulator_workspace(const launch_frame *frame, const gear_root *accumulator) {
    return round_up(HEADER_BYTES + most_blocks(frame, accumulator) * bytes_per_block(accumulator),
                    BUFFER_ALIGNMENT);
}

static int start(launch_frame *frame, const device_kernel *kernel, const temporary *own,
                 kernel_taker *take, void *user) {
    const device_buffer *buffer = operand_of(frame, &own->root->gear, NULL)->buffer;
    GEARS_ASSERT(buffer->workspace >= gears_accumulator_workspace(frame, own->root));
    CUdeviceptr address = buffer->address;
    uint64_t sizes = most_blocks(frame, own->root) | (uint64_t)bytes_per_block(own->root) << 32;
    uint64_t bytes = own->root->is_blank ? gear_bytes(&own->root->gear) : 0;
    uint64_t period = own->op->size;
    char identity[LARGEST_IDENTITY] = {0};
    memcpy(identity, own->op->identity, own->op->size);
    void *arguments[] = {&address, &sizes, &bytes, &period, identity};
    unsigned blocks = (unsigned)lesser(bytes / START_THREADS + 1, MOST_START_BLOCKS);
    return take(
        &(driver_kernel_node){
            kernel->function, {blocks, 1, 1}, {START_THREADS, 1, 1}, .arguments = arguments},
        user);
}

int gears_accumulators_describe(task_record *task, kernel_taker *take, void *user) {
    launch_frame *frame = launch_of(task);
    device_kernel *kernel = NULL;
    int status = GEARS_OK;
    TEMPORARY_EACH (own, task) {
        if (status == GEARS_OK && own->target && !kernel) {
            status =
                gears_kernel_find(task, frame->gpu, &start_launch, &(user_module *){NULL}, &kernel);
        }
        if (status == GEARS_OK && own->target) {
            status = start(frame, kernel, own, take, user);
        }
    }
    return status;
}

static int launch_start(const driver_kernel_node *node, void *user) {
    device_stream *stream = user;
    int status = DEVICE_CALL(stream->gpu,
                             launch(node->function, node->grid[0], 1, 1, node->block[0], 1, 1, 0,
                                    gears_stream_end(stream), node->arguments, NULL),
                             "starting an accumulator");
    stream->gpu->has_started_accumulator = status == GEARS_OK;
    return status;
}

static int defer_start(const driver_kernel_node *node, void *user) {
    device_stream *stream = user;
    kernel_call *call = stream->gpu->has_started_accumulator ? gears_deferred_add(stream) : NULL;
    if (!call) {
        return launch_start(node, user);
    }
    _Static_assert(sizeof call->values >= START_WORDS * sizeof(uint64_t) + LARGEST_IDENTITY,
                   "a call has room for the arguments");
    call->node = *node;
    call->node.arguments = call->addresses;
    for (size_t index = 0; index <= START_WORDS; index++) {
        call->addresses[index] = memcpy(&call->values[index], node->arguments[index],
                                        index < START_WORDS ? sizeof(uint64_t) : LARGEST_IDENTITY);
    }
    gears_stream_batch(stream);
    return GEARS_OK;
}

int gears_accumulators_start(task_record *task, device_stream *stream, bool may_defer) {
    return gears_accumulators_describe(task, may_defer ? defer_start : launch_start, stream);
}
