/* For the tests that use the kernels of contributions.cu: values of each built-in type, and their
 * sum, minimum and maximum. */
#ifndef TESTS_CUDA_STATISTICS_H
#define TESTS_CUDA_STATISTICS_H

#include "gpu.h"

extern const char contributions_ptx[];

static inline gears_gear *make_array(void *values, size_t element_size, size_t length) {
    gears_data *data = GEARS_VECTOR(char, values, length);
    data->array.element_size = element_size;
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_create(scope, data, &gear));
    return gear;
}

static inline void read_bytes(gears_gear *gear, void *bytes, size_t size) {
    REQUIRE_OK(gears_acquire(scope, gears_read(gear), GEARS_FOREVER, NULL));
    memcpy(bytes, gears_data_of(gear)->array.pointer, size);
    REQUIRE_OK(gears_release(scope, gear));
}

enum {
    OPERATORS = 3
};

typedef struct {
    const char *kernel;
    char kind;
    size_t size;
} value_type;

static const value_type types[] = {{"contribute_int32_t", 'i', 4}, {"contribute_uint32_t", 'u', 4},
                                   {"contribute_int64_t", 'i', 8}, {"contribute_uint64_t", 'u', 8},
                                   {"contribute_float", 'f', 4},   {"contribute_double", 'f', 8}};

typedef union {
    int32_t narrow;
    int64_t wide;
    float single;
    double real;
} any_value;

/* Integers get high bits, so that their sums wrap and a wrong sign shows. */
static inline any_value value_of(const value_type *type, double number) {
    any_value value = {.wide = 0};
    if (type->kind == 'f' && type->size == 4) {
        value.single = (float)number;
    } else if (type->kind == 'f') {
        value.real = number;
    } else if (type->size == 4) {
        value.narrow = (int32_t)number * (1 << 22);
    } else {
        value.wide = (int64_t)number * (1L << 54);
    }
    return value;
}

/* A sum, a minimum and a maximum, and what the operators' functions on the host make of them. */
typedef struct {
    const value_type *type;
    const gears_operator *operators[OPERATORS];
    gears_gear *gears[OPERATORS];
    any_value expected[OPERATORS];
    gears_cuda_task launch;
    gears_code code;
} statistics;

static inline void start_statistics(statistics *all, const value_type *type, double first) {
    const char *names[] = {"sum", "min", "max"};
    *all = (statistics){
        .type = type,
        .launch = {.kernel = type->kernel, .image = contributions_ptx, .grid = {3}, .block = {32}},
        .code = {.name = type->kernel, .cuda = &all->launch}};
    for (size_t op = 0; op < OPERATORS; op++) {
        all->operators[op] = gears_builtin_operator(names[op], type->kind, type->size);
        all->expected[op] = value_of(type, first);
        all->gears[op] = make_array(&all->expected[op], type->size, 1);
    }
}

static inline any_value result_of(const statistics *all, size_t op) {
    any_value value = {.wide = 0};
    read_bytes(all->gears[op], &value, all->type->size);
    return value;
}

static inline void require_statistics(const statistics *all) {
    for (size_t op = 0; op < OPERATORS; op++) {
        ck_assert_int_eq(result_of(all, op).wide, all->expected[op].wide);
    }
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
}

#endif
