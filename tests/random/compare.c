#include "random/program.h"

#include <inttypes.h>

static uint64_t number_from_environment(const char *name, uint64_t usual) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : usual;
}

uint64_t first_random_seed(void) {
    return number_from_environment("GEARS_RANDOM_SEED", 0);
}

uint64_t random_program_count(uint64_t usual_count) {
    uint64_t count = number_from_environment("GEARS_RANDOM_PROGRAMS", usual_count);
    REQUIRE(count > 0);
    return count;
}

const char *first_difference(const outcome *expected, const outcome *actual, poison_map poison) {
    for (int thread = 0; thread < THREADS; thread++) {
        verdict wanted = expected->scopes[thread];
        if (actual->scopes[thread].status != wanted.status ||
            (wanted.status == GEARS_ERROR_FAILED &&
             actual->scopes[thread].culprit != wanted.culprit)) {
            return "the result of a wait";
        }
    }
    if (memcmp(expected->hashes, actual->hashes, sizeof actual->hashes) != 0) {
        return "what a task saw, or whether it ran";
    }
    if (memcmp(expected->callbacks, actual->callbacks, sizeof actual->callbacks) != 0) {
        return "the outcomes that callbacks were told";
    }
    for (int index = 0; index < ARRAYS * SIDE * SIDE; index++) {
        int array = index / (SIDE * SIDE);
        int row = index / SIDE % SIDE;
        int column = index % SIDE;
        if (expected->array_is_poisoned[array] != actual->array_is_poisoned[array]) {
            return "the poison of an array";
        }
        if (!poison[array][row][column] &&
            expected->values[array][row][column] != actual->values[array][row][column]) {
            return "a final value";
        }
    }
    return NULL;
}

static void compare_one(gears_runtime *runtime, machine_spec machine, uint64_t seed) {
    static program spec;
    outcome expected = {0};
    outcome actual = {0};
    poison_map poison = {{{false}}};
    program_generate(&spec, seed, machine);
    run_serially(&spec, &expected, poison);
    run_on_gears(&spec, runtime, machine.combine, &actual);
    const char *difference = first_difference(&expected, &actual, poison);
    if (difference) {
        ck_abort_msg("seed %" PRIu64 " differs from the serial run in %s", seed, difference);
    }
}

/* The programs go in turn to a plain runtime, one with much backpressure, and one whose waits run
 * tasks. */
enum {
    RUNTIMES = 3
};

/* A GPU defers no kernel until many have queued up on it, which small programs are slow to do. */
static void queue_up_launches(gears_runtime *on, machine_spec machine, size_t device) {
    gears_scope *outer = gears_runtime_scope(on);
    gears_code code = {.name = "queued", .frame_size = sizeof(task_frame), .cuda = machine.combine};
    gears_gear *word = NULL;
    REQUIRE_OK(gears_create(outer, GEARS_VECTOR(uint32_t, &(uint32_t){0}, 1), &word));
    REQUIRE_OK(gears_acquire(outer, gears_update(word), GEARS_FOREVER, NULL));
    for (int index = 0; index < 1200; index++) {
        REQUIRE_OK(
            gears_submit(outer, &(gears_task){.code = &code,
                                              .on = GEARS_CUDA,
                                              .device = device,
                                              GEARS_USES(gears_update(word), gears_read(word))}));
    }
    REQUIRE_OK(gears_release(outer, word));
    REQUIRE_OK(gears_destroy(outer, word));
    REQUIRE_OK(gears_wait(outer, GEARS_FOREVER));
}

void compare_random_programs(machine_spec machine, uint64_t usual_count) {
    uint64_t first = first_random_seed();
    uint64_t count = random_program_count(usual_count);
    gears_runtime *runtimes[RUNTIMES];
    for (size_t index = 0; index < RUNTIMES; index++) {
        gears_runtime_options options = {.workers = machine.workers,
                                         .max_pending = index == 1 ? 4 : 0,
                                         .device_budget = machine.budget,
                                         .flags = index == 2 ? GEARS_RUNTIME_WAITS_RUN_TASKS : 0};
        REQUIRE_OK(gears_runtime_create(&options, &runtimes[index]));
        for (size_t device = 0; machine.combine && index != 1 && device < machine.devices;
             device++) {
            queue_up_launches(runtimes[index], machine, device);
        }
    }
    for (uint64_t seed = first; seed < first + count; seed++) {
        compare_one(runtimes[seed % RUNTIMES], machine, seed);
    }
    for (size_t index = 0; index < RUNTIMES; index++) {
        REQUIRE_OK(gears_runtime_destroy(runtimes[index]));
    }
}
