/* Typed gears: their lives, parts and views; and loops, reductions and graphs over them. */
#include "cpp/support.hpp"

#include <array>
#include <numeric>
#include <string>

using gears::reduce, gears::span;

namespace {

/* It is associative, and does not commute. */
struct digits {
    int64_t value;
    int64_t scale;

    static digits identity() {
        return {0, 1};
    }
    static digits combine(digits earlier, digits later) {
        return {earlier.value * later.scale + later.value, earlier.scale * later.scale};
    }
};

} // namespace

TEST(a_span_is_const_only_if_its_gear_is_read) {
    gears::runtime runtime(1);
    const std::array<int, 3> source{1, 2, 3};
    auto from = runtime.borrow(source);
    auto to = runtime.create<int>(3);
    auto matrix = runtime.create<float>(2, 3);
    auto copy = [](auto x, auto y, auto m, auto work) {
        static_assert(std::is_same_v<decltype(x), span<const int>>);
        static_assert(std::is_same_v<decltype(y), span<int>>);
        static_assert(std::is_same_v<decltype(m), span<float, 2>>);
        REQUIRE(m.rows() == 2 && m.columns() == 3 && m.stride() == 3 && work.size() == 5);
        std::copy(x.begin(), x.end(), y.data());
    };
    runtime.submit(copy, read(from), write(to), write(matrix), gears::scratch<double>(5));
    runtime.submit([](span<const int> x, span<const float, 2> /*m*/) { REQUIRE(x[2] == 3); },
                   update(to), update(matrix));
    runtime.wait();
    REQUIRE(runtime.acquire(read(to))[1] == 2 && matrix.size() == 6);
}

TEST_EACH(borrowed_memory_is_whole_and_free_again_when_its_gear_is_destroyed, 2) {
    gears::runtime runtime(2);
    std::string text = "a";
    for (int round = 0; round < 2; round++) {
        auto gear = runtime.borrow(&text);
        auto append = [fails = _i == 1](auto own) {
            test_sleep_ms(5);
            own->append("b");
            if (fails) {
                throw own_error("late");
            }
        };
        runtime.submit(append, update(gear));
    }
    REQUIRE(text == "abb" && throws<own_error>("late", [&] { runtime.wait(); }) == (_i == 1));
}

TEST(tasks_that_a_destructor_can_never_wait_for_are_cancelled) {
    gears::runtime runtime(2);
    gears::scope other(runtime);
    gears::scope third(other);
    auto gate = runtime.copy_of(0);
    int value = 0;
    {
        auto held = runtime.acquire(update(gate));
        auto gear = third.borrow(&value);
        runtime.submit([](auto /*gate*/, int *x) { *x = 1; }, read(gate), update(gear));
        third.submit([](int *x) { *x = 2; }, write(gear));
    }
    REQUIRE(status_of([&] { runtime.wait(); }) == GEARS_ERROR_CANCELLED);
    REQUIRE(status_of([&] { third.wait(); }) == GEARS_ERROR_CANCELLED && value == 0);
}

TEST(arrays_and_containers_are_vectors) {
    gears::runtime runtime(1);
    int plain[3] = {1, 2, 3};
    auto copy = runtime.copy_of(span<int>(plain, 2));
    REQUIRE(runtime.borrow(plain).size() == 3 && runtime.copy_of(plain).size() == 3);
    REQUIRE(runtime.acquire(read(copy))[1] == 2);
}

TEST(a_gear_can_be_moved_even_into_a_task) {
    gears::runtime runtime(2);
    int value = 1;
    gears::gear<int, 0> gear;
    gear = runtime.copy_of(5);
    gear = runtime.borrow(&value);
    auto use = update(gear);
    runtime.submit([own = std::move(gear)](int *x) { *x = 2; }, use);
    runtime.wait();
    REQUIRE(*runtime.acquire(read(runtime.borrow(&value))) == 2);
}

TEST(an_empty_vector_is_a_gear) {
    gears::runtime runtime(1);
    std::vector<int> none;
    auto borrowed = runtime.borrow(none);
    auto copied = runtime.copy_of(none);
    size_t size = 1;
    runtime.submit([&](auto x, auto y) { size = x.size() + y.size(); }, update(borrowed),
                   read(copied));
    runtime.wait();
    REQUIRE(size == 0);
}

TEST(a_gear_from_c_must_have_the_right_shape) {
    gears::runtime runtime(1);
    auto matrix = runtime.create<int>(2, 3);
    REQUIRE(gears::gear_ref<int, 2>(matrix.handle()).region().rows == 2);
    REQUIRE_THROWS(gears::error, "shape", (void)gears::gear_ref<int>(matrix.handle()));
    REQUIRE_THROWS(gears::error, "size", (void)gears::gear_ref<double, 2>(matrix.handle()));
    gears_data data{};
    int value = 7;
    data.kind = GEARS_STRUCT;
    data.user = {&value, sizeof value};
    gears_gear *handle = nullptr;
    gears::scope_ref scope(runtime.handle());
    REQUIRE_OK(gears_create(scope.handle(), &data, &handle));
    REQUIRE(*scope.acquire(read(gears::gear_ref<int, 0>(handle))) == 7);
}

TEST(views_see_across_tiles_and_an_array_can_be_cut_again) {
    gears::runtime runtime(2);
    std::vector<int> cells(20, -1);
    auto grid = runtime.borrow(cells.data(), 4, 4, 5);
    auto fill = [](int number) {
        return [number](span<int, 2> tile) {
            for (size_t row = 0; row < tile.rows(); row++) {
                std::fill(tile.row(row).begin(), tile.row(row).end(), number);
            }
        };
    };
    for (auto tile : runtime.tile(grid, 2, 2)) {
        runtime.submit(fill(int(tile.region().row + tile.region().column / 2)), write(tile));
    }
    auto middle = runtime.view(grid, {1, 1, 2, 2});
    auto seen = runtime.create<int>(4);
    auto look = [](size_t i, auto from, auto to) { to[i] = from(i / 2, i % 2); };
    runtime.loop(4, look, read(middle), write(seen));
    runtime.unsplit(grid);
    runtime.submit(fill(9), write(runtime.split(grid, 4).back()));
    auto last_two = runtime.view(seen, 2, 2);
    REQUIRE(runtime.acquire(read(last_two))[0] == 2 && runtime.acquire(read(seen))[1] == 1);
    REQUIRE(runtime.acquire(read(grid))(3, 3) == 9 && cells[19] == -1);
}

TEST(a_loop_reduces_into_values_and_arrays_by_each_operator) {
    gears::runtime runtime(2);
    auto offset = runtime.copy_of(-20);
    auto total = runtime.copy_of(int64_t{1000});
    auto least = runtime.copy_of(0);
    auto most = runtime.copy_of(0.5F);
    auto counts = runtime.copy_of(std::vector<unsigned>(3));
    auto body = [](size_t i, const int *add, int64_t *sum, int *low, float *high, auto by_rest) {
        *sum += int64_t(i);
        *low = std::min(*low, int(i) + *add);
        *high = std::max(*high, float(i));
        by_rest[i % 3]++;
    };
    runtime.loop({10, 1010, 7}, body, read(offset), reduce<gears::sum>(total),
                 reduce<gears::minimum>(least), reduce<gears::maximum>(most),
                 reduce<gears::sum>(counts));
    REQUIRE(*runtime.acquire(read(total)) == 510500 && *runtime.acquire(read(least)) == -10);
    REQUIRE(*runtime.acquire(read(most)) == 1009 && runtime.acquire(read(counts))[1] == 334);
}

TEST(an_operator_of_ones_own_combines_in_order) {
    gears::runtime runtime(2);
    auto number = runtime.copy_of(digits::identity());
    auto append = [](size_t i, digits *own) { *own = digits::combine(*own, {int64_t(i), 10}); };
    runtime.loop({1, 10, 2}, append, reduce<digits>(number));
    REQUIRE(runtime.acquire(read(number))->value == 123456789);
}

TEST(a_graph_keeps_its_captures_until_it_and_its_replays_have_ended) {
    gears::runtime runtime(2);
    auto number = runtime.copy_of(1);
    auto goes_on = runtime.create<int32_t>();
    gears::graph doubling = runtime.record([&](gears::scope_ref recorder) {
        recorder.loop(
            1, [own = counted()](size_t /*i*/, int *x) { *x *= 2; }, update(number));
        recorder.submit(
            [own = counted()](const int *x, int32_t *more) { *more = *x < 100 ? 1 : 0; },
            read(number), write(goes_on));
    });
    runtime.replay(doubling);
    REQUIRE(*runtime.acquire(read(number)) == 2);
    {
        auto held = runtime.acquire(update(number));
        runtime.replay_while(doubling, goes_on, 20);
        doubling = {};
        REQUIRE(counted::alive == 2);
    }
    runtime.wait();
    REQUIRE(*runtime.acquire(read(number)) == 128 && counted::alive == 0);
}

TEST(a_recording_that_fails_destroys_its_captures) {
    gears::runtime runtime(1);
    auto refused = [&](auto last_step) {
        (void)runtime.record([&](gears::scope_ref recorder) {
            recorder.submit([own = counted()] {});
            last_step(recorder);
        });
    };
    REQUIRE_THROWS(own_error, "early",
                   refused([](auto /*recorder*/) { throw own_error("early"); }));
    REQUIRE_THROWS(gears::error, "mutable",
                   refused([](auto recorder) { recorder.submit([own = counted()]() mutable {}); }));
    REQUIRE_THROWS(gears::error, "cannot be recorded",
                   refused([](auto recorder) { recorder.wait(); }));
    REQUIRE(counted::alive == 0);
}

TEST(a_wait_that_cannot_end_or_times_out_throws) {
    gears::runtime runtime(1);
    auto number = runtime.copy_of(1);
    auto held = runtime.acquire(update(number));
    runtime.submit([](const int * /*x*/) {}, read(number));
    REQUIRE(status_of([&] { runtime.wait(); }) == GEARS_ERROR_STALLED);
    REQUIRE(status_of([&] { runtime.wait(1); }) == GEARS_ERROR_TIMEOUT);
    REQUIRE(status_of([&] { (void)runtime.acquire(read(number), 1); }) == GEARS_ERROR_TIMEOUT);
}
