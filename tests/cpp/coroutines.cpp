/* Tasks that are coroutines of C++20. */
#include "cpp/support.hpp"

#include <span>

using gears::context, gears::coroutine;

namespace {

coroutine fib(context task, int n, int *result) {
    int first = n;
    int second = 0;
    if (n >= 2) {
        task.submit([n, &first](context child) { return fib(child, n - 1, &first); });
        task.submit([n, &second](context child) { return fib(child, n - 2, &second); });
        co_await task.join();
    }
    *result = first + second;
}

} // namespace

TEST(a_task_awaits_its_children_and_keeps_its_locals) {
    gears::runtime runtime(2);
    int result = 0;
    runtime.submit([&](context task) { return fib(task, 15, &result); });
    runtime.wait();
    REQUIRE(result == 610);
}

TEST(a_task_awaits_one_gear_while_its_other_children_go_on) {
    gears::runtime runtime(1);
    auto total = runtime.copy_of(0);
    auto parent = [&total, own = counted()](context task, int * /*total*/) -> coroutine {
        task.submit([](context child) -> coroutine { co_await child.sleep(3600 * 1000L); });
        for (int round = 1; round <= 3; round++) {
            task.submit([](int *sum) { *sum += 10; }, update(total));
            auto sum = co_await update(total);
            REQUIRE(*sum == 11 * round - 1 && counted::alive == 2);
            ++*sum;
        }
        task.cancel_children();
        co_await task.join();
    };
    runtime.submit(std::move(parent), update(total));
    runtime.wait();
    REQUIRE(*runtime.acquire(read(total)) == 33);
}

TEST(sleepers_hold_no_thread) {
    gears::runtime runtime(1);
    int asleep = 0;
    bool all_were_asleep = true;
    for (int index = 0; index < 100; index++) {
        runtime.submit([&](context task) -> coroutine {
            asleep++;
            gears_time time{};
            gears_time_start(&time);
            do {
                co_await task.sleep(2);
            } while (asleep < 100);
            gears_time_stop(&time);
            all_were_asleep &= time.elapsed_ns >= 2000000;
        });
    }
    runtime.wait();
    REQUIRE(asleep == 100 && all_were_asleep);
}

TEST_EACH(poison_or_a_refusal_ends_a_task_whose_locals_outlive_its_children, 2) {
    gears::runtime runtime(2);
    int alive_for_child = 0;
    runtime.submit([&](context task) -> coroutine {
        counted local;
        task.submit([&] {
            test_sleep_ms(20);
            alive_for_child = counted::alive;
        });
        auto number = _i == 0 ? task.copy_of(1) : gears::gear<int, 0>();
        task.submit([](int * /*x*/) { throw own_error("child"); }, write(number));
        if (_i == 0) {
            co_await read(number);
        }
        co_await task.join();
        REQUIRE(false);
    });
    REQUIRE_THROWS(std::runtime_error, _i == 0 ? "child" : "refused", runtime.wait());
    REQUIRE(alive_for_child == 1 && counted::alive == 0);
}

TEST(a_task_may_end_a_gear_early_and_borrow_its_memory_again) {
    gears::runtime runtime(2);
    int value = 0;
    runtime.submit([&](context task) -> coroutine {
        for (int round = 0; round < 3; round++) {
            auto gear = task.borrow(&value);
            task.submit([](int *x) { ++*x; }, update(gear));
            task.destroy(gear);
            co_await task.join();
        }
    });
    runtime.wait();
    REQUIRE(value == 3);
}

TEST(a_join_throws_a_childs_exception_and_the_task_may_go_on) {
    gears::runtime runtime(2);
    int caught = 0;
    runtime.submit([&caught](context task) -> coroutine {
        task.submit([] { throw own_error("child"); });
        try {
            co_await task.join();
        } catch (const own_error &) {
            caught++;
        }
        task.submit([] { throw own_error("again"); });
        co_await task.join();
        caught = 0;
    });
    REQUIRE_THROWS(own_error, "again", runtime.wait());
    REQUIRE(caught == 1 && own_error::alive == 0);
}

TEST_EACH(locals_and_captures_are_destroyed_once_if_a_wait_is_cancelled_or_refused, 2) {
    gears::runtime runtime(2);
    std::atomic<bool> has_begun{false};
    runtime.submit([&, own = counted()](context task) -> coroutine {
        counted local;
        auto gear = task.copy_of(1);
        has_begun = true;
        co_await task.sleep(_i == 0 ? 3600 * 1000 : -1);
        REQUIRE(false);
    });
    await_flag(has_begun);
    if (_i == 0) {
        runtime.cancel();
    }
    int status = status_of([&] { runtime.wait(); });
    REQUIRE(status == (_i == 0 ? GEARS_ERROR_CANCELLED : GEARS_ERROR_INVALID));
    REQUIRE(counted::alive == 0);
}

TEST(each_replay_starts_a_coroutine_anew_and_a_span_converts_to_the_standard_one) {
    gears::runtime runtime(2);
    auto values = runtime.copy_of(std::vector{1, 2});
    auto later = [](context task, std::span<int> x) -> coroutine {
        co_await task.sleep(1);
        x.back() *= 3;
    };
    auto graph = runtime.record([&](auto recorder) { recorder.submit(later, update(values)); });
    runtime.replay(graph);
    runtime.replay(graph);
    REQUIRE(runtime.acquire(read(values))[1] == 18);
}
