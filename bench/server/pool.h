#ifndef BENCH_SERVER_POOL_H
#define BENCH_SERVER_POOL_H

#include "server/server.h"

/* On uv_queue_work. Its threads are as many as UV_THREADPOOL_SIZE says at the first job. */
extern const back_end pool_back_end;

#endif
