#include "twice/job.h"

#include "common/files.h"
#include "common/gpu.h"
#include "twice/graph.h"

#include <inttypes.h>

enum {
    DEFAULT_LENGTH = 1 << 27,
    MAX_TASKS = 1 << 20,
    MAX_ROUNDS = 1000000,
    CPU_SLICE = 1 << 16, /* fits in a core's cache, and dwarfs the cost of a task */
    GPU_SLICE = 1 << 24, /* dwarfs the cost of a launch, and leaves copies to overlap */
    BYTES_PER_TASK = 320 /* its slice and its key */
};

static void open_input(twice_job *job) {
    uint64_t size = 0;
    job->input = input_open(job->input_path, &size);
    if (size % sizeof(int32_t) != 0) {
        program_fail(EXIT_BAD_INPUT,
                     "%s has %" PRIu64 " bytes, which is no multiple of 4: it must be raw int32",
                     job->input_path, size);
    }
    if (size == 0) {
        program_fail(EXIT_BAD_INPUT, "%s is empty", job->input_path);
    }
    if (job->length != 0 && job->length != size / sizeof(int32_t)) {
        program_fail(EXIT_BAD_INPUT, "--length is %" PRIu64 ", and %s has %" PRIu64 " elements",
                     job->length, job->input_path, size / sizeof(int32_t));
    }
    job->length = size / sizeof(int32_t);
}

twice_job twice_job_read(int argc, char **argv) {
    twice_job job = {.rounds = 1};
    const char *output_path = NULL;
    const program_option options[] = {
        {"length", "elements (default 2^27)", &job.length, 1, .most = INT64_MAX},
        {"tasks", "tasks a round (default: to suit the device)", &job.tasks, 1, .most = MAX_TASKS},
        {"rounds", "times to double (default 1)", &job.rounds, 1, .most = MAX_ROUNDS},
        {"input", "raw little-endian int32 to double", .text = &job.input_path},
        {"output", "where to write the result, in the same form", .text = &output_path},
        {0}};
    const program_description program = {
        "gears-twice", "Doubles an int32 array in tasks, checks it, and times it beside a loop.",
        options, .has_gpu_path = true, .takes_seed = true};
    job.settings = program_start(&program, argc, argv);
    if (job.input_path) {
        open_input(&job);
    } else if (job.length == 0) {
        job.length = DEFAULT_LENGTH;
    }
    if (job.tasks > job.length) {
        program_fail(EXIT_BAD_INPUT, "--tasks: %" PRIu64 " is more than the length, %" PRIu64,
                     job.tasks, job.length);
    }
    /* The plain loop has a copy of its own. */
    program_need_memory(2.0 * sizeof(int32_t) * (double)job.length +
                        (double)job.tasks * BYTES_PER_TASK);
    job.output = output_path ? output_open(output_path) : NULL;
    return job;
}

/* Cores double the array in less time than the bus takes to carry it, so the GPU wins only over
 * many rounds. The rates are rough ones for a server with a Hopper card. */
static bool gpu_is_faster(const twice_job *job, size_t workers) {
    double gigabytes = (double)job->length * sizeof(int32_t) / 1e9;
    double traffic = 2 * gigabytes * (double)job->rounds;
    double launches = (double)job->rounds * (double)(job->tasks ? job->tasks : 1);
    double cpu_seconds = traffic / (workers < 8 ? 18.0 * (double)workers : 140.0);
    double start_and_pin_seconds = 0.6 + 0.8 * gigabytes;
    return start_and_pin_seconds + traffic / 3000 + 5e-6 * launches < cpu_seconds;
}

/* Several slices fit in the budget at once, so that their copies overlap. */
static uint64_t gpu_slice(gears_runtime *runtime) {
    uint64_t share = program_budget(runtime) / sizeof(int32_t) / 4;
    return share < GPU_SLICE ? share : GPU_SLICE;
}

static uint64_t suited_tasks(const twice_job *job, gears_runtime *runtime) {
    if (job->tasks != 0) {
        return job->tasks;
    }
    uint64_t slice = job->on == GEARS_CUDA ? gpu_slice(runtime) : CPU_SLICE;
    uint64_t suited = (job->length - 1) / slice + 1;
    return suited < MAX_TASKS ? suited : MAX_TASKS;
}

void twice_job_place(twice_job *job, gears_runtime *runtime) {
    job->on = program_choose(&job->settings, runtime, lack_of_kernels(twice_ptx),
                             gpu_is_faster(job, gears_runtime_workers(runtime)));
    uint64_t task_bytes = ((job->length - 1) / suited_tasks(job, runtime) + 1) * sizeof(int32_t);
    job->on = program_fall_back(&job->settings, runtime, job->on,
                                (gpu_needs){twice_ptx, .task_bytes = task_bytes});
    job->tasks = suited_tasks(job, runtime);
    uint64_t budget = job->settings.budget_mib << 20;
    if (job->on == GEARS_CUDA && budget != 0 && task_bytes > budget) {
        program_fail(EXIT_BAD_INPUT,
                     "a task has %" PRIu64 " bytes, which is over --budget: give more --tasks",
                     task_bytes);
    }
}
