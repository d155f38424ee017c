/* For inspect/: reading back what a launch only reads, before and after it, to see if it wrote. */
#ifndef GEARS_CUDA_LAUNCH_AUDIT_H
#define GEARS_CUDA_LAUNCH_AUDIT_H

#include "cuda/core/hub.h"

/* Both block until the stream is empty. The second is for when the first has returned true. */
bool gears_audit_begin(task_record *task, device_stream *stream);
void gears_audit_end(task_record *task, device_stream *stream);

#endif
