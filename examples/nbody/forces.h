/* The forces of a cell list, as tasks. These exit on an error. */
#ifndef EXAMPLES_NBODY_FORCES_H
#define EXAMPLES_NBODY_FORCES_H

#include "common/gpu.h"
#include "nbody/cells.h"

extern const char nbody_ptx[]; /* empty in a build with no nvcc */

/* Adds the forces to the particles, and returns the totals. */
totals forces_compute(gears_scope *scope, gears_processor on, const cell_list *cells);

#endif
