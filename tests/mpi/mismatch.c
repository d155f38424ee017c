/* Ranks that do not make the same calls. */
#include "ranks.h"

static const char different[] = "the ranks have submitted different graphs";

/* No message of the broken scope may reach the next. */
static void require_broken(int status, const char *words) {
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), status, words);
    REQUIRE_ERROR(gears_submit(scope, &(gears_task){.code = &count_run}), status, words);
    MPI_Barrier(MPI_COMM_WORLD);
    REQUIRE(close_ranks() == status);
    open_ranks();
    REQUIRE(read_number(make_on(1, 3), 2) == 2);
    REQUIRE_OK(close_ranks());
}

typedef enum {
    ONLY_SENDER,
    ONLY_RECEIVER,
    EACH_WAITS,
    OTHER_SEGMENT,
    OTHER_SHAPE,
    OTHER_OWNER,
    ONE_ACQUIRES,
    ONE_DESTROYS,
    DIFFERENCES
} difference;

TEST_EACH(every_rank_is_told_and_none_hangs, 2 * DIFFERENCES) {
    difference kind = (difference)(_i / 2);
    size_t length = _i % 2 ? LARGE : 1;
    open_ranks();
    gears_gear *first = make_on(kind == OTHER_OWNER && rank == 1 ? 2 : 0,
                                length + (kind == OTHER_SHAPE && rank == 0));
    gears_gear *second = make_on(1, length);
    if (kind == ONE_ACQUIRES && rank == 1) {
        REQUIRE_ERROR(gears_acquire(scope, gears_read(first), GEARS_FOREVER, NULL),
                      GEARS_ERROR_INVALID, different);
    } else if (kind == ONE_DESTROYS && rank == 0) {
        REQUIRE_OK(gears_destroy(scope, first));
    } else if (kind == EACH_WAITS && rank == 0) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_update(first), gears_read(second)));
    } else if (!(kind == ONLY_SENDER && rank == 1) && !(kind == ONLY_RECEIVER && rank == 0)) {
        SUBMIT(.code = kind == OTHER_SEGMENT && rank == 0 ? &add_to : &count_run,
               GEARS_USES(gears_update(second), gears_read(first)));
    }
    require_broken(GEARS_ERROR_INVALID, different);
}

TEST_EACH(a_rank_that_runs_far_ahead_on_its_own_is_stopped_too, 2) {
    open_ranks();
    gears_gear *source = make_on(0, _i ? LARGE : 1);
    gears_gear *sum = make_on(1, _i ? LARGE : 1);
    int status = GEARS_OK;
    for (int task = 0; rank == 1 && status == GEARS_OK && task < 1000000; task++) {
        status = gears_submit(scope, &(gears_task){ADD(sum, source)});
    }
    REQUIRE(status == (rank == 1 ? GEARS_ERROR_INVALID : GEARS_OK));
    require_broken(GEARS_ERROR_INVALID, "one has made 2 calls on the scope, and another 3072");
}

TEST(one_rank_closes_while_the_others_wait) {
    open_ranks();
    if (rank > 0) {
        REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, different);
    }
    REQUIRE(close_ranks() == GEARS_ERROR_INVALID);
}

TEST(a_task_that_only_its_own_rank_refuses_breaks_the_scope_with_that_cause) {
    static const char words[] =
        "on rank 2, task 'count_run' was refused: gear 'empty' is read, but has no contents";
    gears_gear *empty = NULL;
    open_ranks();
    gears_gear *sum = make_on(0, 1);
    REQUIRE_OK(
        gears_mpi_create(scope, gears_named("empty", GEARS_VECTOR(int64_t, NULL, 1)), 2, &empty));
    int status = gears_submit(scope, &(gears_task){&count_run, GEARS_USES(gears_update(empty))});
    REQUIRE(status == (rank == 2 ? GEARS_ERROR_INVALID : GEARS_OK));
    gears_submit(scope, &(gears_task){ADD(sum, empty)});
    require_broken(GEARS_ERROR_INVALID, words);
}

typedef enum {
    OTHER_CUT,
    OTHER_TILE_OWNER,
    OTHER_VIEW,
    OTHER_OPERATOR,
    OTHER_RECORDING,
    OTHER_FIRST_TASK,
    ONE_MORE_REPLAY,
    OTHER_LIMIT,
    DIFFERENCES_IN_DATA
} difference_in_data;

/* `odd` is the way in which this rank differs. The first call that notices is the last. */
static int use_cut_array(int odd, size_t length) {
    gears_gear *whole = make_on(0, 2 * length);
    gears_gear *total = make_on(1, 1);
    gears_gear *flag = make_counter(2, 1000000000);
    gears_gear *parts[2];
    gears_gear *view = NULL;
    gears_graph *graph = NULL;
    TRY(gears_mpi_cut(scope, whole, 1, NULL, 2, (size_t[]){0, length - (odd == OTHER_CUT)},
                      (int[]){odd == OTHER_TILE_OWNER, 2}, parts));
    TRY(gears_view(scope, whole, &(gears_region){0, odd == OTHER_VIEW, 1, length + 1}, &view));
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = odd == OTHER_FIRST_TASK ? &endless : &count_run);
    const gears_operator *op = odd == OTHER_OPERATOR ? GEARS_MAX(int64_t) : GEARS_SUM(int64_t);
    RECORD(recorder, .code = &add_up, GEARS_USES(gears_reduce(total, op), gears_read(view)));
    RECORD(recorder, .code = odd == OTHER_RECORDING ? &count_run : &count_down,
           GEARS_USES(gears_update(flag), gears_update(view), gears_read(total)));
    TRY(gears_record_end(recorder, &graph));
    TRY(odd == ONE_MORE_REPLAY ? gears_replay(scope, graph) : GEARS_OK);
    TRY(gears_replay(scope, graph));
    return gears_replay_while(scope, graph, flag, UINT64_MAX - (odd == OTHER_LIMIT));
}

TEST_EACH(ranks_that_differ_in_a_cut_a_view_a_reduction_or_a_graph_are_told,
          2 * DIFFERENCES_IN_DATA) {
    open_ranks();
    int status = use_cut_array(rank == 2 ? _i / 2 : -1, _i % 2 ? LARGE : 2);
    REQUIRE(status == GEARS_OK || status == GEARS_ERROR_INVALID);
    require_broken(GEARS_ERROR_INVALID, different);
}
