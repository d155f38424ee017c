/* The built-in operators: the sum, minimum and maximum of six types, each for the host and for a
 * GPU. Both give what the operations of reduce.cuh do. */
#include <gears/cuda.h>

#include "task/reduce/combine.h"
#include "task/reduce/kernels.h"

#include <math.h>

/* ---- The steps of the kernels. */

#define ADD(type) "add." type " %a, %a, %b;"
#define KEEP_IF(order, type, or_else)                                                              \
    "setp." order "." type " %p, %a, %b; " or_else " selp." type " %a, %a, %b, %p;"
#define OR_NAN(type) "setp.nan.or." type " %p, %a, %a, %p;"

static const gears_cuda_parameter parameters[] = {
    {GEARS_CUDA_POINTER, 0, 0}, {GEARS_CUDA_STRIDE, 0, 0},
    {GEARS_CUDA_POINTER, 1, 0}, {GEARS_CUDA_ROWS, 0, 0},
    {GEARS_CUDA_COLUMNS, 0, 0}, GEARS_CUDA_MEMBER(combine_frame, values_per_element)};

/* ---- The operators. `expression` combines `a` with the later `b`. */

typedef struct {
    gears_operator op;
    const char *finishing_image;
} builtin_operator;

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
    static const builtin_operator operation##_##ptx_type = {                                       \
        {.name = #operation,                                                                       \
         .size = bytes,                                                                            \
         .identity = &(const type){neutral},                                                       \
         .combine = combine_##operation##_##ptx_type,                                              \
         .cuda = &(const gears_cuda_task){.kernel = "gears_combine",                               \
                                          .image = MODULE(COMBINE_KERNEL, #operation, #ptx_type,   \
                                                          bytes, step),                            \
                                          .parameters = parameters,                                \
                                          .parameter_count = 6}},                                  \
        MODULE(FINISH_KERNEL, #operation, #ptx_type, bytes, step)}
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

enum {
    OPERATIONS = 3,
    OPERATORS = 18
};

/* By kind, size and operation. An operator's number is its first place here, from 1, and users'
 * kernels have those numbers compiled in: see reduce.cuh. */
static const builtin_operator *const operators[OPERATORS] = {
    &sum_u32, &min_s32, &max_s32, &sum_u64, &min_s64, &max_s64, &sum_u32, &min_u32, &max_u32,
    &sum_u64, &min_u64, &max_u64, &sum_f32, &min_f32, &max_f32, &sum_f64, &min_f64, &max_f64};

const gears_operator *gears_builtin_operator(const char *name, char kind, size_t size) {
    static const char kinds[] = {'i', 'u', 'f'};
    const char *found = memchr(kinds, kind, sizeof kinds);
    if (!name || !found || (size != 4 && size != 8)) {
        return NULL;
    }
    size_t first = (2 * (size_t)(found - kinds) + (size == 8)) * OPERATIONS;
    for (size_t index = first; index < first + OPERATIONS; index++) {
        if (strcmp(operators[index]->op.name, name) == 0) {
            return &operators[index]->op;
        }
    }
    return NULL;
}

operator_finisher gears_operator_finisher(const gears_operator *op) {
    for (unsigned index = 0; index < OPERATORS; index++) {
        if (op == &operators[index]->op) {
            return (operator_finisher){index + 1, "gears_finish",
                                       operators[index]->finishing_image};
        }
    }
    return (operator_finisher){0};
}
