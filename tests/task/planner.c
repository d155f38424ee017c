/* The planner of GEARS_FASTEST, on a simulated machine with a clock of its own. */
#include "task/place/planner.h"
#include "support/test.h"

enum {
    WORKERS = 16,
    GPUS = 2,
    MULTIPROCESSORS = 132,
    MOST_TASKS = 4096,
    US = 1000,
    MS = 1000 * US,
    MIB = 1 << 20,
    CPU = 1 << THE_HOST,
    CPU_AND_GPU = CPU | 1
};

/* So many independent tasks that are alike. Their data starts on the host. */
typedef struct {
    size_t count;
    size_t size;
    int64_t cpu_ns;
    int64_t gpu_ns;
    uint64_t threads;
    uint32_t able;  /* default: CPU_AND_GPU */
    bool is_on_gpu; /* their data starts there instead */
    bool is_urgent;
} job;

/* The real times, which the planner must find out. */
static struct {
    int64_t now_ns;
    int64_t bytes_per_ns;
    /* Two workers share each core, and both are nearly twice as slow while both are busy. */
    bool has_shared_cores;
    int64_t worker_free_ns[WORKERS];
    int64_t bus_free_ns[GPUS];
    int64_t gpu_free_ns[GPUS];
} machine = {.now_ns = 1, .bytes_per_ns = 48};

static task_planner *planner;
static gears_code code = {.name = "simulated"};
static ticket tickets[MOST_TASKS];
static int64_t ends_ns[MOST_TASKS]; /* 0 unless the task has started, and not ended */
static int64_t runs_ns[MOST_TASKS]; /* of a task on the CPU */
static size_t placed[PLACES];       /* in the latest job */

static void keep_needs(task_record *task, task_needs *needs) {
    (void)task;
    (void)needs;
}

static int64_t occupy(int64_t *free_ns, int64_t from_ns, int64_t length_ns) {
    *free_ns = (*free_ns > from_ns ? *free_ns : from_ns) + length_ns;
    return *free_ns;
}

static int64_t cpu_time(const job *work, size_t abreast) {
    bool is_slowed = machine.has_shared_cores && abreast > WORKERS / 2;
    return is_slowed ? work->cpu_ns * 19 / 10 : work->cpu_ns;
}

static int64_t end_of(const job *work, const ticket *own) {
    int64_t move_ns = (int64_t)own->needs.missing[own->place] / machine.bytes_per_ns;
    if (own->place != THE_HOST) {
        int64_t moved_ns = occupy(&machine.bus_free_ns[own->place], machine.now_ns, move_ns);
        return occupy(&machine.gpu_free_ns[own->place], moved_ns, work->gpu_ns) + 10 * (int64_t)US;
    }
    int64_t *first_free = machine.worker_free_ns;
    for (int64_t *free_ns = first_free; free_ns < machine.worker_free_ns + WORKERS; free_ns++) {
        first_free = *free_ns < *first_free ? free_ns : first_free;
    }
    runs_ns[own - tickets] = cpu_time(work, planner->places[THE_HOST].started_count);
    return occupy(first_free, machine.now_ns + move_ns, runs_ns[own - tickets]);
}

static void start_tasks(const job *work) {
    for (ticket *own = gears_planner_take_started(planner); own; own = own->next_started) {
        REQUIRE(own->needs.able & 1U << own->place);
        REQUIRE(ends_ns[own - tickets] == 0);
        ends_ns[own - tickets] = end_of(work, own);
        placed[own->place]++;
    }
}

static void add_tasks(const job *work) {
    task_needs needs = {.able = work->able ? work->able : CPU_AND_GPU,
                        .size = work->size,
                        .missing = {work->is_on_gpu ? 0 : work->size, work->size},
                        .source = work->is_on_gpu ? 0 : THE_HOST};
    needs.missing[THE_HOST] = work->is_on_gpu ? work->size : 0;
    memset(placed, 0, sizeof placed);
    for (size_t index = 0; index < work->count; index++) {
        void *task = &tickets[index]; /* the planner only compares it */
        tickets[index] = (ticket){
            .task = task, .needs = needs, .rank = work->is_urgent ? TICKET_URGENT : TICKET_NORMAL};
        REQUIRE(gears_planner_add(planner, &tickets[index], &code, machine.now_ns));
        start_tasks(work);
    }
}

static void end_next_task(const job *work) {
    ticket *own = NULL;
    for (size_t index = 0; index < work->count; index++) {
        if (ends_ns[index] != 0 && (!own || ends_ns[index] < ends_ns[own - tickets])) {
            own = &tickets[index];
        }
    }
    if (!own) {
        ck_abort_msg("tickets wait, and none has started");
        return;
    }
    machine.now_ns = ends_ns[own - tickets];
    ends_ns[own - tickets] = 0;
    if (own->place == THE_HOST) {
        gears_planner_note_run(own, runs_ns[own - tickets]);
    } else if (own->is_timed) {
        gears_planner_note_launch(planner, own->task, work->gpu_ns, work->threads, MULTIPROCESSORS);
    }
    gears_planner_remove(planner, own, true, machine.now_ns);
    start_tasks(work);
}

/* Returns how long the job took. */
static int64_t run(job work) {
    planner = planner ? planner : gears_planner_make(WORKERS, WORKERS + 1, keep_needs);
    int64_t start_ns = machine.now_ns;
    add_tasks(&work);
    for (size_t ended = 0; ended < work.count; ended++) {
        end_next_task(&work);
    }
    return machine.now_ns - start_ns;
}

/* Runs so many jobs, each after the last. Returns how many of their tasks ran on the CPU. */
static size_t repeat(size_t times, job work) {
    size_t on_cpu = 0;
    for (size_t time = 0; time < times; time++) {
        run(work);
        on_cpu += placed[THE_HOST];
    }
    return on_cpu;
}

/* The time of the best fixed split between the CPU and one GPU. */
static int64_t best_split(job work) {
    int64_t move_ns = (int64_t)work.size / machine.bytes_per_ns;
    int64_t each_ns = move_ns > work.gpu_ns ? move_ns : work.gpu_ns;
    int64_t best_ns = INT64_MAX;
    for (size_t on_cpu = 0; on_cpu <= work.count; on_cpu++) {
        int64_t cpu_ns = (int64_t)((on_cpu + WORKERS - 1) / WORKERS) * cpu_time(&work, on_cpu);
        int64_t gpu_ns = (int64_t)(work.count - on_cpu) * each_ns;
        int64_t time_ns = cpu_ns > gpu_ns ? cpu_ns : gpu_ns;
        best_ns = time_ns < best_ns ? time_ns : best_ns;
    }
    return best_ns;
}

static void finish(void) {
    gears_planner_free(planner);
}

static const job tiles[] = {
    {256, 2UL * MIB, .cpu_ns = 1300L * US, .gpu_ns = 6L * US, .threads = 1 << 19},
    {256, 2UL * MIB, .cpu_ns = 8L * MS, .gpu_ns = 15L * US, .threads = 1 << 19},
    {256, 2UL * MIB, .cpu_ns = 100L * US, .gpu_ns = 4L * US, .threads = 1 << 19},
    {1024, 4096, .cpu_ns = 4L * MS, .gpu_ns = 250L * US, .threads = 1024},
    {1024, 4096, .cpu_ns = 1L * MS, .gpu_ns = 2L * MS, .threads = 32},
    {256, 2UL * MIB, .cpu_ns = 1L * MS, .gpu_ns = 25L * US, .threads = 1 << 19}};

TEST_EACH(a_job_is_shared_about_as_well_as_by_the_best_split, 6) {
    int64_t best_ns = best_split(tiles[_i]);
    int64_t first_ns = run(tiles[_i]);
    ck_assert_int_le(first_ns, _i == 2 ? 4 * best_ns : best_ns * 10 / 6);
    for (int round = 0; round < 5; round++) {
        ck_assert_int_le(run(tiles[_i]), best_ns * 10 / 9);
    }
    finish();
}

/* A core's first time is that of a task that ran alone. */
TEST_EACH(no_core_ends_long_after_the_gpu_when_cores_slow_each_other, 24) {
    machine.has_shared_cores = true;
    machine.bytes_per_ns = 34;
    job work = tiles[1];
    work.cpu_ns = 2L * MS + 400L * US * _i;
    run(work);
    ck_assert_int_le(run(work), best_split(work) * 10 / 9);
    finish();
}

static const job far_slower_on_a_core = {56, 96UL * MIB, .cpu_ns = 430L * MS, .gpu_ns = 300L * US,
                                         .threads = UINT64_MAX};

TEST(no_core_is_tried_where_one_task_could_outlast_the_job) {
    ck_assert_uint_eq(repeat(1, far_slower_on_a_core), 0);
    finish();
}

TEST_EACH(nor_after_one_short_launch_or_any_number_of_empty_ones, 2) {
    job brief = far_slower_on_a_core;
    brief.count = _i ? 5 : 1;
    brief.threads = _i ? 0 : 32;
    brief.gpu_ns = 4L * US;
    run(brief);
    ck_assert_uint_eq(repeat(1, far_slower_on_a_core), 0);
    finish();
}

TEST(two_gpus_share_a_job) {
    run((job){512, 4096, .gpu_ns = 1L * MS, .threads = 32, .able = 3});
    ck_assert_uint_ge(placed[0], 250);
    ck_assert_uint_ge(placed[1], 250);
    finish();
}

TEST(each_size_of_a_segment_finds_its_own_place) {
    job small = {1, 64, .cpu_ns = 200, .gpu_ns = 4L * US, .threads = 256};
    job large = {1, 8UL * MIB, .cpu_ns = 50L * MS, .gpu_ns = 100L * US, .threads = 1 << 20};
    size_t small_on_cpu = 0;
    size_t large_on_cpu = 0;
    for (int round = 0; round < 100; round++) {
        small_on_cpu += repeat(1, small);
        large_on_cpu += repeat(1, large);
    }
    ck_assert_uint_ge(small_on_cpu, 80);
    ck_assert_uint_eq(large_on_cpu, 0);
    finish();
}

TEST_EACH(the_bytes_to_move_decide_between_close_times, 2) {
    job work = {1, 16UL * MIB, .cpu_ns = 150L * US, .gpu_ns = 100L * US, .threads = 32};
    work.is_on_gpu = _i;
    repeat(50, work);
    size_t on_cpu = repeat(100, work);
    ck_assert(_i ? on_cpu <= 2 : on_cpu >= 98);
    finish();
}

TEST_EACH(a_place_that_is_in_use_turns_slow_and_is_left, 2) {
    job work = {1, 4096, .cpu_ns = _i ? MS : 3 * MS, .gpu_ns = _i ? 3 * MS : MS, .threads = 32};
    repeat(20, work);
    ck_assert_uint_eq(repeat(10, work), _i ? 10 : 0);
    *(_i ? &work.cpu_ns : &work.gpu_ns) = 10L * MS;
    repeat(2, work);
    ck_assert_uint_eq(repeat(10, work), _i ? 0 : 10);
    finish();
}

TEST_EACH(a_place_that_is_not_in_use_turns_fast_and_is_found, 2) {
    job work = {1, 4096, .cpu_ns = _i ? MS : 3 * MS, .gpu_ns = _i ? 3 * MS : MS, .threads = 32};
    repeat(20, work);
    size_t on_cpu = repeat(1000, work);
    size_t trials = _i ? 1000 - on_cpu : on_cpu;
    ck_assert(trials > 0 && trials <= 11);
    *(_i ? &work.gpu_ns : &work.cpu_ns) = 100L * US;
    repeat(210, work);
    ck_assert_uint_eq(repeat(10, work), _i ? 0 : 10);
    finish();
}

TEST(a_change_in_the_middle_of_a_job_moves_the_tasks_that_wait) {
    job work = {2048, 4096, .cpu_ns = 16L * MS, .gpu_ns = 100L * US, .threads = 1024};
    repeat(2, work);
    work.gpu_ns = 4L * MS;
    ck_assert_int_le(run(work), best_split(work) * 10 / 9);
    finish();
}

TEST(one_slow_sample_changes_nothing) {
    job work = {1, 4096, .cpu_ns = 3L * MS, .gpu_ns = 1L * MS, .threads = 32};
    repeat(20, work);
    job hiccup = work;
    hiccup.gpu_ns = 50L * MS;
    run(hiccup);
    ck_assert_uint_eq(repeat(10, work), 0);
    finish();
}

TEST(work_that_the_planner_does_not_see_drives_tasks_away_for_a_while) {
    job work = {1, 4096, .cpu_ns = 2L * MS, .gpu_ns = 1L * MS, .threads = 32};
    repeat(20, work);
    for (int time = 0; time < 2; time++) {
        machine.gpu_free_ns[0] = machine.now_ns + 20L * MS;
        ck_assert_uint_eq(repeat(1, work), 0);
    }
    ck_assert_uint_eq(repeat(10, work), 10);
    machine.now_ns += 1000L * MS;
    ck_assert_uint_eq(repeat(1, work), 0);
    finish();
}

TEST_EACH(the_speed_of_the_bus_is_learned, 2) {
    machine.bytes_per_ns = _i ? 24 : 4;
    run(tiles[1]);
    ck_assert_double_eq_tol(gears_planner_bytes_per_ns(planner, 0), (double)machine.bytes_per_ns,
                            (double)machine.bytes_per_ns / 10);
    finish();
}

TEST_EACH(only_urgent_tasks_start_in_a_place_that_has_no_room, 2) {
    job work = {100, 4096, .gpu_ns = MS, .threads = 32, .able = 3, .is_urgent = _i};
    run(work);
    add_tasks(&work);
    ck_assert_uint_eq(placed[0] + placed[1], _i ? 100 : 2 * 8);
    for (size_t ended = 0; ended < work.count; ended++) {
        end_next_task(&work);
    }
    finish();
}

/* The first 8 tickets start at once. Of the rest, 20 are of the later rank, and come first. */
TEST_EACH(a_ticket_passes_those_of_a_later_rank_and_starves_none, 2) {
    static gears_code unmeasured[100];
    planner = gears_planner_make(WORKERS, WORKERS + 1, keep_needs);
    job work = {100, 4096, .gpu_ns = MS, .threads = 32, .able = 1};
    for (size_t index = 0; index < work.count; index++) {
        void *task = &tickets[index];
        ticket_rank rank = (ticket_rank)(_i + (index < 28));
        tickets[index] = (ticket){.task = task, .needs = {1, .source = THE_HOST}, .rank = rank};
        REQUIRE(gears_planner_add(planner, &tickets[index], &unmeasured[index], machine.now_ns));
        start_tasks(&work);
    }
    for (size_t ended = 0; ended < work.count; ended++) {
        end_next_task(&work);
    }
    ck_assert_int_lt(tickets[28].start_ns, tickets[8].start_ns);
    ck_assert_int_lt(tickets[8].start_ns, tickets[99].start_ns);
    ck_assert_int_lt(tickets[99].start_ns, tickets[27].start_ns);
    finish();
}

TEST(a_core_is_left_to_the_engine_while_a_gpu_has_work) {
    planner = gears_planner_make(WORKERS, WORKERS, keep_needs);
    job work = {512, 4096, .cpu_ns = 2L * MS, .gpu_ns = 1L * MS, .threads = 32};
    run(work);
    add_tasks(&work);
    for (size_t ended = 0; ended < work.count; ended++) {
        if (ended > WORKERS && ended < work.count / 2) {
            ck_assert_uint_eq(planner->places[THE_HOST].started_count, WORKERS - 1);
        }
        end_next_task(&work);
    }
    work.able = CPU;
    work.count = WORKERS;
    ck_assert_int_eq(run(work), work.cpu_ns);
    finish();
}

TEST(the_table_of_costs_is_bounded) {
    static gears_code codes[MOST_SEGMENT_COSTS + 1];
    planner = gears_planner_make(WORKERS, WORKERS + 1, keep_needs);
    for (size_t index = 0; index <= MOST_SEGMENT_COSTS; index++) {
        REQUIRE((gears_cost_find(&planner->costs, &codes[index], 1) != NULL) ==
                (index < MOST_SEGMENT_COSTS));
    }
    ck_assert_ptr_nonnull(gears_cost_find(&planner->costs, &codes[0], 1));
    finish();
}
