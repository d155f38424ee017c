/* Starting threads with the right stack, signal mask, cores and name. See thread.h. */
#include "base/thread.h"

#include "base/compiler.h"
#include "base/error.h"

#include <string.h>
#include <sys/resource.h>

enum {
    LEAST_DEFAULT_STACK = 8 << 20
};

/* libc's own default is 2 MiB under an unlimited stack in glibc, and 128 KiB in musl. It counts
 * here too, since a program may have raised it. */
static size_t default_stack_size(void) {
    size_t size = 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_destroy(&attributes);
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        size = greater(size, limit.rlim_cur);
    }
    return greater(size, LEAST_DEFAULT_STACK);
}

void gears_thread_settings_init(thread_settings *settings) {
    *settings = (thread_settings){.stack_size = default_stack_size()};
    pthread_sigmask(SIG_SETMASK, NULL, &settings->blocked_signals);
}

void gears_thread_settings_fix_cores(thread_settings *settings) {
    core_set *cores = &settings->cores;
    settings->has_cores =
        settings->has_cores ||
        pthread_getaffinity_np(pthread_self(), sizeof cores->parts, cores->parts) == 0;
}

/* These come of what a thread itself does, or of a profiler that samples it. */
static const int synchronous[] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGTRAP,
                                  SIGSYS,  SIGABRT, SIGPIPE, SIGXFSZ, SIGPROF};

static sigset_t asynchronous_signals(void) {
    sigset_t signals;
    sigfillset(&signals);
    for (size_t index = 0; index < sizeof synchronous / sizeof *synchronous; index++) {
        sigdelset(&signals, synchronous[index]);
    }
    return signals;
}

sigset_t gears_thread_block_signals(void) {
    sigset_t signals = asynchronous_signals();
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    return before;
}

void gears_thread_take_signals(const thread_settings *settings) {
    sigset_t signals = asynchronous_signals();
    for (int number = 1; number <= SIGRTMAX; number++) {
        if (sigismember(&settings->blocked_signals, number) == 1) {
            sigdelset(&signals, number);
        }
    }
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

static int create(pthread_t *thread, size_t stack_size, thread_function *run, void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int error = pthread_attr_setstacksize(&attributes, stack_size);
    if (error == 0) {
        sigset_t mask = gears_thread_block_signals(); /* for the new thread to inherit */
        error = pthread_create(thread, &attributes, run, argument);
        thread_restore_signals(&mask);
    }
    pthread_attr_destroy(&attributes);
    return error;
}

int gears_thread_start(pthread_t *thread, const thread_settings *settings, const char *name,
                       thread_function *run, void *argument) {
    int error = create(thread, settings->stack_size, run, argument);
    if (error != 0) {
        return REFUSE(GEARS_ERROR_SYSTEM, "cannot start a %s thread with a stack of %zu KiB: %s",
                      name, settings->stack_size >> 10, strerror(error));
    }
    pthread_setname_np(*thread, name);
    if (settings->has_cores) {
        /* This fails only if all the cores have left the cpuset since. The thread then runs on
         * others. */
        pthread_setaffinity_np(*thread, sizeof settings->cores.parts, settings->cores.parts);
    }
    return GEARS_OK;
}

void gears_thread_pin(pthread_t thread, size_t index) {
    core_set cores;
    if (pthread_getaffinity_np(thread, sizeof cores.parts, cores.parts) == 0) {
        gears_cores_keep_one(&cores, index % core_set_count(&cores));
        pthread_setaffinity_np(thread, sizeof cores.parts, cores.parts);
    }
}

int gears_service_thread_start(pthread_t *thread, const thread_settings *settings, const char *name,
                               thread_function *run, void *argument) {
    thread_settings own = *settings;
    own.stack_size = greater(own.stack_size, LEAST_DEFAULT_STACK);
    return gears_thread_start(thread, &own, name, run, argument);
}
