#include <gears/gears.h>

#include <stdio.h>

extern const char least_ptx[];

int main(void) {
    printf("Gears %s\n%s", gears_version(), least_ptx);
    return 0;
}
