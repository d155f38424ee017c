#include "common/spread.h"

#include <stdlib.h>

gears_scope *spread_start(const program_settings *settings) {
    return gears_runtime_scope(program_runtime(settings));
}

int spread_finish(const program_settings *settings, gears_scope *scope, json_t *result) {
    program_check(gears_runtime_destroy(gears_runtime_of(scope)));
    return program_finish(settings, result);
}

size_t spread_ranks(void) {
    return 1;
}

size_t spread_agree(size_t value) {
    return value;
}

uint64_t spread_bytes_sent(gears_scope *scope) {
    program_check(gears_wait(scope, GEARS_FOREVER));
    return 0;
}

gears_gear *spread_borrow(gears_scope *scope, const char *name, gears_data *data) {
    return program_borrow(scope, name, data);
}

gears_gear *spread_value(gears_scope *scope, const char *name, gears_data *data) {
    gears_gear *gear = NULL;
    program_check(gears_create(scope, gears_named(name, data), &gear));
    return gear;
}

void spread_cut(gears_scope *scope, gears_gear *whole, size_t down, const size_t *rows,
                size_t across, const size_t *columns, gears_gear **parts) {
    program_check(gears_unsplit(scope, whole));
    program_check(gears_cut(scope, whole, down, rows, across, columns, parts));
}

spread_array spread_create(gears_scope *scope, const gears_data *data, size_t down, size_t across,
                           spread_pattern pattern) {
    (void)pattern;
    spread_array array = {NULL, program_allocate(down * across, sizeof(gears_gear *)), down,
                          across};
    program_check(gears_create(scope, data, &array.whole));
    program_check(gears_tile(scope, array.whole, down, across, array.parts));
    return array;
}

void spread_destroy(gears_scope *scope, spread_array *array) {
    program_check(gears_destroy(scope, array->whole));
    free(array->parts);
}

void spread_forget(gears_scope *scope, gears_gear *part) {
    (void)scope;
    (void)part;
}
