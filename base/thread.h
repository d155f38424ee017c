#ifndef GEARS_BASE_THREAD_H
#define GEARS_BASE_THREAD_H

#include <pthread.h>

/* Starts a thread under a name that debuggers and `top` show, or says why the system refused. */
int gears_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

#endif
