/* It compiles only while the headers have all that released.def records, and as it records it. */
#include <gears/cuda.h>
#include <gears/gears.h>
#include <gears/inspect.h>
#include <gears/resumable.h>
#include <gears/segments.h>

#ifdef WITH_MPI
#include <gears/mpi.h>
#endif

#define SAME(name, actual, ...)                                                                    \
    _Static_assert(__builtin_types_compatible_p(actual *, __typeof__(__VA_ARGS__) *),              \
                   name " has changed");

/* Places and sizes are recorded for 64-bit machines. */
#define PLACED(name, actual, bytes)                                                                \
    _Static_assert(sizeof(void *) != 8 || (actual) == (bytes), name " has moved, or changed "      \
                                                                    "size");

#define CONSTANT(name, value) _Static_assert((name) == (value), #name " has changed");
#define FUNCTION(name, ...) SAME(#name, __typeof__(name), __VA_ARGS__)
#define OBJECT(name, ...) SAME(#name, __typeof__(name), __VA_ARGS__)
#define TYPE(name, ...) SAME(#name, name, __VA_ARGS__)
#define SIZE(type, bytes) PLACED(#type, sizeof(type), bytes)
#define MEMBER(type, member, offset, ...)                                                          \
    SAME(#type "." #member, __typeof__(((type *)0)->member), __VA_ARGS__)                          \
    PLACED(#type "." #member, offsetof(type, member), offset)

#include "released.def"

/* ---- The macros, each used as it was released. */

_Static_assert(sizeof GEARS_VERSION > 1, "GEARS_VERSION is text");

static const gears_cuda_parameter parameter = GEARS_CUDA_MEMBER(gears_range, end);
static const gears_cuda_task kernel = {.parameters = &parameter, .parameter_count = 1};

GEARS_DECLARE(first, int);
GEARS_DECLARE_WITH_CUDA(second, int, &kernel);

GEARS_CODE(reduces, gears_gear *, total) {
    gears_task task = {.code = &first,
                       GEARS_USES(gears_reduce(*total, GEARS_SUM(double)),
                                  gears_reduce(*total, GEARS_MIN(int32_t)),
                                  gears_reduce(*total, GEARS_MAX(uint64_t)))};
    return gears_submit(gears_scope_of(ctx), &task);
}

GEARS_CODE(third, gears_no_frame, frame) {
    const gears_data *data[] = {GEARS_MATRIX(int, NULL, 2, 3), GEARS_VECTOR(int, NULL, 2),
                                GEARS_VALUE(int, NULL)};
    gears_task task = {
        .code = &first, .arguments = data, GEARS_USES(gears_needs(1), gears_keeps(2))};
    gears_submit(gears_scope_of(ctx), &task);
    return gears_join(ctx, &reduces);
}

GEARS_CODE_WITH_CUDA(fourth, int, frame, &kernel) {
    return gears_goto(ctx, &third);
}

GEARS_DEFINE(first, int, frame) {
    return gears_goto(ctx, &second);
}

GEARS_DEFINE(second, int, frame) {
    return gears_goto(ctx, &fourth);
}

GEARS_CODE(resumes, gears_resume_point, point) {
    GEARS_RESUMABLE(*point) {
        GEARS_WAIT(gears_join);
        GEARS_WAIT(gears_call, &resumes, NULL);
    }
}
