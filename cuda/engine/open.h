/* Starting the hub. */
#ifndef GEARS_CUDA_ENGINE_OPEN_H
#define GEARS_CUDA_ENGINE_OPEN_H

#include "cuda/core/hub.h"

/* For any thread: gives the runtime a hub if it has none. */
int gears_hub_open(gears_runtime *runtime, device_engine **engine);

#endif
