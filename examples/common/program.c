/* Running a program, and printing its result. */
#include "common/program.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void program_check(int status) {
    if (status != GEARS_OK) {
        program_fail(EXIT_RUN_FAILED, "%s", gears_last_error());
    }
}

static void *require_memory(void *memory) {
    if (!memory) {
        program_fail(EXIT_RUN_FAILED, "there is not enough memory");
    }
    return memory;
}

char *program_copy_text(const char *text) {
    return require_memory(strdup(text));
}

void *program_allocate(size_t count, size_t size) {
    return require_memory(calloc(count ? count : 1, size));
}

void *program_resize(void *memory, size_t count, size_t size) {
    return require_memory(reallocarray(memory, count ? count : 1, size));
}

void *program_grow(void *memory, size_t *capacity, size_t index, size_t size) {
    if (index < *capacity) {
        return memory;
    }
    size_t larger = index + index / 2 + 8;
    char *bytes = program_resize(memory, larger, size);
    memset(bytes + *capacity * size, 0, (larger - *capacity) * size);
    *capacity = larger;
    return bytes;
}

void program_append(json_t *array, json_t *value) {
    if (json_array_append_new(array, value) != 0) {
        program_fail(EXIT_RUN_FAILED, "there is not enough memory");
    }
}

void *program_acquire(gears_scope *scope, gears_access access) {
    program_check(gears_acquire(scope, access, GEARS_FOREVER, NULL));
    return gears_data_of(access.gear)->array.pointer;
}

gears_gear *program_borrow(gears_scope *scope, const char *name, gears_data *data) {
    gears_gear *gear = NULL;
    program_check(gears_borrow(scope, gears_named(name, data), NULL, NULL, &gear));
    return gear;
}

gears_runtime *program_runtime(const program_settings *settings) {
    gears_runtime *runtime = NULL;
    gears_runtime_options options = {.workers = settings->workers,
                                     .device_budget = settings->budget_mib << 20};
    program_check(gears_runtime_create(&options, &runtime));
    return runtime;
}

void program_run(gears_scope *scope, const gears_task *task) {
    program_check(gears_submit(scope, task));
    program_check(gears_wait(scope, GEARS_FOREVER));
}

static double available_memory(void) {
    static const char label[] = "MemAvailable:";
    double bytes = (double)gears_machine_memory();
    FILE *file = fopen("/proc/meminfo", "re");
    if (!file) {
        return bytes;
    }
    char line[128];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, label, strlen(label)) == 0) {
            double unused = 1024 * strtod(line + strlen(label), NULL);
            bytes = unused < bytes ? unused : bytes;
        }
    }
    fclose(file);
    return bytes;
}

void program_need_memory(double bytes) {
    const double gibibyte = 1 << 30;
    double available = available_memory();
    if (bytes > 0.95 * available) {
        program_fail(EXIT_BAD_INPUT, "the job needs %.1f GiB of memory, and %.1f GiB is available",
                     bytes / gibibyte, available / gibibyte);
    }
}

void program_need_json_memory(uint64_t lists, uint64_t numbers) {
    program_need_memory(144 * (double)lists + 48 * (double)numbers); /* what Jansson takes */
}

void program_print_json(json_t *result, int digits) {
    json_dumpf(result, stdout, (size_t)JSON_REAL_PRECISION(digits));
    putchar('\n');
    json_decref(result);
}

static void print_lines(json_t *result) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(result, key, value) {
        printf("%-18s ", key);
        if (json_is_string(value)) {
            fputs(json_string_value(value), stdout);
        } else if (json_is_real(value)) {
            double number = json_real_value(value);
            printf(number >= 0.1 && number < 1e9 ? "%.3f" : "%.3g", number);
        } else {
            json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(4));
        }
        putchar('\n');
    }
}

void program_flush(void) {
    if (fflush(stdout) != 0 || ferror(stdout)) {
        program_fail(EXIT_RUN_FAILED, "cannot write the result: %s", strerror(errno));
    }
}

int program_finish(const program_settings *settings, json_t *result) {
    if (!result) {
        program_fail(EXIT_RUN_FAILED, "no memory for the result");
    }
    bool is_wrong = json_is_false(json_object_get(result, "verified"));
    if (settings->json) {
        program_print_json(result, 6);
    } else {
        print_lines(result);
        json_decref(result);
    }
    program_flush();
    if (is_wrong) {
        program_fail(EXIT_RUN_FAILED, "the result differs from the plain version's");
    }
    return EXIT_SUCCESS;
}
