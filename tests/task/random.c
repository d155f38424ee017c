#include "random/program.h"

TEST_EACH(random_programs_give_the_serial_result_at_1_2_and_8_workers, 3) {
    compare_random_programs((machine_spec){.workers = (size_t[]){1, 2, 8}[_i]}, 1000);
}
