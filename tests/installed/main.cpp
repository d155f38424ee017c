#include <gears/cuda.h>
#include <gears/gears.h>

#include <cstdio>

extern "C" const char least_ptx[];

int main() {
    std::printf("Gears %s\n%s", gears_version(), least_ptx);
    return 0;
}
