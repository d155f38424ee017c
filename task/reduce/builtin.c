/* The built-in operators: the sum, minimum and maximum of six types, each for the host and for a
 * GPU. Both give what the operations of reduce.cuh do. */
#include <gears/cuda.h>

#include "task/reduce/combine.h"

#include <math.h>

/* ---- For a GPU. The library is built with no nvcc, so this is PTX. In CUDA C it is:
 *
 *     width = columns * per_element;
 *     for (index = the thread's; index < rows * width; index += the threads)
 *         a = into[index / width * stride * per_element + index % width], b = from[index];
 *
 * and `a` is set by the instructions `step`. Each operator is a module of its own, so that the
 * driver compiles only those that are used. */
#define KERNEL(name, type, bytes, step)                                                            \
    ".version 6.3\n.target sm_50\n.address_size 64\n"                                              \
    "// " name " of " type "\n"                                                                    \
    ".visible .entry gears_combine(.param .u64 into, .param .u64 stride, .param .u64 from,\n"      \
    "    .param .u64 rows, .param .u64 columns, .param .u64 per_element) {\n"                      \
    "  .reg .pred %p; .reg .u32 %x, %y; .reg ." type " %a, %b;\n"                                  \
    "  .reg .u64 %into, %from, %stride, %width, %end, %index, %step, %at, %n;\n"                   \
    "  ld.param.u64 %into, [into]; ld.param.u64 %from, [from];\n"                                  \
    "  ld.param.u64 %n, [per_element];\n"                                                          \
    "  ld.param.u64 %stride, [stride]; mul.lo.u64 %stride, %stride, %n;\n"                         \
    "  ld.param.u64 %width, [columns]; mul.lo.u64 %width, %width, %n;\n"                           \
    "  ld.param.u64 %end, [rows]; mul.lo.u64 %end, %end, %width;\n"                                \
    "  mov.u32 %x, %ntid.x; mov.u32 %y, %nctaid.x; mul.wide.u32 %step, %x, %y;\n"                  \
    "  mov.u32 %y, %ctaid.x; mul.wide.u32 %index, %x, %y;\n"                                       \
    "  mov.u32 %x, %tid.x; cvt.u64.u32 %n, %x; add.u64 %index, %index, %n;\n"                      \
    "next:\n"                                                                                      \
    "  setp.ge.u64 %p, %index, %end; @%p ret;\n"                                                   \
    "  mad.lo.u64 %at, %index, " bytes ", %from; ld." type " %b, [%at];\n"                         \
    "  div.u64 %at, %index, %width; rem.u64 %n, %index, %width;\n"                                 \
    "  mad.lo.u64 %at, %at, %stride, %n; mad.lo.u64 %at, %at, " bytes ", %into;\n"                 \
    "  ld." type " %a, [%at];\n  " step "\n  st." type " [%at], %a;\n"                             \
    "  add.u64 %index, %index, %step; bra next;\n"                                                 \
    "}\n"

#define ADD(type) "add." type " %a, %a, %b;"
#define KEEP_IF(order, type, or_else)                                                              \
    "setp." order "." type " %p, %a, %b; " or_else " selp." type " %a, %a, %b, %p;"
#define OR_NAN(type) "setp.nan.or." type " %p, %a, %a, %p;"

static const gears_cuda_parameter parameters[] = {
    {GEARS_CUDA_POINTER, 0, 0}, {GEARS_CUDA_STRIDE, 0, 0},
    {GEARS_CUDA_POINTER, 1, 0}, {GEARS_CUDA_ROWS, 0, 0},
    {GEARS_CUDA_COLUMNS, 0, 0}, GEARS_CUDA_MEMBER(combine_frame, values_per_element)};

/* ---- The operators. `expression` combines `a` with the later `b`. */

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them. */
#define OPERATOR(operation, ptx_type, type, bytes, neutral, expression, step)                      \
    static void combine_##operation##_##ptx_type(void *into, const void *from, size_t count,       \
                                                 void *user) {                                     \
        (void)user;                                                                                \
        for (size_t index = 0; index < count; index++) {                                           \
            type a = ((type *)into)[index];                                                        \
            type b = ((const type *)from)[index];                                                  \
            ((type *)into)[index] = expression;                                                    \
        }                                                                                          \
    }                                                                                              \
    static const gears_operator operation##_##ptx_type = {                                         \
        .name = #operation,                                                                        \
        .size = bytes,                                                                             \
        .identity = &(const type){neutral},                                                        \
        .combine = combine_##operation##_##ptx_type,                                               \
        .cuda = &(const gears_cuda_task){.kernel = "gears_combine",                                \
                                         .image = KERNEL(#operation, #ptx_type, #bytes, step),     \
                                         .parameters = parameters,                                 \
                                         .parameter_count = 6}}
/* NOLINTEND(bugprone-macro-parentheses) */

#define INTEGER_EXTREMES(ptx_type, type, bytes, least, greatest)                                   \
    OPERATOR(min, ptx_type, type, bytes, greatest, (a < b ? a : b), KEEP_IF("lt", #ptx_type, "")); \
    OPERATOR(max, ptx_type, type, bytes, least, (a > b ? a : b), KEEP_IF("gt", #ptx_type, ""))

#define FLOATING(ptx_type, type, bytes)                                                            \
    OPERATOR(sum, ptx_type, type, bytes, 0, (a + b), ADD(#ptx_type));                              \
    OPERATOR(min, ptx_type, type, bytes, INFINITY, (a < b || isnan(a) ? a : b),                    \
             KEEP_IF("lt", #ptx_type, OR_NAN(#ptx_type)));                                         \
    OPERATOR(max, ptx_type, type, bytes, -INFINITY, (a > b || isnan(a) ? a : b),                   \
             KEEP_IF("gt", #ptx_type, OR_NAN(#ptx_type)))

/* These serve for signed sums too, which then wrap. */
OPERATOR(sum, u32, uint32_t, 4, 0, (a + b), ADD("u32"));
OPERATOR(sum, u64, uint64_t, 8, 0, (a + b), ADD("u64"));
INTEGER_EXTREMES(s32, int32_t, 4, INT32_MIN, INT32_MAX);
INTEGER_EXTREMES(s64, int64_t, 8, INT64_MIN, INT64_MAX);
INTEGER_EXTREMES(u32, uint32_t, 4, 0, UINT32_MAX);
INTEGER_EXTREMES(u64, uint64_t, 8, 0, UINT64_MAX);
FLOATING(f32, float, 4);
FLOATING(f64, double, 8);

const gears_operator *gears_builtin_operator(const char *name, char kind, size_t size) {
    static const char kinds[] = {'i', 'u', 'f'};
    static const gears_operator *const operators[3][2][3] = {
        {{&sum_u32, &min_s32, &max_s32}, {&sum_u64, &min_s64, &max_s64}},
        {{&sum_u32, &min_u32, &max_u32}, {&sum_u64, &min_u64, &max_u64}},
        {{&sum_f32, &min_f32, &max_f32}, {&sum_f64, &min_f64, &max_f64}}};
    const char *found = memchr(kinds, kind, sizeof kinds);
    for (size_t index = 0; name && found && (size == 4 || size == 8) && index < 3; index++) {
        const gears_operator *op = operators[found - kinds][size == 8][index];
        if (strcmp(op->name, name) == 0) {
            return op;
        }
    }
    return NULL;
}
