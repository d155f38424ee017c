/* Random programs over the ranks. */
#include "ranks.h"

#include <inttypes.h>
#include <stdio.h>

static uint64_t owner_seed;

static int any_rank(void) {
    return (int)test_random(&owner_seed, (uint64_t)counts().ranks);
}

static gears_gear *create_anywhere(const gears_data *data) {
    gears_gear *made = NULL;
    REQUIRE_OK(gears_mpi_create(scope, data, any_rank(), &made));
    return made;
}

static void cut_anywhere(gears_gear *whole, const split_spec *bands, gears_gear **parts) {
    int owners[MAX_BANDS * MAX_BANDS];
    for (int index = 0; index < MAX_BANDS * MAX_BANDS; index++) {
        owners[index] = any_rank();
    }
    REQUIRE_OK(gears_mpi_cut(scope, whole, (size_t)bands->down, bands->is_even ? NULL : bands->rows,
                             (size_t)bands->across, bands->is_even ? NULL : bands->columns, owners,
                             parts));
}

static void look_and_destroy(gears_gear *array, uint32_t seen[SIDE][SIDE], bool *is_poisoned) {
    int status = gears_acquire(scope, gears_read(array), GEARS_FOREVER, NULL);
    *is_poisoned = status == GEARS_ERROR_SKIPPED;
    if (!*is_poisoned) {
        REQUIRE_OK(status);
        memcpy(seen, gears_data_of(array)->array.pointer, sizeof(uint32_t[SIDE][SIDE]));
        REQUIRE_OK(gears_release(scope, array));
        REQUIRE_OK(gears_mpi_forget(scope, array));
    }
    REQUIRE_OK(gears_destroy(scope, array));
}

/* An array's memory on its owner has the contents at the end. Unless it is poisoned, an acquire has
 * given every rank the same. */
static void collect(gears_gear *const *arrays, const int *owners, outcome *actual) {
    uint32_t seen[ARRAYS][SIDE][SIDE];
    for (int index = 0; index < ARRAYS; index++) {
        look_and_destroy(arrays[index], seen[index], &actual->array_is_poisoned[index]);
    }
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    for (int index = 0; index < ARRAYS; index++) {
        MPI_Bcast(actual->values[index], SIDE * SIDE, MPI_UINT32_T, owners[index], MPI_COMM_WORLD);
        REQUIRE(actual->array_is_poisoned[index] ||
                memcmp(seen[index], actual->values[index], sizeof seen[index]) == 0);
    }
}

/* A task's hash is 0 on the ranks that did not run it. */
static void compare_one(machine_spec machine, uint64_t seed) {
    static program spec;
    outcome expected = {0};
    outcome actual = {0};
    poison_map poison = {{{false}}};
    program_generate(&spec, seed, machine);
    run_serially(&spec, &expected, poison);

    gears_gear *arrays[ARRAYS];
    int owners[ARRAYS];
    owner_seed = seed;
    for (int index = 0; index < ARRAYS; index++) {
        owners[index] = any_rank();
        REQUIRE_OK(gears_mpi_borrow(scope, GEARS_MATRIX(uint32_t, actual.values[index], SIDE, SIDE),
                                    owners[index], NULL, NULL, &arrays[index]));
    }
    run_on_scope(&spec, scope, arrays, &(distribution){cut_anywhere, create_anywhere},
                 machine.combine, &actual);
    collect(arrays, owners, &actual);
    MPI_Allreduce(MPI_IN_PLACE, actual.hashes, MAX_TASKS, MPI_UINT32_T, MPI_SUM, MPI_COMM_WORLD);
    const char *difference = first_difference(&expected, &actual, poison);
    if (difference) {
        char what[128];
        snprintf(what, sizeof what, "seed %" PRIu64 " differs in %s", seed, difference);
        test_fail(__FILE__, __LINE__, what);
    }
}

void compare_on_ranks(machine_spec machine, uint64_t usual_count) {
    machine.is_distributed = true;
    machine.records = true;
    open_ranks();
    uint64_t first = first_random_seed();
    for (uint64_t seed = first; seed < first + random_program_count(usual_count); seed++) {
        compare_one(machine, seed);
    }
    REQUIRE(counts().tasks > 0 && counts().sends > 0 && counts().bytes_held == 0);
    REQUIRE_OK(close_ranks());
}
