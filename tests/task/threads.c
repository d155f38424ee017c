/* The runtime's threads in a host's process: their signals, stacks, cores and number. */
#include "support/tasks.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

/* What a segment finds of the thread that it runs on. */
typedef struct {
    sigset_t blocked;
    size_t stack_size;
    cpu_set_t cores;
} thread_facts;

GEARS_CODE(learn_facts, thread_facts *, place) {
    thread_facts *facts = *place;
    pthread_attr_t attributes;
    REQUIRE(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstacksize(&attributes, &facts->stack_size);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, NULL, &facts->blocked);
    REQUIRE(sched_getaffinity(0, sizeof facts->cores, &facts->cores) == 0);
    return gears_exit(ctx);
}

/* Of a worker, or with `is_blocking` of a thread for blocking tasks. */
static thread_facts facts_of_thread(bool is_blocking) {
    thread_facts facts = {0};
    SUBMIT(.code = &learn_facts, .arguments = &(thread_facts *){&facts},
           .flags = is_blocking ? GEARS_BLOCKING : 0);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    return facts;
}

static sigset_t block_signal(int number) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

TEST(a_program_may_block_a_signal_after_creating_a_runtime_and_wait_for_it) {
    start_runtime_with((gears_runtime_options){.workers = 2, .flags = GEARS_RUNTIME_BLOCK_SIGNALS});
    for (int is_blocking = 0; is_blocking < 2; is_blocking++) {
        thread_facts facts = facts_of_thread(is_blocking);
        REQUIRE(sigismember(&facts.blocked, SIGTERM) && sigismember(&facts.blocked, SIGRTMIN));
        REQUIRE(!sigismember(&facts.blocked, SIGSEGV) && !sigismember(&facts.blocked, SIGPIPE));
    }
    sigset_t signals = block_signal(SIGTERM);
    REQUIRE(kill(getpid(), SIGTERM) == 0);
    int taken = 0;
    REQUIRE(sigwait(&signals, &taken) == 0 && taken == SIGTERM);
    finish_runtime();
}

TEST_EACH(without_the_flag_segments_have_the_signal_mask_of_the_runtimes_creator, 2) {
    block_signal(SIGUSR1);
    start_runtime(1);
    sigset_t own;
    pthread_sigmask(SIG_SETMASK, NULL, &own);
    REQUIRE(sigismember(&own, SIGUSR1) && !sigismember(&own, SIGTERM));
    block_signal(SIGUSR2);
    thread_facts facts = facts_of_thread(_i);
    REQUIRE(sigismember(&facts.blocked, SIGUSR1));
    REQUIRE(!sigismember(&facts.blocked, SIGUSR2) && !sigismember(&facts.blocked, SIGTERM));
    finish_runtime();
}

static void limit_stack(rlim_t bytes) {
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_STACK, &limit) == 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    REQUIRE(setrlimit(RLIMIT_STACK, &limit) == 0);
}

/* libc's default is made as small as musl's. */
TEST_EACH(stacks_have_8_mib_or_the_limit_whichever_is_more, 3) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    REQUIRE(pthread_setattr_default_np(&small) == 0);
    limit_stack((rlim_t[]){1 << 20, RLIM_INFINITY, 24 << 20}[_i]);
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_STACK, &limit) == 0);
    bool counts = limit.rlim_cur != RLIM_INFINITY && limit.rlim_cur > 8 << 20;
    start_runtime(1);
    for (int is_blocking = 0; is_blocking < 2; is_blocking++) {
        ck_assert_uint_eq(facts_of_thread(is_blocking).stack_size,
                          counts ? limit.rlim_cur : 8 << 20);
    }
    finish_runtime();
}

TEST_EACH(the_stack_size_is_an_option, 2) {
    size_t size = _i ? 40 << 20 : 2 << 20;
    start_runtime_with((gears_runtime_options){.workers = 1, .stack_size = size});
    REQUIRE(facts_of_thread(false).stack_size == size && facts_of_thread(true).stack_size == size);
    finish_runtime();
}

TEST(a_stack_that_is_too_small_or_too_large_is_refused) {
    REQUIRE_ERROR(gears_runtime_create(&(gears_runtime_options){.stack_size = 8}, &runtime),
                  GEARS_ERROR_INVALID, "a stack of 8 bytes");
    REQUIRE_ERROR(
        gears_runtime_create(&(gears_runtime_options){.stack_size = 1ULL << 60}, &runtime),
        GEARS_ERROR_SYSTEM, "with a stack of");
}

/* As OMP_PROC_BIND does to a program's first thread. Returns the cores that it had before. */
static cpu_set_t pin_to_one_core(void) {
    cpu_set_t before;
    cpu_set_t one;
    REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0);
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    return before;
}

TEST_EACH(a_pinned_thread_can_give_its_runtime_all_the_cores, 2) {
    size_t usable = gears_machine_cores();
    cpu_set_t before = pin_to_one_core();
    start_runtime(0);
    ck_assert_uint_eq(gears_runtime_workers(runtime), 1);
    stop_runtime();

    setenv("GEARS_CORES", _i ? " no list " : "ALL", 1);
    start_runtime_with((gears_runtime_options){.cores = _i ? "all" : NULL});
    ck_assert_uint_ge(gears_runtime_workers(runtime), usable);
    ck_assert_uint_eq(gears_machine_cores(), 1);
    for (int is_blocking = 0; is_blocking < 2; is_blocking++) {
        thread_facts facts = facts_of_thread(is_blocking);
        CPU_AND(&facts.cores, &facts.cores, &before);
        REQUIRE(CPU_EQUAL(&facts.cores, &before));
    }
    finish_runtime();
}

TEST(the_cores_can_be_named) {
    int core = sched_getcpu();
    char list[64];
    snprintf(list, sizeof list, "%d-%d, %d ", core, core, core);
    start_runtime_with((gears_runtime_options){.cores = list});
    thread_facts facts = facts_of_thread(false);
    REQUIRE(gears_runtime_workers(runtime) == 1 && CPU_COUNT(&facts.cores) == 1);
    REQUIRE(CPU_ISSET((size_t)core, &facts.cores));
    finish_runtime();
}

TEST(a_bad_list_of_cores_is_refused_with_its_source) {
    const char *lists[] = {"one", "3-1", "-1", ",", "0;1", "1-"};
    for (size_t index = 0; index < sizeof lists / sizeof *lists; index++) {
        REQUIRE_ERROR(
            gears_runtime_create(&(gears_runtime_options){.cores = lists[index]}, &runtime),
            GEARS_ERROR_INVALID, "the option `cores` is '");
    }
    setenv("GEARS_CORES", "8191-99999999999999999999999", 1);
    REQUIRE_ERROR(gears_runtime_create(NULL, &runtime), GEARS_ERROR_INVALID,
                  "GEARS_CORES names core 8191");
}

TEST(the_environment_gives_the_default_number_of_workers) {
    setenv("GEARS_WORKERS", " 5\r", 1);
    for (size_t given = 0; given < 2; given++) {
        start_runtime(given);
        ck_assert_uint_eq(gears_runtime_workers(runtime), given ? 1 : 5);
        stop_runtime();
    }
    const char *texts[] = {"many", "-1", "2.5", "2,4"};
    for (size_t index = 0; index < sizeof texts / sizeof *texts; index++) {
        setenv("GEARS_WORKERS", texts[index], 1);
        REQUIRE_ERROR(gears_runtime_create(NULL, &runtime), GEARS_ERROR_INVALID, texts[index]);
    }
    setenv("GEARS_WORKERS", "4097", 1);
    REQUIRE_ERROR(gears_runtime_create(NULL, &runtime), GEARS_ERROR_LIMIT, "GEARS_WORKERS is 4097");
}

static cpu_set_t cores_of_worker[2];

/* The blocking thread is started by a worker, and must not inherit its one core. */
GEARS_CODE(note_cores, thread_facts *, of_blocking_thread) {
    cpu_set_t *cores = &cores_of_worker[gears_worker_index(ctx)];
    REQUIRE(sched_getaffinity(0, sizeof *cores, cores) == 0);
    if (at_gate++ == 0) {
        SUBMIT_CHILD(.code = &learn_facts, .arguments = of_blocking_thread,
                     .flags = GEARS_BLOCKING);
    }
    test_await(&at_gate, 2);
    return gears_exit(ctx);
}

TEST_EACH(workers_are_pinned_only_on_request_and_to_cores_of_their_own, 3) {
    cpu_set_t all;
    REQUIRE(sched_getaffinity(0, sizeof all, &all) == 0);
    setenv("GEARS_PIN", _i == 2 ? "1" : "0", 1);
    start_runtime_with(
        (gears_runtime_options){.workers = 2, .flags = _i == 1 ? GEARS_RUNTIME_PIN_WORKERS : 0});
    thread_facts blocking = {0};
    SUBMIT(.code = &note_cores, .arguments = &(thread_facts *){&blocking});
    SUBMIT(.code = &note_cores, .arguments = &(thread_facts *){&blocking});
    finish_runtime();
    ck_assert_int_eq(CPU_COUNT(&cores_of_worker[0]), _i ? 1 : CPU_COUNT(&all));
    ck_assert_int_eq(CPU_COUNT(&cores_of_worker[1]), _i ? 1 : CPU_COUNT(&all));
    REQUIRE(CPU_EQUAL(&cores_of_worker[0], &cores_of_worker[1]) == (!_i || CPU_COUNT(&all) == 1));
    REQUIRE(CPU_EQUAL(&blocking.cores, &all));
}
