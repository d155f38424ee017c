#include "base/assert.h"

#include "support/test.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static bool exit_if_evaluated(void) {
    _exit(2);
}

static int status_of_child(bool holds) {
    pid_t child = fork();
    if (child == 0) {
        close(STDERR_FILENO);
        GEARS_ASSERT(holds && (SANITIZED || exit_if_evaluated()));
        _exit(0);
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child);
    return status;
}

TEST(an_assertion_aborts_under_a_sanitizer_and_is_otherwise_not_evaluated) {
    ck_assert_int_eq(status_of_child(true), 0);
    int status = status_of_child(false);
    REQUIRE(SANITIZED ? WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT : status == 0);
}
