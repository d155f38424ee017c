/* Launching `__global__` functions. It is C++20, and needs a real GPU. */
#include "cpp/support.hpp"

#include <gears/reduce.cuh>

using gears::grid, gears::span;

namespace {

__device__ size_t own_index() {
    return size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

template <class T>
__global__ void axpy(T factor, span<const T> x, span<T> y) {
    if (own_index() < y.size()) {
        y[own_index()] += factor * x[own_index()];
    }
}

struct step {
    char unused;
    double amount;
};

__global__ void add(int count, double *__restrict__ values, step by) {
    if (own_index() < count) {
        values[own_index()] += by.amount;
    }
}

__global__ void add_up(span<const double> x, double *total) {
    gears::contribute<gears::sum>(total, own_index() < x.size() ? x[own_index()] : 0);
}

__global__ void copy_corner(span<const int, 2> from, span<int, 2> to) {
    size_t row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < to.rows() && own_index() < to.columns()) {
        to(row, own_index()) = from(row, own_index());
    }
}

__global__ void pass_through_memory(size_t last, span<int> scratch, span<int, 0> result) {
    extern __shared__ int shared[];
    shared[last] = 7;
    scratch[scratch.size() - 1] = shared[last];
    *result = scratch[2];
}

__global__ void do_nothing() {
}

gears_cuda_info gpu_info(gears::scope_ref scope) {
    gears_cuda_info info{};
    REQUIRE_OK(gears_cuda_describe(gears_runtime_of(scope.handle()), 0, &info));
    return info;
}

} // namespace

TEST(a_template_and_a_plain_kernel_run_in_order_with_lambdas_and_give_memory_back) {
    gears::runtime runtime(2);
    std::vector<double> result(1000, 1);
    {
        auto x = runtime.copy_of(std::vector<double>(1000, 2));
        auto y = runtime.borrow(result);
        runtime.launch<axpy<double>>(grid::over(y.size()), 3, read(x), update(y));
        runtime.loop(
            y.size(), [](size_t i, auto own) { own[i] *= 10; }, update(y));
        runtime.launch<add>({4, 250}, 999, update(y), step{0, 0.5});
    }
    runtime.wait();
    REQUIRE(result[0] == 70.5 && result[998] == 70.5 && result[999] == 70);
}

TEST(a_view_and_a_tile_have_their_own_strides) {
    gears::runtime runtime(2);
    std::vector<int> numbers(100 * 100);
    for (size_t index = 0; index < numbers.size(); index++) {
        numbers[index] = int(index);
    }
    auto from = runtime.borrow(numbers.data(), 100, 100);
    auto window = runtime.view(from, {10, 20, 35, 45});
    auto to = runtime.create<int>(70, 90);
    auto tile = runtime.tile(to, 2, 2)[3];
    runtime.launch<copy_corner>(grid::over(35, 45), read(window), write(tile));
    auto copied = runtime.acquire(read(tile));
    REQUIRE(copied(0, 0) == 1020 && copied(34, 44) == 4464);
}

TEST_EACH(any_grid_may_reduce, 3) {
    const size_t sizes[] = {0, 1000, 3000000};
    gears::runtime runtime(2);
    auto x = runtime.copy_of(std::vector<double>(sizes[_i], 2));
    auto total = runtime.copy_of(1.0);
    runtime.launch<add_up>(grid::over(x.size()), read(x), gears::reduce<gears::sum>(total));
    REQUIRE(*runtime.acquire(read(total)) == 1 + 2 * double(sizes[_i]));
}

TEST(a_kernel_has_scratch_and_much_shared_memory) {
    gears::runtime runtime(2);
    auto result = runtime.create<int>();
    runtime.launch<pass_through_memory>({1, 1, 60000}, 14999, gears::scratch<int>(3),
                                        write(result));
    REQUIRE(*runtime.acquire(read(result)) == 7);
}

/* The gears are on the GPU before the kernels have ever run, so the capture loads those. */
TEST(recorded_launches_are_one_cuda_graph) {
    gears::runtime runtime(2);
    auto x = runtime.copy_of(std::vector<double>(2000000, 1));
    auto y = runtime.copy_of(std::vector<double>(2000000, 0));
    auto total = runtime.copy_of(0.0);
    for (gears_gear *gear : {x.handle(), y.handle(), total.handle()}) {
        REQUIRE_OK(gears_prefetch(runtime.handle(), gear, GEARS_CUDA, 0));
    }
    runtime.wait();
    auto graph = runtime.record([&](gears::scope_ref to) {
        to.launch<axpy<double>>(grid::over(y.size()), 2, read(x), update(y));
        to.launch<add_up>(grid::over(y.size()), read(y), gears::reduce<gears::sum>(total));
        to.launch<add>({1, 1}, 1, update(total), step{0, 1});
    });
    for (int round = 0; round < 3; round++) {
        runtime.replay(graph);
    }
    runtime.wait();
    REQUIRE(*runtime.acquire(read(total)) == (2 + 4 + 6) * 2e6 + 3);
    ck_assert_int_eq(gpu_info(runtime).graphs, 3);
}

TEST(a_refused_launch_fails_alone_and_names_its_kernel) {
    gears::runtime runtime(2);
    runtime.launch<do_nothing>({1, 5000});
    REQUIRE_THROWS(gears::error, "do_nothing", runtime.wait());
    runtime.launch<do_nothing>({1, 1});
    runtime.wait();
    REQUIRE_THROWS(gears::error, "device 99", runtime.launch<do_nothing>({1, 1, 0, 99}));
    REQUIRE_THROWS(gears::error, "blocks", grid::over(SIZE_MAX));
}

TEST(a_coroutine_awaits_its_launches_and_moves_only_what_it_reads) {
    gears::runtime runtime(2);
    auto values = runtime.copy_of(std::vector<double>(100000, 0));
    int rounds = 0;
    auto iterate = [&](gears::context task, gears::gear_ref<double> x) -> gears::coroutine {
        auto total = task.copy_of(0.0);
        for (double sum = 0; sum < 1e6; rounds++) {
            co_await task.launch<add>(grid::over(x.size()), x.size(), update(x), step{0, 1});
            task.launch<add_up>(grid::over(x.size()), read(x), gears::reduce<gears::sum>(total));
            sum = *co_await read(total);
        }
    };
    runtime.submit(iterate, order_only(update(values)));
    runtime.wait();
    REQUIRE(rounds == 4 && gpu_info(runtime).downloaded < 1000);
}
