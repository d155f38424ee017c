#include <stdint.h>

/* Each thread doubles 16 bytes with one load and one store. A slice may start and end anywhere, so
 * the first threads also take the up to three elements on each side of the aligned part.
 * The arithmetic is unsigned, which wraps. */
extern "C" __global__ void twice(uint32_t *values, size_t length) {
    size_t thread = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    size_t head = min((size_t)(-(uintptr_t)values % 16 / 4), length);
    size_t quad_count = (length - head) / 4;
    if (thread < quad_count) {
        uint4 *quads = (uint4 *)(values + head);
        uint4 quad = quads[thread];
        quads[thread] = make_uint4(2 * quad.x, 2 * quad.y, 2 * quad.z, 2 * quad.w);
    }
    if (thread < head) {
        values[thread] *= 2;
    }
    size_t tail = head + 4 * quad_count + thread;
    if (tail < length) {
        values[tail] *= 2;
    }
}
