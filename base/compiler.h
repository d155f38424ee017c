/* The few things that the library needs of gcc and clang beyond C11. */
#ifndef GEARS_BASE_COMPILER_H
#define GEARS_BASE_COMPILER_H

#include <stddef.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Keeps a longer path out of the fast path that calls it. */
#define SLOW_PATH __attribute__((noinline))

/* For a step of a fast path that is worth its code in each caller, where most of it folds away. */
#define ALWAYS_INLINE inline __attribute__((always_inline))

/* The struct of type `type` whose `member` is at `pointer`. */
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

enum {
    CACHE_LINE = 64,
    CACHE_PAIR = 128 /* on a miss, some processors fetch the other line of a pair too */
};

/* Without a flag that names a processor, the builtin gives x86 a prefetch for reading. */
static inline void prefetch_to_write(const void *address) {
#if defined(__x86_64__)
    __asm__("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

static inline void prefetch_lines(const void *start, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE) {
        __builtin_prefetch((const char *)start + offset);
    }
}

/* `alignment` is a power of two. */
static inline size_t round_up(size_t size, size_t alignment) {
    return (size + alignment - 1) & ~(alignment - 1);
}

static inline size_t lesser(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t greater(size_t a, size_t b) {
    return a > b ? a : b;
}

#endif
