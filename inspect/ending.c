#include "inspect/ending.h"

#include "inspect/explore/schedule.h"
#include "task/worker.h"

#include <signal.h>

enum {
    FATAL_SIGNALS = 5
};

static const struct {
    int number;
    const char *words;
} fatal_signals[FATAL_SIGNALS] = {{SIGABRT, "the program aborted"},
                                  {SIGSEGV, "a segmentation fault"},
                                  {SIGBUS, "a bus error"},
                                  {SIGFPE, "an arithmetic fault"},
                                  {SIGILL, "an illegal instruction"}};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of all that follows */
static list_link watched = {&watched, &watched};
static size_t scheduler_count;
static struct sigaction earlier_actions[FATAL_SIGNALS];
static bool knows_of_forks;

/* It reads the list with no lock, since the process is dying. */
static const inspector *inspector_of_this_thread(void) {
    const inspector *found = NULL;
    LIST_EACH (link, &watched) {
        const inspector *tools = CONTAINER_OF(link, inspector, link);
        bool is_ours = gears_this_worker ? gears_this_worker->runtime == tools->runtime
                                         : pthread_equal(tools->opener, pthread_self());
        found = tools->scheduler && (is_ours || !found) ? tools : found;
    }
    return found;
}

/* The earlier handler follows: a faulting instruction is run again when we return. */
static void on_fatal_signal(int number, siginfo_t *details, void *context) {
    (void)context;
    size_t index = 0;
    while (index + 1 < FATAL_SIGNALS && fatal_signals[index].number != number) {
        index++;
    }
    const inspector *tools = inspector_of_this_thread();
    if (tools) {
        gears_scheduler_last_words(tools->scheduler, fatal_signals[index].words);
    }
    sigaction(number, &earlier_actions[index], NULL);
    if (details->si_code <= 0) {
        raise(number);
    }
}

static void catch_signals(void) {
    struct sigaction action = {.sa_sigaction = on_fatal_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t index = 0; index < FATAL_SIGNALS; index++) {
        sigaction(fatal_signals[index].number, &action, &earlier_actions[index]);
    }
}

/* A handler that the program has set meanwhile stays. */
static void restore_signals(void) {
    for (size_t index = 0; index < FATAL_SIGNALS; index++) {
        struct sigaction current;
        sigaction(fatal_signals[index].number, NULL, &current);
        if (current.sa_sigaction == on_fatal_signal) {
            sigaction(fatal_signals[index].number, &earlier_actions[index], NULL);
        }
    }
}

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void give_lock(void) {
    pthread_mutex_unlock(&lock);
}

/* The parent writes what was inherited. */
static void start_afresh_in_child(void) {
    list_init(&watched);
    scheduler_count = 0;
    restore_signals();
    give_lock();
}

void gears_ending_watch(inspector *tools) {
    take_lock();
    if (!knows_of_forks) {
        knows_of_forks = pthread_atfork(take_lock, give_lock, start_afresh_in_child) == 0;
    }
    list_append(&watched, &tools->link);
    if (tools->scheduler && scheduler_count++ == 0) {
        catch_signals();
    }
    give_lock();
}

static void remove_watched(inspector *tools) {
    list_remove(&tools->link);
    if (tools->scheduler && --scheduler_count == 0) {
        restore_signals();
    }
}

bool gears_ending_forget(inspector *tools) {
    take_lock();
    bool was_watched = !list_is_empty(&tools->link);
    if (was_watched) {
        remove_watched(tools);
    }
    give_lock();
    return was_watched;
}

/* It comes after the program's own exit handlers, which may destroy runtimes. */
__attribute__((destructor)) static void report_at_exit(void) {
    take_lock();
    LIST_EACH (link, &watched) {
        inspector *tools = CONTAINER_OF(link, inspector, link);
        remove_watched(tools);
        if (tools->scheduler && tools->scheduler->is_explored) {
            gears_scheduler_last_words(tools->scheduler, "the program exited");
        }
        gears_inspector_write(tools);
    }
    give_lock();
}
