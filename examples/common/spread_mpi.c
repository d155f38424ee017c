/* All that a program needs to run under mpirun: to start MPI, and to say who owns what. */
#include "common/spread.h"

#include <gears/mpi.h>

#include <stdlib.h>

static int rank;
static int ranks;

gears_scope *spread_start(const program_settings *settings) {
    int has_started = 0;
    MPI_Initialized(&has_started);
    if (!has_started) {
        MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &(int){0});
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    gears_scope *scope = NULL;
    program_check(gears_mpi_open(program_runtime(settings), MPI_COMM_WORLD, &scope));
    return scope;
}

int spread_finish(const program_settings *settings, gears_scope *scope, json_t *result) {
    gears_runtime *runtime = gears_runtime_of(scope);
    gears_mpi_info info;
    program_check(gears_mpi_describe(scope, &info));
    program_check(gears_scope_close(scope));
    program_check(gears_runtime_destroy(runtime));
    uint64_t most_tasks = 0;
    MPI_Reduce(&info.tasks, &most_tasks, 1, MPI_UINT64_T, MPI_MAX, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    if (rank > 0) {
        json_decref(result);
        return EXIT_SUCCESS;
    }
    json_object_update_new(result, json_pack("{si sI}", "ranks", ranks, "most_tasks_on_a_rank",
                                             (json_int_t)most_tasks));
    return program_finish(settings, result);
}

size_t spread_ranks(void) {
    return (size_t)ranks;
}

/* It is called while no task is pending, as MPI_THREAD_SERIALIZED requires. */
size_t spread_agree(size_t value) {
    uint64_t most = value;
    MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD);
    return most;
}

uint64_t spread_bytes_sent(gears_scope *scope) {
    gears_mpi_info info;
    program_check(gears_wait(scope, GEARS_FOREVER));
    program_check(gears_mpi_describe(scope, &info));
    MPI_Allreduce(MPI_IN_PLACE, &info.bytes_sent, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    return info.bytes_sent;
}

gears_gear *spread_borrow(gears_scope *scope, const char *name, gears_data *data) {
    gears_gear *gear = NULL;
    program_check(gears_mpi_borrow(scope, gears_named(name, data), 0, NULL, NULL, &gear));
    return gear;
}

gears_gear *spread_value(gears_scope *scope, const char *name, gears_data *data) {
    gears_gear *gear = NULL;
    program_check(gears_mpi_create(scope, gears_named(name, data), 0, &gear));
    return gear;
}

void spread_cut(gears_scope *scope, gears_gear *whole, size_t down, const size_t *rows,
                size_t across, const size_t *columns, gears_gear **parts) {
    int *owners = program_allocate(down * across, sizeof *owners);
    for (size_t index = 0; index < down * across; index++) {
        owners[index] = (int)spread_owner(index, down * across);
    }
    program_check(gears_mpi_cut(scope, whole, down, rows, across, columns, owners, parts));
    free(owners);
}

static int owner_of(const spread_array *array, size_t index, spread_pattern pattern) {
    if (pattern == SPREAD_BLOCKS) {
        return (int)spread_owner(index, array->down * array->across);
    }
    int columns = 1; /* of the squarest grid */
    for (int divisor = 2; divisor * divisor <= ranks; divisor++) {
        columns = ranks % divisor == 0 ? divisor : columns;
    }
    return (int)(index / array->across) % (ranks / columns) * columns +
           (int)(index % array->across) % columns;
}

spread_array spread_create(gears_scope *scope, const gears_data *data, size_t down, size_t across,
                           spread_pattern pattern) {
    spread_array array = {NULL, program_allocate(down * across, sizeof(gears_gear *)), down,
                          across};
    int *owners = program_allocate(down * across, sizeof *owners);
    for (size_t index = 0; index < down * across; index++) {
        owners[index] = owner_of(&array, index, pattern);
    }
    program_check(gears_mpi_tile(scope, data, down, across, owners, array.parts));
    free(owners);
    return array;
}

void spread_destroy(gears_scope *scope, spread_array *array) {
    for (size_t index = 0; index < array->down * array->across; index++) {
        program_check(gears_destroy(scope, array->parts[index]));
    }
    free(array->parts);
}

void spread_forget(gears_scope *scope, gears_gear *part) {
    program_check(gears_mpi_forget(scope, part));
}
