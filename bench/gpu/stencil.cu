#include "heat/rules.h"

/* One step of a square tile, from itself and the four beside it. At the plate's edge, the tile is
 * given as its own neighbour. So a plate that is one tile takes this kernel too. */
extern "C" __global__ void step_tile(size_t length, double *to, const double *own,
                                     const double *above, const double *below, const double *left,
                                     const double *right) {
    unsigned side = (unsigned)length;
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned last = side - 1;
    unsigned row = index / side;
    unsigned column = index % side;
    if (row > last) {
        return;
    }
    double point = own[index];
    auto beyond = [=](const double *tile, unsigned at) { return tile == own ? point : tile[at]; };
    to[index] = stepped(point, row > 0 ? own[index - side] : beyond(above, last * side + column),
                        row < last ? own[index + side] : beyond(below, column),
                        column > 0 ? own[index - 1] : beyond(left, index + last),
                        column < last ? own[index + 1] : beyond(right, index - last));
}
