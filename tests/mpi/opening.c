/* Opening a scope, and the calls that it refuses on every rank alike. */
#include "ranks.h"

#include "support/watch.h"

TEST(scopes_on_the_users_communicators_work_side_by_side_and_leave_those_alone) {
    MPI_Comm pair = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank > 0, -rank, &pair);
    MPI_Request own = MPI_REQUEST_NULL;
    int message = 0;
    MPI_Irecv(&message, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &own);
    open_ranks();
    gears_scope *whole = scope;
    gears_gear *of_all = make_on(2, LARGE);
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(of_all)));
    REQUIRE_OK(gears_mpi_open(runtime, pair, &scope));
    gears_gear *of_pair = NULL;
    REQUIRE_OK(gears_mpi_create(scope, GEARS_VECTOR(int64_t, &(int64_t){rank}, 1), 0, &of_pair));
    REQUIRE(read_number(of_pair, 0) == (rank > 0 ? 2 : 0));
    REQUIRE_ERROR(gears_destroy(scope, of_all), GEARS_ERROR_INVALID, "only its own gears");
    REQUIRE_OK(gears_scope_close(scope));
    scope = whole;
    REQUIRE(read_number(of_all, 4) == 41);
    REQUIRE_OK(close_ranks());
    MPI_Send(&(int){77}, 1, MPI_INT, rank, 5, MPI_COMM_WORLD);
    MPI_Wait(&own, MPI_STATUS_IGNORE);
    REQUIRE(message == 77);
    MPI_Comm_free(&pair);
}

GEARS_CODE(submit_from_task, gears_scope *, to) {
    return gears_submit(*to, &(gears_task){.code = &count_run});
}

TEST(mistakes_are_named_and_leave_the_scope_usable) {
    gears_gear *gear = NULL;
    open_ranks();
    gears_scope *local = gears_runtime_scope(runtime);
    gears_gear *shared = make_on(0, 2);
    REQUIRE_ERROR(gears_mpi_open(runtime, MPI_COMM_NULL, &(gears_scope *){NULL}),
                  GEARS_ERROR_INVALID, "communicator is null");
    REQUIRE_ERROR(gears_mpi_create(scope, GEARS_VALUE(int, NULL), 3, &gear), GEARS_ERROR_INVALID,
                  "rank 3, and there are 3");
    REQUIRE_ERROR(gears_mpi_create(scope, &(gears_data){.kind = GEARS_TIME}, 0, &gear),
                  GEARS_ERROR_INVALID, "an array or a struct");
    REQUIRE_ERROR(gears_mpi_create(local, GEARS_VALUE(int, NULL), 0, &gear), GEARS_ERROR_INVALID,
                  "needs a scope from gears_mpi_open");
    REQUIRE_ERROR(gears_mpi_tile(scope, GEARS_VECTOR(int, NULL, 1), 1, 2, (int[]){0, 0}, &gear),
                  GEARS_ERROR_INVALID, "cannot make 1 by 2");
    REQUIRE_ERROR(gears_create(scope, GEARS_VALUE(int, NULL), &gear), GEARS_ERROR_INVALID,
                  "is not for a distributed scope");
    REQUIRE_ERROR(gears_split(scope, shared, 1, &gear), GEARS_ERROR_INVALID,
                  "is not for a distributed scope");
    REQUIRE_ERROR(gears_submit(scope, &(gears_task){&count_run, GEARS_USES(gears_needs(1))}),
                  GEARS_ERROR_INVALID, "only its own gears");
    REQUIRE_ERROR(
        gears_submit(scope, &(gears_task){&count_run, .access_count = GEARS_MAX_SLOTS + 1}),
        GEARS_ERROR_LIMIT, "at most 65535");
    REQUIRE_ERROR(gears_submit(scope, NULL), GEARS_ERROR_INVALID, "has no code");
    REQUIRE_ERROR(gears_submit(local, &(gears_task){&count_run, GEARS_USES(gears_read(shared))}),
                  GEARS_ERROR_INVALID, "distributed");
    REQUIRE_ERROR(gears_bind(local, 1, shared), GEARS_ERROR_INVALID, "");
    REQUIRE_ERROR(gears_wait(scope, 10), GEARS_ERROR_INVALID, "only GEARS_FOREVER");
    REQUIRE_ERROR(gears_release(scope, shared), GEARS_ERROR_INVALID, "has not acquired");
    REQUIRE_ERROR(gears_runtime_destroy(runtime), GEARS_ERROR_INVALID,
                  "close the distributed scopes");
    REQUIRE_OK(gears_submit(local, &(gears_task){&submit_from_task, .arguments = &scope}));
    REQUIRE_ERROR(gears_wait(local, GEARS_FOREVER), GEARS_ERROR_IN_SEGMENT, "gears_submit blocks");
    REQUIRE(read_number(shared, 1) == 1);
    REQUIRE_OK(close_ranks());
}

TEST(a_handle_needs_a_place_and_is_null_after_a_refusal) {
    open_ranks();
    gears_data *data = GEARS_VECTOR(int, &(int){0}, 1);
    gears_gear *gears[] = {test_item(64), test_item(64)};
    gears_scope *other = scope;
    REQUIRE_ERROR(gears_mpi_open(runtime, MPI_COMM_WORLD, NULL), GEARS_ERROR_INVALID,
                  "the place for the handle is NULL");
    REQUIRE_ERROR(gears_mpi_create(scope, data, 0, NULL), GEARS_ERROR_INVALID,
                  "a place for the handle");
    REQUIRE_ERROR(gears_mpi_borrow(scope, data, 0, count_cleanup, &runs, NULL), GEARS_ERROR_INVALID,
                  "a place for the handle");
    REQUIRE_ERROR(gears_mpi_tile(scope, data, 1, 1, (int[]){0}, NULL), GEARS_ERROR_INVALID,
                  "a place for the handle");
    REQUIRE_ERROR(gears_mpi_describe(scope, NULL), GEARS_ERROR_INVALID, "description is NULL");
    REQUIRE_ERROR(gears_mpi_open(NULL, MPI_COMM_WORLD, &other), GEARS_ERROR_INVALID,
                  "the runtime is NULL");
    REQUIRE_ERROR(gears_mpi_create(scope, data, -1, &gears[0]), GEARS_ERROR_INVALID, "rank -1");
    REQUIRE_ERROR(gears_mpi_borrow(scope, NULL, 0, NULL, NULL, &gears[1]), GEARS_ERROR_INVALID,
                  "the data is NULL");
    REQUIRE_OK(close_ranks());
    REQUIRE(!other && !gears[0] && !gears[1] && runs == 0);
}

TEST(accesses_and_tiles_that_make_no_sense_are_refused) {
    open_ranks();
    gears_gear *gear = make_on(1, 2);
    gears_gear *tile = NULL;
    gears_access unmoved = gears_use(gear, GEARS_ORDER_ONLY);
    REQUIRE_ERROR(gears_submit(scope, &(gears_task){&count_run, GEARS_USES(unmoved)}),
                  GEARS_ERROR_INVALID, "access 0 has no valid mode");
    REQUIRE_ERROR(gears_acquire(scope, unmoved, GEARS_FOREVER, NULL), GEARS_ERROR_INVALID,
                  "the access has no valid mode");
    REQUIRE_ERROR(gears_mpi_tile(scope, GEARS_VECTOR(int, NULL, 1), 1, 1, NULL, &tile),
                  GEARS_ERROR_INVALID, "a list of owners");
    REQUIRE_ERROR(gears_mpi_tile(scope, GEARS_VECTOR(int, &(int){0}, 1), 1, 1, (int[]){0}, &tile),
                  GEARS_ERROR_INVALID, "an array with no pointer");
    REQUIRE(read_number(gear, 1) == 1);
    REQUIRE_OK(close_ranks());
}

static void refuse_outcome(const gears_outcome *told, void *user) {
    (void)user;
    ck_abort_msg("a refused task had the outcome %d", told->status);
}

TEST(callbacks_and_descriptors_are_refused) {
    open_ranks();
    gears_gear *gear = make_on(1, 2);
    gears_gear *other = make_on(2, 2);
    REQUIRE_ERROR(gears_submit(scope, &(gears_task){&count_run, .on_outcome = refuse_outcome}),
                  GEARS_ERROR_INVALID, "only one rank runs a task");
    REQUIRE_ERROR(gears_scope_descriptor(scope, &(int){0}), GEARS_ERROR_INVALID, "distributed");
    SUBMIT(ADD(gear, other));
    REQUIRE(read_number(gear, 1) == 2);
    REQUIRE_OK(close_ranks());
    REQUIRE(runs == 0);
}

TEST_EACH(only_its_own_call_cuts_a_distributed_gear_and_only_its_scope_has_views, 2) {
    open_ranks();
    gears_gear *gear = make_on(1, 2);
    gears_gear *parts[2];
    gears_scope *asked = _i ? gears_runtime_scope(runtime) : scope;
    const char *words = _i ? "distributed gear" : "is not for a distributed scope";
    REQUIRE_ERROR(
        gears_view(gears_runtime_scope(runtime), gear, &(gears_region){0, 1, 1, 1}, parts),
        GEARS_ERROR_INVALID, "distributed gear");
    REQUIRE_ERROR(gears_cut(asked, gear, 1, NULL, 2, (size_t[]){0, 1}, parts), GEARS_ERROR_INVALID,
                  words);
    REQUIRE_ERROR(gears_unsplit(asked, gear), GEARS_ERROR_INVALID, words);
    gears_region place = gears_region_of(gear);
    REQUIRE(place.row == 0 && place.column == 0 && place.rows == 1 && place.columns == 2);
    REQUIRE(read_number(gear, 1) == 1);
    REQUIRE_OK(close_ranks());
}

GEARS_CODE(add_one, gears_no_frame, frame) {
    ++*numbers_in(ctx, 0);
    return gears_exit(ctx);
}

GEARS_CODE(divide_among_children, gears_no_frame, frame) {
    gears_scope *own = gears_scope_of(ctx);
    gears_gear *whole = gears_slot_gear(ctx, 0);
    gears_gear *parts[2];
    gears_gear *view = NULL;
    REQUIRE_OK(gears_cut(own, whole, 1, NULL, 2, (size_t[]){0, 1}, parts));
    REQUIRE_OK(gears_view(own, whole, &(gears_region){0, 2, 1, 1}, &view));
    SUBMIT_CHILD(.code = &add_one, GEARS_USES(gears_commute(parts[1]), gears_scratch(8)));
    SUBMIT_CHILD(DIGIT(7), GEARS_USES(gears_update(view)));
    REQUIRE_OK(gears_unsplit(own, whole));
    SUBMIT_CHILD(.code = &add_one, GEARS_USES(gears_reduce(whole, GEARS_SUM(int64_t))));
    return gears_exit(ctx);
}

TEST(the_children_of_a_distributed_task_may_use_all_of_those) {
    open_ranks();
    gears_gear *gear = make_on(1, 3);
    SUBMIT(.code = &divide_among_children, GEARS_USES(gears_update(gear)));
    REQUIRE(read_number(gear, 0) == 1 && read_number(gear, 1) == 2 && read_number(gear, 2) == 27);
    REQUIRE_OK(close_ranks());
}

static void *use_from_another_thread(void *unused) {
    REQUIRE_ERROR(gears_submit(scope, &(gears_task){.code = &count_run}), GEARS_ERROR_INVALID,
                  "gears_submit is for the thread that opened");
    REQUIRE_ERROR(gears_scope_close(scope), GEARS_ERROR_INVALID,
                  "gears_scope_close is for the thread that opened");
    return unused;
}

TEST(only_the_thread_that_opened_a_scope_submits_to_it_or_closes_it) {
    open_ranks();
    pthread_t other;
    REQUIRE(pthread_create(&other, NULL, use_from_another_thread, NULL) == 0);
    pthread_join(other, NULL);
    REQUIRE_OK(close_ranks());
    REQUIRE(runs == 0);
}

TEST(if_one_rank_has_no_place_for_the_handle_none_opens) {
    start_runtime(1);
    REQUIRE_ERROR(gears_mpi_open(runtime, MPI_COMM_WORLD, rank == 1 ? NULL : &scope),
                  GEARS_ERROR_INVALID, rank == 1 ? "the place for the handle" : "another rank");
    stop_runtime();
}

TEST(if_one_rank_cannot_start_its_thread_none_opens) {
    start_runtime(1);
    if (rank == 2) {
        watch_fail_threads(0);
    }
    REQUIRE_ERROR(gears_mpi_open(runtime, MPI_COMM_WORLD, &scope), GEARS_ERROR_SYSTEM,
                  rank == 2 ? "gears-mpi thread" : "another rank");
    watch_fail_threads(1000);
    stop_runtime();
}
