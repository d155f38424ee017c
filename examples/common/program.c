/* Running a program, and printing its result. */
#include "common/program.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GROWTH_STEP (64 << 20) /* bytes */

void program_check(int status) {
    if (status != GEARS_OK) {
        program_fail(EXIT_RUN_FAILED, "%s", gears_last_error());
    }
}

void require_memory(bool has_succeeded) {
    if (!has_succeeded) {
        program_fail(EXIT_RUN_FAILED, "there is not enough memory");
    }
}

char *program_copy_text(const char *text) {
    return memcpy(program_resize(NULL, strlen(text) + 1, 1), text, strlen(text) + 1);
}

void *program_allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    require_memory(memory);
    return memory;
}

void *program_resize(void *memory, size_t count, size_t size) {
    memory = reallocarray(memory, count ? count : 1, size);
    require_memory(memory);
    return memory;
}

/* A thread looks at the memory that is left whenever its arrays have grown by another step. */
void *program_grow(void *memory, size_t *capacity, size_t index, size_t size) {
    if (index < *capacity) {
        return memory;
    }
    size_t larger = index + index / 2 + 8;
    static _Thread_local size_t unchecked;
    unchecked += (larger - *capacity) * size;
    if (unchecked > GROWTH_STEP) {
        program_need_memory((double)unchecked);
        unchecked = 0;
    }
    *capacity = larger;
    return program_resize(memory, larger, size);
}

void *arena_keep(arena *owner, void *memory) {
    return LIST_ADD(*owner, memory);
}

void *arena_allocate(arena *owner, size_t count, size_t size) {
    return arena_keep(owner, program_allocate(count, size));
}

void *arena_reserve(arena *owner, size_t count, size_t size) {
    return arena_keep(owner, program_resize(NULL, count, size));
}

void arena_free(arena *owner) {
    EACH_ITEM (void *, block, *owner) {
        free(*block);
    }
    free(owner->items);
}

void program_append(json_t *array, json_t *value) {
    require_memory(json_array_append_new(array, value) == 0);
}

json_t *program_extend(json_t *object, json_t *more) {
    require_memory(json_object_update_new(object, more) == 0);
    return object;
}

void *program_acquire(gears_scope *scope, gears_access access) {
    program_check(gears_acquire(scope, access, GEARS_FOREVER, NULL));
    return gears_data_of(access.gear)->array.pointer;
}

gears_gear *program_create(gears_scope *scope, const char *name, gears_data *data) {
    gears_gear *gear = NULL;
    program_check(gears_create(scope, gears_named(name, data), &gear));
    return gear;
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

void program_loop(gears_scope *scope, gears_code *code, const void *frame) {
    program_run(scope, &(gears_task){.code = code, .arguments = frame, .flags = GEARS_LOOP});
}

static double available_memory(void) {
    double bytes = (double)gears_machine_memory();
    char text[4096] = "";
    FILE *file = fopen("/proc/meminfo", "re");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    const char *line = strstr(text, "MemAvailable:");
    double unused = line ? 1024 * strtod(strchr(line, ':') + 1, NULL) : bytes;
    return unused < bytes ? unused : bytes;
}

void program_need_memory(double bytes) {
    const double gibibyte = 1 << 30;
    double available = available_memory();
    if (bytes > 0.95 * available) {
        program_fail(EXIT_BAD_INPUT, "the job needs %.1f GiB of memory, and %.1f GiB is available",
                     bytes / gibibyte, available / gibibyte);
    }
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
    require_memory(result);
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
