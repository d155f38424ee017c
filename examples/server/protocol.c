#include "server/protocol.h"

#include "common/random.h"

#include <gears/status.h>

enum {
    STEPS_PER_TEST = 1024
};

int request_compute(request asked, uint32_t attempt, stop_test *must_stop, void *user,
                    uint64_t *value) {
    if (asked.fault == ALWAYS_FAILS || (asked.fault == FAILS_ONCE && attempt == 1)) {
        return GEARS_ERROR_FAILED;
    }
    uint64_t steps = asked.fault == HANGS_ONCE && attempt == 1 ? UINT64_MAX : asked.steps;
    uint64_t hash = asked.id;
    for (uint64_t step = 0; step < steps; step++) {
        if (step % STEPS_PER_TEST == 0 && must_stop(user)) {
            return GEARS_ERROR_CANCELLED;
        }
        hash = random_mix(hash);
    }
    *value = hash;
    return GEARS_OK;
}
