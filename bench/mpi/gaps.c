/* Times a large gear's way from rank 0 to rank 1, with and without gaps between its rows, beside
 * one MPI_Send of as many bytes. */
#include <gears/mpi.h>

#include "common/spread.h"
#include "measure.h"

#include <stdlib.h>

enum {
    COLUMNS = 1024,
    MIB_ROWS = (1 << 20) / (COLUMNS * sizeof(uint64_t))
};

typedef struct {
    gears_scope *scope;
    int rank;
    size_t rows;
    uint64_t *numbers; /* with room for a gap of one after each row */
    bool is_right;
} gaps_job;

GEARS_CODE(look, bool *, is_right) {
    const gears_array *seen = &gears_slot(ctx, 1)->array;
    size_t last = seen->rows - 1;
    size_t sent_stride = *(const size_t *)slot_memory(ctx, 0);
    **is_right &= ((const uint64_t *)seen->pointer)[last * seen->stride] == last * sent_stride;
    return gears_exit(ctx);
}

/* The first run gives the copy its memory, and is not timed. */
static double time_on_gears(gaps_job *job, size_t stride, uint64_t repeats) {
    gears_gear *sent = NULL;
    gears_gear *there = NULL;
    gears_data data = {GEARS_ARRAY, .array = {job->numbers, sizeof(uint64_t), job->rows, COLUMNS,
                                              stride, GEARS_HOST}};
    program_check(gears_mpi_borrow(job->scope, &data, 0, NULL, NULL, &sent));
    program_check(gears_mpi_create(job->scope, GEARS_VALUE(size_t, &stride), 1, &there));
    timings runs = {0};
    for (uint64_t repeat = 0; repeat <= repeats; repeat++) {
        gears_time time = {0};
        gears_time_start(&time);
        program_check(gears_acquire(job->scope, gears_update(sent), GEARS_FOREVER, NULL));
        program_check(gears_release(job->scope, sent));
        program_run(job->scope, &(gears_task){&look, &(bool *){&job->is_right},
                                              GEARS_USES(gears_update(there), gears_read(sent))});
        gears_time_stop(&time);
        if (repeat > 0) {
            timings_add(&runs, time);
        }
    }
    program_check(gears_destroy(job->scope, sent));
    program_check(gears_wait(job->scope, GEARS_FOREVER));
    return timings_median(&runs);
}

static double time_by_hand(const gaps_job *job, uint64_t repeats) {
    int count = (int)(job->rows * COLUMNS);
    timings runs = {0};
    for (uint64_t repeat = 0; repeat < repeats; repeat++) {
        gears_time time = {0};
        MPI_Barrier(MPI_COMM_WORLD);
        gears_time_start(&time);
        if (job->rank == 0) {
            MPI_Send(job->numbers, count, MPI_UINT64_T, 1, 0, MPI_COMM_WORLD);
        } else if (job->rank == 1) {
            MPI_Recv(job->numbers, count, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        gears_time_stop(&time);
        timings_add(&runs, time);
    }
    return timings_median(&runs);
}

static json_t *measure(gaps_job *job, uint64_t repeats) {
    double by_hand = time_by_hand(job, repeats);
    double plain = time_on_gears(job, COLUMNS, repeats);
    double with_gaps = time_on_gears(job, COLUMNS + 1, repeats);
    MPI_Bcast(&job->is_right, 1, MPI_C_BOOL, 1, MPI_COMM_WORLD);
    return json_pack("{sf sf sf sb}", "by_hand_ms", by_hand, "gears_ms", plain, "with_gaps_ms",
                     with_gaps, "verified", job->is_right);
}

int main(int argc, char **argv) {
    uint64_t mib = 64;
    uint64_t repeats = 5;
    const program_option options[] = {
        {"mib", "the gear's size (default 64)", &mib, 1, .most = 8192},
        {"repeats", "timed runs (default 5)", &repeats, 1, .most = MAX_REPEATS},
        {0}};
    const program_description program = {
        "gears-bench-mpi-gaps", "Times one large gear between 2 ranks.", .options = options};
    program_settings settings = program_start(&program, argc, argv);
    gaps_job job = {spread_start(&settings), .rows = mib * MIB_ROWS, .is_right = true};
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    if (spread_ranks() != 2) {
        program_fail(EXIT_BAD_INPUT, "it takes 2 ranks");
    }
    size_t count = job.rows * (COLUMNS + 1);
    job.numbers = program_allocate(count, sizeof *job.numbers);
    for (size_t index = 0; index < count; index++) {
        job.numbers[index] = index;
    }
    json_t *result = measure(&job, repeats);
    free(job.numbers);
    return spread_finish(&settings, job.scope, result);
}
