#include "base/thread.h"

#include "base/error.h"

#include <string.h>

int gears_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument) {
    int error = pthread_create(thread, NULL, run, argument);
    if (error != 0) {
        return REFUSE(GEARS_ERROR_SYSTEM, "cannot start a %s thread: %s", name, strerror(error));
    }
    pthread_setname_np(*thread, name);
    return GEARS_OK;
}
