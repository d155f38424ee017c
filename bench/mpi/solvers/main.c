/* The front: the sides take turns in one job. See solvers.h. */
#include "solvers.h"

#include "../cores.h"
#include "measure.h"

#include <string.h>
#include <unistd.h>

enum {
    PINGS = 100,
    SETTLING_US = 10000 /* after which the threads of Gears have stopped polling */
};

gears_range own_rows(const solver_job *job, size_t rows) {
    size_t ranks = (size_t)job->ranks;
    return (gears_range){rows * (size_t)job->rank / ranks, rows * ((size_t)job->rank + 1) / ranks,
                         0};
}

void begin_halos(const solver_job *job, double *numbers, gears_range own, size_t width,
                 MPI_Request requests[4]) {
    int before = job->rank > 0 ? job->rank - 1 : MPI_PROC_NULL;
    int after = job->rank + 1 < job->ranks ? job->rank + 1 : MPI_PROC_NULL;
    double *first = numbers + own.begin;
    double *end = numbers + own.end;
    int count = (int)width;
    MPI_Irecv(job->rank > 0 ? first - width : NULL, job->rank > 0 ? count : 0, MPI_DOUBLE, before,
              0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(end, count, MPI_DOUBLE, after, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(first, count, MPI_DOUBLE, before, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(end - width, count, MPI_DOUBLE, after, 0, MPI_COMM_WORLD, &requests[3]);
}

void end_halos(MPI_Request requests[4]) {
    MPI_Status unused[4];
    MPI_Waitall(4, requests, unused);
}

void gather(double *numbers, size_t count, gears_range own) {
    memset(numbers, 0, own.begin * sizeof *numbers);
    memset(numbers + own.end, 0, (count - own.end) * sizeof *numbers);
    MPI_Allreduce(MPI_IN_PLACE, numbers, (int)count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

gears_time start_timing(void) {
    gears_time time = {0};
    usleep(SETTLING_US);
    MPI_Barrier(MPI_COMM_WORLD);
    gears_time_start(&time);
    return time;
}

double stop_timing(gears_time time) {
    MPI_Barrier(MPI_COMM_WORLD);
    gears_time_stop(&time);
    return 1e3 * milliseconds(time);
}

/* One way, between the first two ranks. */
static double latency_us(const solver_job *job) {
    gears_time time = start_timing();
    for (int ping = 0; job->rank < 2 && ping < PINGS; ping++) {
        if (ping % 2 == job->rank) {
            MPI_Send(NULL, 0, MPI_BYTE, 1 - job->rank, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(NULL, 0, MPI_BYTE, 1 - job->rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    return stop_timing(time) / (PINGS + 1);
}

static json_t *describe(timings *runs) {
    double median = timings_median(runs);
    return json_pack("[fff]", runs->ms[0], median, runs->ms[runs->count - 1]);
}

/* The first round is not timed. A `timings` holds microseconds here, or ratios: those of the two
 * sides in one round, which a machine's changing load moves less than it does the times. */
static json_t *measure(const solver_job *job, solver_run (*run)(const solver_job *, solver_side),
                       uint64_t repeats) {
    timings runs[SIDES] = {0};
    timings speeds = {0};
    bool is_right = true;
    for (uint64_t repeat = 0; repeat <= repeats; repeat++) {
        size_t index = speeds.count;
        for (solver_side side = 0; side < SIDES; side++) {
            solver_run done = run(job, side);
            is_right &= done.is_right || side == WITHOUT_MESSAGES;
            runs[side].ms[index] = done.step_us;
            runs[side].count = repeat;
        }
        speeds.ms[index] = runs[BY_HAND].ms[index] / runs[ON_GEARS].ms[index];
        speeds.count = repeat;
    }
    /* clang-format off */
    return json_pack("{sf so so so so sb}",
        "latency_us", latency_us(job),
        "work_us", describe(&runs[WITHOUT_MESSAGES]),
        "by_hand_us", describe(&runs[BY_HAND]),
        "gears_us", describe(&runs[ON_GEARS]),
        "speed", describe(&speeds),
        "verified", is_right);
    /* clang-format on */
}

int main(int argc, char **argv) {
    bool is_cg = false;
    uint64_t size = 0;
    uint64_t steps = 512;
    uint64_t cores = 0;
    uint64_t repeats = 5;
    const program_option options[] = {
        {"cg", "time cg, and not heat", .flag = &is_cg},
        {"size", "of a side (default 512; for cg, 32)", &size, 2, .most = 1 << 14},
        {"steps", "of heat (default 512)", &steps, 1, .most = INT32_MAX},
        {"cores", "of each rank, on a machine that has them all (default: any)", &cores, 1,
         .most = 1024},
        {"repeats", "timed runs of each side (default 5)", &repeats, 1, .most = MAX_REPEATS - 1},
        {0}};
    const program_description program = {
        "gears-bench-mpi-solvers",
        "Times a step of heat or cg under mpirun, by hand and on Gears, and checks both. "
        "Each figure is the least, the median and the most.",
        .options = options};
    program_settings settings = program_start(&program, argc, argv);
    settings.workers = 1;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &(int){0});
    confine_rank(cores);
    solver_job job = {spread_start(&settings), .size = is_cg ? 32 : 512, .steps = steps};
    job.size = size ? size : job.size;
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    if (job.ranks < 2 || job.size < 2 * (size_t)job.ranks) {
        program_fail(EXIT_BAD_INPUT, "it takes 2 ranks or more, and a side of twice as many");
    }
    return spread_finish(&settings, job.scope, measure(&job, is_cg ? run_cg : run_heat, repeats));
}
