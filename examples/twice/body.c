#include "twice/body.h"

void twice_plain(uint32_t *values, size_t length) {
    for (size_t index = 0; index < length; index++) {
        values[index] *= 2;
    }
}

/* One cache line. The compiler cuts it into whatever registers the function's target has. */
typedef uint32_t line __attribute__((vector_size(64), may_alias));

enum {
    LINE_LENGTH = sizeof(line) / sizeof(uint32_t)
};

__attribute__((always_inline)) static inline void twice_by_lines(uint32_t *values, size_t length) {
    size_t head = -(uintptr_t)values % sizeof(line) / sizeof *values;
    size_t index = head < length ? head : length;
    twice_plain(values, index);
    for (; index + LINE_LENGTH <= length; index += LINE_LENGTH) {
        *(line *)(values + index) <<= 1;
    }
    twice_plain(values + index, length - index);
}

#if defined(__x86_64__)
__attribute__((target("avx512f"))) static void twice_avx512(uint32_t *values, size_t length) {
    twice_by_lines(values, length);
}

__attribute__((target("avx2"))) static void twice_avx2(uint32_t *values, size_t length) {
    twice_by_lines(values, length);
}
#endif

void twice_vectorised(uint32_t *values, size_t length) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f")) {
        twice_avx512(values, length);
        return;
    }
    if (__builtin_cpu_supports("avx2")) {
        twice_avx2(values, length);
        return;
    }
#endif
    twice_by_lines(values, length);
}
