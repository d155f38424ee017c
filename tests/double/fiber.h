/* Fibers: stacks that one thread takes turns on. They last as long as the process. */
#ifndef TESTS_DOUBLE_FIBER_H
#define TESTS_DOUBLE_FIBER_H

#if defined(__x86_64__)
typedef struct {
    void *stack_pointer;
} fiber;
#else
#include <ucontext.h>
typedef ucontext_t fiber;
#endif

/* The first switch to it calls `body`, which never returns. */
void fiber_create(fiber *made, void (*body)(void));

/* Stores the caller in `from`, which need not have been created. */
void fiber_switch(fiber *from, const fiber *to);

#endif
