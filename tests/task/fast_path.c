/* The fast paths of submitting and running must behave as the general paths do. */
#include "support/mixing.h"

#include <pthread.h>

enum {
    GEAR_COUNT = 8,
    ROUNDS = SANITIZED ? 1000 : 20000
};

typedef struct {
    char bytes[376]; /* as large as the slots and the claims that come in the block next */
} litter_frame;

GEARS_CODE(litter, litter_frame, frame) {
    memset(frame, 1, sizeof *frame);
    return gears_exit(ctx);
}

static void *report_until_gate(void *unused) {
    char text[4000];
    while (!gate) {
        REQUIRE_OK(gears_report(runtime, text, sizeof text));
    }
    return unused;
}

TEST(a_report_never_meets_a_task_that_is_half_made) {
    start_runtime(1);
    gears_access accesses[GEAR_COUNT];
    for (size_t index = 0; index < GEAR_COUNT; index++) {
        accesses[index] = gears_update(make_number(0));
    }
    pthread_t reporter;
    REQUIRE(pthread_create(&reporter, NULL, report_until_gate, NULL) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        for (int task = 0; task < 7; task++) {
            SUBMIT(.code = &litter);
        }
        REQUIRE_OK(gears_acquire(scope, accesses[0], GEARS_FOREVER, NULL));
        SUBMIT(.code = &count_run, .accesses = accesses, .access_count = GEAR_COUNT);
        REQUIRE_OK(gears_release(scope, accesses[0].gear));
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    gate = 1;
    pthread_join(reporter, NULL);
    finish_runtime();
    ck_assert_int_eq(runs, ROUNDS);
}

GEARS_CODE(free_list, gears_access *, list) {
    free(*list);
    return gears_goto(ctx, &count_run);
}

/* It takes a sanitizer to see this one fail. */
TEST(a_task_may_free_the_list_that_it_was_submitted_with) {
    start_runtime(2);
    gears_gear *written = make_number(0);
    gears_gear *read = make_number(0);
    for (int round = 0; round < ROUNDS; round++) {
        gears_access *list = malloc(2 * sizeof *list);
        REQUIRE(list);
        list[0] = gears_update(written);
        list[1] = gears_read(read);
        SUBMIT(.code = &free_list, .arguments = &list, .accesses = list, .access_count = 2);
    }
    finish_runtime();
    ck_assert_int_eq(runs, ROUNDS);
}

static unsigned char pattern[80];

static int check_bytes(gears_context *ctx, void *frame) {
    REQUIRE(memcmp(frame, pattern, gears_current_code(ctx)->frame_size) == 0);
    return gears_hop(ctx, &count_run);
}

static gears_code sized_codes[80];

GEARS_CODE(spawn_and_submit_each_size, gears_no_frame, frame) {
    for (size_t size = 1; size < 80; size++) {
        unsigned char *bytes = malloc(size);
        REQUIRE(bytes);
        memcpy(bytes, pattern, size);
        gears_spawn(ctx, &sized_codes[size], bytes);
        SUBMIT(.code = &sized_codes[size], .arguments = bytes);
        free(bytes);
    }
    return gears_exit(ctx);
}

/* The first round fills the table and the free lists, without which the general path is taken. */
TEST(a_frame_of_any_small_size_is_copied_whole) {
    start_runtime(1);
    for (size_t size = 1; size < 80; size++) {
        pattern[size - 1] = (unsigned char)size;
        sized_codes[size] = (gears_code){.name = "sized", .run = check_bytes, .frame_size = size};
    }
    for (int round = 0; round < 4; round++) {
        SUBMIT(.code = &spawn_and_submit_each_size);
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    stop_runtime();
    ck_assert_int_eq(runs, 4L * 2 * 79);
}

TEST(a_copy_that_replaces_its_original_is_still_a_segment_of_its_own) {
    gears_table *table = NULL;
    REQUIRE_OK(gears_table_create(&table));
    start_runtime_with((gears_runtime_options){.workers = 1, .table = table});
    for (int task = 0; task < 2000; task++) {
        SUBMIT(.code = &count_run);
    }
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    gears_code copy = count_run;
    copy.run = wait_at_gate.run;
    REQUIRE_OK(gears_table_replace(table, &count_run, &copy));
    SUBMIT(.code = &wait_at_gate);
    test_await(&at_gate, 1);
    SUBMIT(.code = &copy);
    REQUIRE_OK(gears_table_replace(table, &count_run, &count_run));
    gate = 1;
    finish_runtime();
    REQUIRE(at_gate == 2 && runs == 2000);
    gears_table_destroy(table);
}

/* ---- Commuting updates and contributions. */

enum {
    SUBMITTERS = 3
};

static gears_gear *counters[SUBMITTERS];
static gears_gear *total;
static atomic_int finished_submitters;

GEARS_CODE(add_one_to_each, size_t, slot_count) {
    for (size_t slot = 0; slot < *slot_count; slot++) {
        ++*numbers_in(ctx, slot);
    }
    return gears_exit(ctx);
}

#define ADDS_ONE(count) .code = &add_one_to_each, .arguments = (&(size_t){count})

/* The threads name the counters in a ring, so to lock them in the order given would deadlock. */
static void *commute_and_contribute(void *first_counter) {
    gears_gear **first = first_counter;
    gears_gear *second = counters[(first - counters + 1) % SUBMITTERS];
    for (int round = 0; round < ROUNDS; round++) {
        SUBMIT(ADDS_ONE(3),
               GEARS_USES(gears_commute(*first), gears_reduce(total, GEARS_SUM(int64_t)),
                          gears_commute(second)));
    }
    finished_submitters++;
    return NULL;
}

TEST(no_update_or_contribution_is_lost_while_another_thread_closes_the_reduction) {
    start_runtime(2);
    total = make_number(0);
    for (size_t index = 0; index < SUBMITTERS; index++) {
        counters[index] = make_number(0);
    }
    gears_scope *recorder = begin_recording();
    RECORD(recorder, ADDS_ONE(1), GEARS_USES(gears_reduce(total, GEARS_SUM(int64_t))));
    RECORD(recorder, ADDS_ONE(1), GEARS_USES(gears_update(total)));
    gears_graph *closing = end_recording(recorder);
    pthread_t threads[SUBMITTERS];
    for (size_t index = 0; index < SUBMITTERS; index++) {
        REQUIRE(pthread_create(&threads[index], NULL, commute_and_contribute, &counters[index]) ==
                0);
    }
    int64_t added = 0;
    for (; finished_submitters < SUBMITTERS; added += 3) {
        REQUIRE_OK(gears_replay(scope, closing));
        SUBMIT(ADDS_ONE(1), GEARS_USES(gears_commute(total)));
        REQUIRE(read_number(total, 0) >= added + 3);
    }
    for (size_t index = 0; index < SUBMITTERS; index++) {
        pthread_join(threads[index], NULL);
    }
    for (size_t index = 0; index < SUBMITTERS; index++) {
        ck_assert_int_eq(read_number(counters[index], 0), 2L * ROUNDS);
    }
    ck_assert_int_eq(read_number(total, 0), (int64_t)SUBMITTERS * ROUNDS + added);
    gears_graph_destroy(closing);
    finish_runtime();
}

TEST_EACH(a_contribution_continues_only_a_reduction_of_its_scope_handle_and_operator, 4) {
    start_runtime(2);
    gears_scope *other = NULL;
    gears_gear *view = NULL;
    const gears_operator copy = mixing;
    total = make_vector(1);
    REQUIRE_OK(gears_scope_open(runtime, &other));
    REQUIRE_OK(gears_view(scope, total, &(gears_region){0, 0, 1, 1}, &view));
    SUBMIT(NUMBER(EARLIER), GEARS_USES(gears_write(total)));
    contribute(scope, _i == 0 ? view : total, 1, 3);
    gears_access fourth = gears_reduce(total, _i == 1 ? &copy : &mixing);
    REQUIRE_OK(gears_submit(_i == 2 ? other : scope,
                            &(gears_task){NUMBER(4), .precedence = 5, GEARS_USES(fourth)}));
    int64_t apart = mix(mix(EARLIER, pairwise(1, 3)), 4);
    ck_assert_int_eq(read_number(total, 0), _i == 3 ? mix(EARLIER, pairwise(1, 4)) : apart);
    REQUIRE_OK(gears_scope_close(other));
    finish_runtime();
}

TEST(a_commuting_update_comes_after_the_reduction_that_was_open) {
    start_runtime(2);
    total = make_number(EARLIER);
    contribute(scope, total, 1, 3);
    SUBMIT(NUMBER(4), GEARS_USES(gears_commute(total)));
    ck_assert_int_eq(read_number(total, 0), 4);
    finish_runtime();
}
