/* What a kernel that is compiled for the host needs of the double. It is C, and C++ for shim.h. */
#ifndef TESTS_DOUBLE_THREADS_H
#define TESTS_DOUBLE_THREADS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    MAX_ARGUMENTS = 16,
    MAX_ARGUMENT_WORDS = 64, /* each argument starts a word of 8 bytes */
    WARP_SIZE = 32
};

typedef struct {
    const char *name;
    void (*run_thread)(const uint64_t *words);
    uint16_t sizes[MAX_ARGUMENTS + 1]; /* of the parameters; they end in a 0 */
    bool is_pointer[MAX_ARGUMENTS];
} kernel_source;

/* Call it while the library is loaded. `source` stays where it is. */
void register_source(const kernel_source *source);

/* ---- For the thread that is running. */

typedef struct {
    unsigned x;
    unsigned y;
    unsigned z;
} uint3;

extern uint3 threadIdx;
extern uint3 blockIdx;
extern uint3 blockDim;
extern uint3 gridDim;

/* Waits for the threads of the block that have not ended. They must all come to the same line. */
void meet_block(int line);

/* Ends the launch, and faults its context. */
__attribute__((noreturn)) void trap_kernel(void);

typedef struct {
    uint64_t value;  /* of the lane that was asked for; garbage if that took no part */
    unsigned ballot; /* the lanes whose value was not 0 */
} warp_answer;

/* Waits for the lanes of `mask` that have not ended. */
warp_answer meet_warp(unsigned mask, uint64_t value, unsigned from_lane);

#ifdef __cplusplus
}
#endif

#endif
