/* Random programs, submitted directly or replayed, must give the result of running them in
 * order. */
#include "random/program.h"

TEST_EACH(random_programs_give_the_serial_result_at_1_2_and_8_workers, 3) {
    compare_random_programs((machine_spec){.workers = (size_t[]){1, 2, 8}[_i]},
                            SANITIZED ? 250 : 1000);
}

TEST_EACH(so_do_those_that_record_and_replay, 3) {
    compare_random_programs((machine_spec){.workers = (size_t[]){1, 2, 8}[_i], .records = true},
                            SANITIZED ? 125 : 500);
}
