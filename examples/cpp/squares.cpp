/* The README's program in C++. It prints the sum of the squares of 1 to 100. */
#include <gears/gears.hpp>

#include <cstdio>
#include <numeric>

int main() try {
    std::vector<double> values(100);
    std::iota(values.begin(), values.end(), 1);

    gears::runtime runtime;
    auto gear = runtime.borrow(values);
    auto total = runtime.copy_of(0.0);
    auto square = [](size_t i, auto x) { x[i] *= x[i]; };
    auto add_up = [](auto x, double *sum) { *sum += std::accumulate(x.begin(), x.end(), 0.0); };
    runtime.loop(gear.size(), square, update(gear));
    for (auto part : runtime.split(gear, 4)) {
        runtime.submit(add_up, read(part), gears::reduce<gears::sum>(total));
    }
    runtime.wait();
    std::printf("%g\n", *runtime.acquire(read(total)));
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
