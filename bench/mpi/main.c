/* The front: it confines each rank to its cores, keeps the time and checks the result. */
#include "cores.h"
#include "measure.h"
#include "ring.h"

#include <sched.h>
#include <stdlib.h>
#include <time.h>

typedef struct {
    uint64_t each;
    uint64_t steps;
    uint64_t body_ns;
    uint64_t body_steps;
    uint64_t cores;
    uint64_t repeats;
    bool replays;
} ring_options;

static program_settings read_options(int argc, char **argv, ring_options *given) {
    const program_option options[] = {
        {"cells", "of each rank (default 8)", &given->each, 2, .most = 1 << 16},
        {"steps", "of a run; rounded up to even (default 1000)", &given->steps, 1,
         .most = INT32_MAX},
        {"body-ns", "about how long each task computes (default 50000)", &given->body_ns,
         .most = INT32_MAX},
        {"body-steps", "the same in steps, to give two runs the same work", &given->body_steps, 1,
         .most = INT32_MAX},
        {"cores", "of each rank, on a machine that has them all (default: any)", &given->cores, 1,
         .most = CPU_SETSIZE},
        {"repeats", "timed runs (default 3)", &given->repeats, 1, .most = MAX_REPEATS},
        {"replay", "on Gears, record the steps once, and replay them in each run",
         .flag = &given->replays},
        {0}};
    const program_description program = {
        side_program, "Times a 3-point stencil under mpirun, and checks it.", .options = options};
    return program_start(&program, argc, argv);
}

static ring make_ring(const ring_options *given) {
    ring job = {
        .each = given->each, .steps = given->steps + given->steps % 2, .replays = given->replays};
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    job.width = job.each * (size_t)job.ranks;
    job.own[0] = allocate_zeros(2 * job.each, sizeof(cell));
    job.own[1] = job.own[0] + job.each;
    for (size_t index = 0; index < job.each; index++) {
        job.own[0][index].value = (size_t)job.rank * job.each + index;
    }
    return job;
}

static bool is_right(const ring *job, uint64_t steps) {
    size_t width = job->width;
    cell *all = allocate_zeros(2 * width, sizeof *all);
    for (size_t index = 0; index < width; index++) {
        all[index].value = index;
    }
    fold_stencil_body();
    for (uint64_t step = 0; step < steps; step++) {
        const cell *from = all + step % 2 * width;
        for (size_t index = 0; index < width; index++) {
            stencil_body(&all[(1 - step % 2) * width + index], &from[(index + width - 1) % width],
                         &from[index], &from[(index + 1) % width]);
        }
    }
    int is_same = 1;
    for (size_t index = 0; index < job->each; index++) {
        is_same &= job->own[0][index].value == all[(size_t)job->rank * job->each + index].value;
    }
    free(all);
    MPI_Allreduce(MPI_IN_PLACE, &is_same, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return is_same;
}

static double thread_ns(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return 1e9 * (double)used.tv_sec + (double)used.tv_nsec;
}

/* A run ends when the last rank has ended it. The first is not timed. */
static json_t *measure(const ring *job, uint64_t repeats) {
    timings runs = {0};
    double before = thread_ns();
    side_start(job);
    double starting_ns = (thread_ns() - before) / (double)(job->steps * job->width);
    side_run(job);
    before = thread_ns();
    for (uint64_t repeat = 0; repeat < repeats; repeat++) {
        gears_time time = {0};
        MPI_Barrier(MPI_COMM_WORLD);
        gears_time_start(&time);
        side_run(job);
        MPI_Barrier(MPI_COMM_WORLD);
        gears_time_stop(&time);
        timings_add(&runs, time);
    }
    double submitting_ns = (thread_ns() - before) / (double)(repeats * job->steps * job->width);
    side_stop(job);
    return json_pack("{si sf sf sf sb}", "ranks", job->ranks, "us_per_task",
                     1e3 * timings_median(&runs) / (double)(job->steps * job->each),
                     "main_thread_ns_per_task_of_any_rank", submitting_ns,
                     "start_ns_per_task_of_any_rank", starting_ns, "verified",
                     is_right(job, (repeats + 1) * job->steps));
}

int main(int argc, char **argv) {
    ring_options given = {.each = 8, .steps = 1000, .body_ns = 50000, .repeats = 3};
    program_settings settings = read_options(argc, argv, &given);
    int level = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    ring job = make_ring(&given);
    confine_rank(given.cores);
    uint64_t body_steps = given.body_steps ? given.body_steps : steps_lasting(given.body_ns);
    MPI_Bcast(&body_steps, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    lengthen_stencil_body(body_steps);
    json_t *result = measure(&job, given.repeats);
    json_object_set_new(result, "body_steps", json_integer((json_int_t)body_steps));
    free(job.own[0]);
    MPI_Finalize();
    if (job.rank > 0) {
        json_decref(result);
        return EXIT_SUCCESS;
    }
    return program_finish(&settings, result);
}
