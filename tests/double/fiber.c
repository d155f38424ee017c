#include "double/fiber.h"

#include "double/inside.h"

#include <sys/mman.h>

enum {
    STACK_BYTES = 256 << 10, /* a sanitizer's report needs most of it */
    GUARD_BYTES = 64 << 10
};

/* Returns the lowest address. */
static char *map_stack(void) {
    char *guard =
        mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(guard != MAP_FAILED &&
                mprotect(guard + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) == 0,
            "the test needs more memory than there is");
    return guard + GUARD_BYTES;
}

#if defined(__x86_64__)

/* swapcontext makes a system call for the signal mask, which would take most of a test's time. */
__asm__(".pushsection .text\n"
        ".globl fiber_switch\n"
        ".hidden fiber_switch\n"
        "fiber_switch:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov (%rsi), %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".popsection");

/* What fiber_switch pops, and above it the return address that a call of `body` would have left. */
typedef struct {
    void *registers[6];
    void (*body)(void);
    void *no_caller;
} first_frame;

void fiber_create(fiber *made, void (*body)(void)) {
    static size_t count;
    size_t stagger = count++ % 256 * 192; /* or the tops of all stacks would share a cache set */
    first_frame *frame = (first_frame *)(map_stack() + STACK_BYTES - stagger) - 1;
    frame->body = body;
    made->stack_pointer = frame;
}

#else

void fiber_create(fiber *made, void (*body)(void)) {
    getcontext(made);
    made->uc_stack = (stack_t){.ss_sp = map_stack(), .ss_size = STACK_BYTES};
    makecontext(made, body, 0);
}

void fiber_switch(fiber *from, const fiber *to) {
    swapcontext(from, to);
}

#endif
