/* The front of every side's program: it reads the options, then times and checks one workload. */
#include "cpu/bodies.h"
#include "cpu/workloads.h"
#include "measure.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

enum {
    MOST_REPEATS = 30, /* with the warm-up, the doublings that the check of twice can count */
    MOST_TILES = 1 << 16,
    IDLE_NS = 300000000
};

typedef struct {
    const bench_workload *workload;
    const bench_method *method;
    bench_job job;
    uint64_t repeats;
    uint64_t body_ns;
    uint64_t body_steps;
    timings runs;
    timings cpu;
    timings idling;
} trial;

/* NULL if this side cannot express the workload. */
static const bench_method *method_for(const bench_workload *workload) {
    const char *name = workload->method ? workload->method : workload->name;
    for (const bench_method *method = side.methods; method->workload; method++) {
        if (strcmp(method->workload, name) == 0) {
            return method;
        }
    }
    return NULL;
}

static const char *list_workloads(void) {
    static char text[4096] = "Times one workload, and checks its result. The workloads are:";
    for (const bench_workload *workload = workloads; workload->name; workload++) {
        size_t used = strlen(text);
        if (method_for(workload)) {
            snprintf(text + used, sizeof text - used, "\n  %-18s %s", workload->name,
                     workload->summary);
        }
    }
    return text;
}

static const bench_workload *find_workload(const char *name, const char *list) {
    if (!name) {
        program_fail(EXIT_BAD_INPUT, "name one of these workloads%s", strchr(list, ':'));
    }
    for (const bench_workload *workload = workloads; workload->name; workload++) {
        if (strcmp(workload->name, name) == 0 && method_for(workload)) {
            return workload;
        }
    }
    program_fail(EXIT_BAD_INPUT, "'%s' is none of these workloads%s", name, strchr(list, ':'));
}

/* An option that would be ignored is refused, since the figure would not be the one asked for. */
static void settle_sizes(trial *t) {
    const bench_workload *workload = t->workload;
    if (t->job.tasks && !workload->tasks) {
        program_fail(EXIT_BAD_INPUT, "%s takes --size, not --tasks", workload->name);
    }
    if (t->job.size && !workload->size) {
        program_fail(EXIT_BAD_INPUT, "%s takes --tasks, not --size", workload->name);
    }
    if (t->job.size > workload->most_size) {
        program_fail(EXIT_BAD_INPUT, "--size: %s goes up to %" PRIu64, workload->name,
                     workload->most_size);
    }
    if ((t->body_ns || t->body_steps) && !workload->takes_body) {
        program_fail(EXIT_BAD_INPUT,
                     "only the stencil and the patterns have a body of settable length");
    }
    if (t->job.tiles && !workload->takes_tiles) {
        program_fail(EXIT_BAD_INPUT, "only the ring takes --tiles");
    }
    if (t->body_ns && t->body_steps) {
        program_fail(EXIT_BAD_INPUT, "give --body-ns or --body-steps, not both");
    }
    t->job.tasks = t->job.tasks ? t->job.tasks : workload->tasks;
    t->job.size = t->job.size ? t->job.size : workload->size;
    t->body_steps = t->body_ns ? steps_lasting(t->body_ns) : t->body_steps;
}

static program_settings read_options(trial *t, int argc, char **argv) {
    const program_option options[] = {
        {"tasks", "tasks, rounds, hops, keys or items", &t->job.tasks, 1, .most = UINT32_MAX},
        {"size", "the workload's size, if it has one", &t->job.size, 1, .most = UINT32_MAX},
        {"tiles", "the ring's tiles (default: one for each worker)", &t->job.tiles, 1,
         .most = MOST_TILES},
        {"body-ns", "about how long a task of the stencil or a pattern computes", &t->body_ns,
         .most = INT32_MAX},
        {"body-steps", "the same in steps, to give two runs the same work", &t->body_steps,
         .most = INT32_MAX},
        {"repeats", "timed runs (default 3)", &t->repeats, 1, .most = MOST_REPEATS},
        {0}};
    const program_description program = {
        side.program,       list_workloads(),       options,
        .takes_seed = true, .operands = "WORKLOAD", .most_operands = 1};
    program_settings settings = program_start(&program, argc, argv);
    settings.workers = settings.workers ? settings.workers : gears_machine_cores();
    t->workload = find_workload(settings.operands[0], program.summary);
    t->method = method_for(t->workload);
    t->job.workers = settings.workers;
    t->job.seed = settings.seed;
    settle_sizes(t);
    return settings;
}

static void take_step(bench_step *step, const bench_job *job) {
    if (step) {
        step(job);
    }
}

static uint64_t expected_outcome(const trial *t) {
    take_outcome();
    lengthen_stencil_body(t->body_steps);
    take_step(t->workload->expect, &t->job);
    lengthen_stencil_body(t->body_steps); /* the plain version may have folded it */
    return take_outcome();
}

static gears_time cpu_time_since(clock_t before) {
    return (gears_time){.elapsed_ns = (clock() - before) * (1000000000 / CLOCKS_PER_SEC)};
}

static gears_time cpu_time_of_idling(void) {
    clock_t before = clock();
    nanosleep(&(struct timespec){.tv_nsec = IDLE_NS}, NULL);
    return cpu_time_since(before);
}

static void time_run(trial *t) {
    gears_time time = {0};
    clock_t before = clock();
    gears_time_start(&time);
    t->method->run(&t->job);
    gears_time_stop(&time);
    timings_add(&t->cpu, cpu_time_since(before));
    if (t->workload->measures_idling) {
        timings_add(&t->idling, cpu_time_of_idling());
    }
    timings_add(&t->runs, time);
}

/* Returns whether every result was right. */
static bool run_all(trial *t) {
    uint64_t expected = expected_outcome(t);
    unsigned warm_ups = t->workload->needs_no_workers ? 0 : 1;
    unsigned total = warm_ups + (unsigned)t->repeats;
    bool verified = true;
    take_step(t->method->prepare, &t->job);
    for (unsigned run = 1; run <= total; run++) {
        if (run <= warm_ups) {
            t->method->run(&t->job);
        } else {
            time_run(t);
        }
        take_step(t->method->finish, &t->job);
        verified &= t->workload->check ? t->workload->check(&t->job, run, run == total)
                                       : take_outcome() == expected;
    }
    return verified;
}

/* getrusage also counts the program that this process ran before, so it is the second choice. */
static double peak_mib(void) {
    static const char label[] = "VmHWM:";
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    double kibibytes = (double)usage.ru_maxrss;
    FILE *status = fopen("/proc/self/status", "re");
    if (status) {
        for (char line[128]; fgets(line, sizeof line, status);) {
            if (strncmp(line, label, strlen(label)) == 0) {
                kibibytes = strtod(line + strlen(label), NULL);
            }
        }
        fclose(status);
    }
    return kibibytes / 1024;
}

static json_t *describe(trial *t, uint64_t workers, bool verified) {
    double median = timings_median(&t->runs);
    /* clang-format off */
    return json_pack("{ss sI sI so* so* so* sf s[ff] sf sf so* sf sb}",
        "workload", t->workload->name,
        "workers", (json_int_t)workers,
        "tasks", (json_int_t)t->job.tasks,
        "size", t->job.size ? json_integer((json_int_t)t->job.size) : NULL,
        "tiles", t->job.tiles ? json_integer((json_int_t)t->job.tiles) : NULL,
        "body_steps", t->body_steps ? json_integer((json_int_t)t->body_steps) : NULL,
        "ms", median,
        "range_ms", t->runs.ms[0], t->runs.ms[t->runs.count - 1],
        "ns_per_task", 1e6 * median / (double)t->job.tasks,
        "cpu_ms", timings_median(&t->cpu),
        "idle_cpu_ms", t->idling.count ? json_real(timings_median(&t->idling)) : NULL,
        "peak_mib", peak_mib(),
        "verified", verified);
    /* clang-format on */
}

int main(int argc, char **argv) {
    trial t = {.repeats = 3};
    program_settings settings = read_options(&t, argc, argv);
    if (t.workload->create) {
        t.workload->create(&t.job);
    }
    bool has_workers = !t.workload->needs_no_workers;
    if (has_workers && side.start) {
        side.start(settings.workers);
    }
    bool verified = run_all(&t);
    json_t *result = describe(&t, settings.workers, verified);
    if (has_workers && side.stop) {
        side.stop();
    }
    return program_finish(&settings, result);
}
