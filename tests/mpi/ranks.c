#include "ranks.h"

#include <stdio.h>

int rank;

static void end_mpi(void) {
    MPI_Finalize();
}

void test_set_up(void) {
    int given = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &given);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    setenv("CK_FORK", "no", 1);
    atexit(end_mpi);
}

/* The other ranks would wait for this one. */
void test_on_failure(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: on rank %d: %s\n", file, line, rank, what);
    test_sleep_ms(100); /* for the launcher to pass that on */
    MPI_Abort(MPI_COMM_WORLD, 1);
}

void open_ranks(void) {
    runs = 0;
    start_runtime(2);
    REQUIRE_OK(gears_mpi_open(runtime, MPI_COMM_WORLD, &scope));
}

int close_ranks(void) {
    int status = gears_scope_close(scope);
    stop_runtime();
    return status;
}

gears_gear *make_on(int owner, size_t length) {
    int64_t *values = rank == owner ? calloc(length + 1, sizeof *values) : NULL;
    for (size_t index = 0; values && index < length; index++) {
        values[index] = (int64_t)index;
    }
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_mpi_create(scope, GEARS_VECTOR(int64_t, values, length), owner, &gear));
    free(values);
    return gear;
}

static int add(gears_context *ctx, void *frame) {
    (void)frame;
    for (size_t index = 0; index < gears_slot(ctx, 0)->array.columns; index++) {
        numbers_in(ctx, 0)[index] += numbers_in(ctx, 1)[index];
    }
    return gears_exit(ctx);
}

gears_code add_to = {.name = "add_to", .run = add};

static int go_on(gears_context *ctx, void *frame) {
    (void)frame;
    return gears_goto(ctx, &endless);
}

gears_code endless = {.name = "endless", .run = go_on};

static int sleep_ms(gears_context *ctx, void *ms) {
    test_sleep_ms(*(int *)ms);
    return gears_goto(ctx, &count_run);
}

gears_code take_ms = {.name = "take_ms", .run = sleep_ms, .frame_size = sizeof(int)};

gears_mpi_info counts(void) {
    gears_mpi_info info;
    REQUIRE_OK(gears_mpi_describe(scope, &info));
    return info;
}

uint64_t all_bytes_sent(void) {
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    uint64_t bytes = counts().bytes_sent;
    MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    return bytes;
}

gears_gear *make_in_bands(size_t rows, size_t columns, gears_gear *bands[RANKS]) {
    int64_t *values = calloc(rows * columns, sizeof *values);
    for (size_t index = 0; index < rows * columns; index++) {
        values[index] = (int64_t)index;
    }
    gears_gear *whole = NULL;
    REQUIRE_OK(gears_mpi_create(
        scope, gears_named("grid", GEARS_MATRIX(int64_t, rank == 0 ? values : NULL, rows, columns)),
        0, &whole));
    free(values);
    REQUIRE_OK(gears_mpi_cut(scope, whole, RANKS, NULL, 1, NULL, (int[]){0, 1, 2}, bands));
    return whole;
}

gears_gear *view_of(gears_gear *array, gears_region area) {
    gears_gear *view = NULL;
    REQUIRE_OK(gears_view(scope, array, &area, &view));
    return view;
}

static int add_all(gears_context *ctx, void *frame) {
    (void)frame;
    const gears_array *from = &gears_slot(ctx, 1)->array;
    for (size_t index = 0; index < from->rows * from->columns; index++) {
        *numbers_in(ctx, 0) +=
            numbers_in(ctx, 1)[index / from->columns * from->stride + index % from->columns];
    }
    return gears_exit(ctx);
}

gears_code add_up = {.name = "add_up", .run = add_all};

gears_gear *make_counter(int owner, int32_t rounds) {
    gears_gear *counter = NULL;
    REQUIRE_OK(gears_mpi_create(scope, GEARS_VALUE(int32_t, &rounds), owner, &counter));
    return counter;
}

static int take_one(gears_context *ctx, void *frame) {
    (void)frame;
    --*(int32_t *)gears_slot(ctx, 0)->user.pointer;
    return gears_exit(ctx);
}

gears_code count_down = {.name = "count_down", .run = take_one};
