/* Starting the engine, for the public calls that need it and no particular GPU. */
#ifndef GEARS_CUDA_ENGINE_OPEN_H
#define GEARS_CUDA_ENGINE_OPEN_H

#include "cuda/core/engine.h"

/* For any thread: gives the runtime an engine if it has none. */
int gears_engine_open(gears_runtime *runtime, device_engine **engine);

#endif
