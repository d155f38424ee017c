/* The native functions of native.py. */
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

void scale_matrix(double *values, int stride, size_t rows, float factor, long columns);
void list_arguments(double *seen, int8_t a, double b, uint16_t c, float d, int32_t e, int64_t f,
                    const char *g, uint64_t h, _Bool i, const int32_t *j, int16_t k, float l);
void meet(atomic_int *arrived);

void scale_matrix(double *values, int stride, size_t rows, float factor, long columns) {
    for (size_t row = 0; row < rows; row++) {
        for (long column = 0; column < columns; column++) {
            values[(long)row * stride + column] *= factor;
        }
    }
}

/* It has more integers than fit in registers, with reals among them. */
void list_arguments(double *seen, int8_t a, double b, uint16_t c, float d, int32_t e, int64_t f,
                    const char *g, uint64_t h, _Bool i, const int32_t *j, int16_t k, float l) {
    const double all[] = {a, b, c, d, e, (double)f, *g, (double)h, i, *j, k, l};
    for (size_t index = 0; index < sizeof all / sizeof *all; index++) {
        seen[index] = all[index];
    }
}

/* It returns once another thread is in it too. */
void meet(atomic_int *arrived) {
    atomic_fetch_add(arrived, 1);
    while (atomic_load(arrived) < 2) {
    }
}
