/* No step of the engine passes over unrelated things. These tests look inside, and count the
 * entries that a step would visit. */
#include "cuda/engine/thread.h"
#include "cuda/launch/launch.h"
#include "cuda/module/user_module.h"
#include "factor.h"
#include "support/watch.h"

enum {
    MANY = 1000,
    LONGEST_CHAIN = 12 /* among as many buckets as entries, a longer one is 1 in 10^7 */
};

static void require_short_chains(const hash_table *table, size_t count) {
    REQUIRE(table->count == count && table->buckets);
    for (size_t index = 0; index <= table->mask; index++) {
        size_t length = 0;
        for (const hash_entry *entry = table->buckets[index]; entry; entry = entry->next) {
            length++;
        }
        REQUIRE(length <= LONGEST_CHAIN);
    }
}

static device *first_gpu(void) {
    return &runtime_engine(runtime)->devices[0];
}

TEST_EACH(a_table_finds_what_is_in_it_even_with_no_memory_to_grow, 2) {
    static hash_entry entries[MANY];
    hash_table table = {0};
    if (_i == 1) {
        watch_fail_allocations(0, MANY);
    }
    for (size_t index = 0; index < MANY; index++) {
        entries[index] = (hash_entry){.key = index << 12};
        gears_hash_table_add(&table, &entries[index]);
    }
    REQUIRE(watch_stop_failing() == (_i == 1));
    hash_entry named = {.name = "name"};
    gears_hash_table_add(&table, &named);
    for (size_t index = 0; index < MANY; index += 2) {
        gears_hash_table_remove(&table, &entries[index]);
    }
    for (size_t index = 0; index < MANY; index++) {
        REQUIRE(gears_hash_table_find(&table, index << 12) == (index % 2 ? &entries[index] : NULL));
    }
    REQUIRE(gears_hash_table_find_name(&table, "name") == &named);
    REQUIRE(!gears_hash_table_find_name(&table, "other") &&
            !gears_hash_table_find(&table, named.key));
    size_t taken = 0;
    for (hash_entry *entry = gears_hash_table_take_all(&table); entry; entry = entry->next) {
        taken++;
    }
    REQUIRE(taken == MANY / 2 + 1 && table.count == 0);
}

TEST(a_module_is_found_among_many_in_a_few_steps) {
    enum {
        IMAGES = 100
    };
    static factor_ptx images[IMAGES];
    start_runtime(1);
    gears_gear *number = make_number(1);
    for (size_t index = 0; index < IMAGES; index++) {
        images[index] = ptx_with_factor(1);
        gears_cuda_task launch = {.kernel = "multiply_by_factor", .image = images[index].text};
        REQUIRE_OK(outcome_of(launch, number));
    }
    require_short_chains(&first_gpu()->modules, IMAGES);
    for (unsigned factor = 0; factor < MANY; factor++) {
        module_with_factor(factor);
    }
    require_short_chains(&runtime_engine(runtime)->registry, MANY);
    finish_runtime();
}

static int start_many_timers(gears_context *ctx, const gears_cuda_call *call) {
    static gears_time times[MANY];
    for (size_t index = 0; index < MANY; index++) {
        TRY(gears_cuda_time_start(&times[index], call));
    }
    require_short_chains(&launch_of_call(call)->gpu->timers_by_time, MANY);
    return gears_exit(ctx);
}

TEST(a_timer_is_found_among_many_in_a_few_steps) {
    start_runtime(1);
    REQUIRE_OK(outcome_of((gears_cuda_task){.function = start_many_timers}, make_number(0)));
    finish_runtime();
}

static int open_nothing(gears_context *ctx, const gears_cuda_call *call, void **state) {
    (void)call;
    *state = NULL;
    return gears_exit(ctx);
}

TEST(a_library_s_state_is_found_among_many_in_a_few_steps) {
    static gears_cuda_library libraries[MANY];
    start_runtime(1);
    gears_gear *number = make_number(0);
    for (size_t index = 0; index < MANY; index++) {
        libraries[index].open = open_nothing;
        gears_cuda_task call = {.function = count_call, .library = &libraries[index]};
        REQUIRE_OK(outcome_of(call, number));
    }
    size_t states = 0;
    for (size_t index = 0; index < COMPUTE_STREAMS; index++) {
        const hash_table *table = &first_gpu()->streams[index].libraries_by_address;
        states += table->count;
        if (table->count > 1) {
            require_short_chains(table, table->count);
        }
    }
    REQUIRE(states == MANY);
    finish_runtime();
}

static int count_buffers_to_evict(gears_context *ctx, const gears_cuda_call *call) {
    LIST_EACH (link, &launch_of_call(call)->gpu->buffers) {
        runs++;
    }
    return gears_exit(ctx);
}

/* A function's own buffers are held while it runs, as those of a launch that waits are. */
TEST(an_eviction_does_not_pass_over_the_buffers_that_launches_hold) {
    gears_cuda_task call = {.function = count_buffers_to_evict};
    start_runtime(1);
    REQUIRE_OK(outcome_of(call, make_number(0)));
    ck_assert_int_eq(runs, 0);
    REQUIRE_OK(outcome_of(call, make_number(0)));
    ck_assert_int_eq(runs, 1);
    finish_runtime();
}

/* It is on an engine of its own with no thread, whose one batch needs no driver to be over. */
TEST(a_stream_that_empties_wakes_its_backlog_a_few_at_a_time) {
    static device_engine engine;
    static device gpu = {.engine = &engine};
    device_stream *stream = gpu.streams;
    stream->gpu = &gpu;
    gears_stream_batch(stream)->is_over = true;
    gears_stream_seal(stream);
    task_record *tasks = calloc(MANY, sizeof *tasks);
    REQUIRE(tasks);
    for (size_t index = 0; index < MANY; index++) {
        task_list_append(&stream->backlog, tasks + index);
    }
    for (size_t woken = 0; woken < MANY;) {
        gears_stream_poll(stream);
        size_t woken_before = woken;
        while (engine.ready.first) {
            REQUIRE(task_list_take(&engine.ready) == tasks + woken++);
        }
        REQUIRE(woken > woken_before && woken - woken_before <= STREAM_DEPTH);
    }
    free(tasks);
}
