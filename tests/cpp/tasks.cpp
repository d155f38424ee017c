/* Lambdas as tasks: their order, their captures and their exceptions. */
#include "cpp/support.hpp"

#include <string>

using gears::context;

namespace {

void append_one(int *number) {
    *number = 10 * *number + 1;
}

struct append_two {
    void operator()(gears::span<int, 0> number) const {
        *number = 10 * *number + 2;
    }
};

void throw_own() {
    throw own_error("ours");
}

void throw_if(bool fails) {
    if (fails) {
        throw gears::error(GEARS_ERROR_LIMIT, "planned");
    }
}

enum ending {
    DONE,
    FAILED,
    SKIPPED,
    CANCELLED,
    REFUSED,
    ENDINGS
};

} // namespace

TEST(any_callable_is_a_task_and_they_run_in_order) {
    gears::runtime runtime(2);
    auto number = runtime.copy_of(0);
    runtime.submit(append_one, update(number));
    runtime.submit(append_two{}, update(number));
    runtime.submit([digit = 2](auto x) mutable { *x = 10 * *x + ++digit; }, update(number));
    runtime.submit([text = std::string("4")](auto x) { *x = 10 * *x + std::stoi(text); },
                   commute(number));
    REQUIRE(*runtime.acquire(read(number)) == 1234 && runtime.workers() == 2);
}

TEST(captures_keep_their_alignment_and_any_size) {
    struct alignas(256) aligned {
        int value;
    };
    struct large {
        int values[1000];
    };
    gears::runtime runtime(2);
    auto total = runtime.copy_of(0);
    large many{};
    many.values[999] = 4;
    runtime.submit([many](int *x) { *x += many.values[999]; }, update(total));
    auto add_if_aligned = [one = aligned{3}](int *x) {
        volatile auto address = reinterpret_cast<uintptr_t>(&one);
        *x += address % 256 == 0 ? one.value : 0;
    };
    runtime.submit(add_if_aligned, update(total));
    REQUIRE(*runtime.acquire(read(total)) == 7);
}

TEST_EACH(captures_are_destroyed_once_before_the_wait_returns_however_a_task_ends, ENDINGS) {
    const int statuses[] = {GEARS_OK, GEARS_ERROR_LIMIT, GEARS_ERROR_LIMIT, GEARS_ERROR_CANCELLED,
                            GEARS_ERROR_INVALID};
    gears::runtime runtime(2);
    auto number = _i == REFUSED ? runtime.create<int>() : runtime.copy_of(0);
    if (_i == SKIPPED) {
        runtime.submit([](int * /*x*/) { throw_if(true); }, write(number));
    } else if (_i == CANCELLED) {
        runtime.cancel();
    }
    int runs = 0;
    auto body = [&, own = counted()](const int * /*x*/) {
        runs++;
        throw_if(_i == FAILED);
    };
    int status = status_of([&] {
        runtime.submit(std::move(body), read(number));
        runtime.wait();
    });
    REQUIRE(status == statuses[_i] && runs == (_i <= FAILED) && counted::alive == 1);
}

TEST(a_wait_throws_the_exception_of_the_earliest_task_and_frees_the_others) {
    gears::runtime runtime(2);
    std::atomic<bool> others_are_submitted{false};
    runtime.submit([&] {
        await_flag(others_are_submitted);
        throw own_error("first");
    });
    for (int index = 0; index < 2000; index++) {
        runtime.submit(throw_own);
    }
    others_are_submitted = true;
    REQUIRE_THROWS(own_error, "first", runtime.wait());
    REQUIRE(own_error::alive == 0);
    runtime.wait();
}

TEST(anything_may_be_thrown) {
    gears::runtime runtime(1);
    runtime.submit([] { throw 42; });
    int caught = 0;
    try {
        runtime.wait();
    } catch (int number) {
        caught = number;
    }
    REQUIRE(caught == 42);
}

TEST(an_exception_comes_through_parents_loops_and_replays_to_its_own_scope) {
    gears::runtime runtime(2);
    gears::scope other(runtime);
    runtime.submit(
        [](context task) { task.submit([](context inner) { inner.submit(throw_own); }); });
    other.loop(1000, [](size_t index) {
        if (index == 777) {
            throw own_error("piece");
        }
    });
    REQUIRE_THROWS(own_error, "piece", other.wait());
    REQUIRE_THROWS(own_error, "ours", runtime.wait());
    auto graph = runtime.record([](gears::scope_ref recorder) { recorder.submit(throw_own); });
    other.replay(graph);
    REQUIRE_THROWS(own_error, "ours", other.wait());
    runtime.wait();
}

TEST(poison_is_an_error_with_the_exception_nested_in_it) {
    gears::runtime runtime(2);
    auto number = runtime.copy_of(0);
    runtime.submit([](int * /*x*/) { throw_own(); }, update(number));
    bool is_nested = false;
    try {
        (void)runtime.acquire(read(number));
    } catch (const gears::error &caught) {
        REQUIRE(caught.status() == GEARS_ERROR_SKIPPED && strstr(caught.what(), "ours"));
        is_nested = throws<own_error>("ours", [&] { std::rethrow_if_nested(caught); });
    }
    REQUIRE(is_nested);
}

TEST(a_message_names_the_type_of_its_task) {
    gears::runtime runtime(1);
    REQUIRE_THROWS(gears::error, "append_two' was refused",
                   runtime.submit(append_two{}, update(gears::gear_ref<int, 0>())));
    runtime.submit([&] { runtime.wait(); });
    REQUIRE(status_of([&] { runtime.wait(); }) == GEARS_ERROR_IN_SEGMENT);
}

TEST(a_task_cannot_open_a_scope_and_its_refused_child_is_destroyed) {
    gears::runtime runtime(1);
    runtime.submit([](context task) { gears::scope inner(task); });
    REQUIRE_THROWS(gears::error, "submit children", runtime.wait());
    runtime.submit([](context task) {
        task.submit([own = counted()](int * /*x*/) {}, update(gears::gear_ref<int, 0>()));
    });
    REQUIRE_THROWS(gears::error, "was refused", runtime.wait());
    REQUIRE(counted::alive == 0);
}

TEST(a_wait_that_runs_tasks_keeps_the_type_of_an_exception) {
    gears_runtime_options options{};
    options.flags = GEARS_RUNTIME_WAITS_RUN_TASKS;
    gears::runtime runtime(options);
    for (int round = 0; round < 100; round++) {
        runtime.submit([&] {
            REQUIRE(status_of([&] { runtime.wait(); }) == GEARS_ERROR_IN_SEGMENT);
            throw_own();
        });
        REQUIRE_THROWS(own_error, "ours", runtime.wait());
    }
}

TEST(children_use_what_their_parent_lends_or_makes_and_its_captures) {
    gears::runtime runtime(2);
    auto total = runtime.copy_of(0);
    auto parent = [terms = std::vector{1, 2, 3, 4}](context task, gears::gear_ref<int, 0> lent) {
        auto own = task.create<int>(terms.size());
        task.loop(
            terms.size(), [&terms](size_t i, auto x) { x[i] = terms[i]; }, write(own));
        for (auto half : task.split(own, 2)) {
            task.submit([](auto x, int *sum) { *sum += x[0] * x[1]; }, read(half), update(lent));
        }
    };
    runtime.submit(parent, order_only(update(total)));
    REQUIRE(*runtime.acquire(read(total)) == 14);
}

TEST(options_reach_the_scheduler) {
    gears::runtime runtime(1);
    std::atomic<bool> has_begun{false};
    std::atomic<bool> may_go_on{false};
    std::string order;
    runtime.submit([&] {
        has_begun = true;
        await_flag(may_go_on);
    });
    await_flag(has_begun);
    runtime.submit({GEARS_LOW}, [&] { order += 'd'; });
    runtime.submit({GEARS_NORMAL, 1}, [&] { order += 'c'; });
    runtime.loop({GEARS_NORMAL, 2}, 1, [&](size_t /*index*/) { order += 'b'; });
    runtime.submit({GEARS_HIGH}, [&] { order += 'a'; });
    gears::task_options blocking;
    blocking.is_blocking = true;
    runtime.submit(blocking, [&] { may_go_on = true; }); /* the one worker is busy */
    runtime.wait();
    ck_assert_str_eq(order.c_str(), "abcd");
}

TEST_EACH(a_destructor_waits_or_cancels_if_an_exception_is_leaving, 4) {
    bool throws_early = _i % 2 == 1;
    std::atomic<bool> has_begun{false};
    std::atomic<int> finished{0};
    auto work = [&](gears::scope_ref scope) {
        scope.submit([&, own = counted()](context task) {
            has_begun = true;
            do {
                test_sleep_ms(5);
            } while (throws_early && !task.is_cancelled());
            finished++;
        });
        await_flag(has_begun);
        if (throws_early) {
            throw_own();
        }
    };
    gears::runtime lasting(1);
    bool has_thrown = throws<own_error>(
        "ours", [&] { _i < 2 ? work(gears::runtime(1)) : work(gears::scope(lasting)); });
    REQUIRE(has_thrown == throws_early && finished == 1 && counted::alive == 0);
}
