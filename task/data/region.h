/* Rectangles of an array. Within the library a gears_region is always counted from the first
 * element of the root. */
#ifndef GEARS_TASK_DATA_REGION_H
#define GEARS_TASK_DATA_REGION_H

#include <gears/gear.h>

#include "base/compiler.h"

static inline size_t region_end_row(const gears_region *region) {
    return region->row + region->rows;
}

static inline size_t region_end_column(const gears_region *region) {
    return region->column + region->columns;
}

static inline size_t region_elements(const gears_region *region) {
    return region->rows * region->columns;
}

/* An empty region is contained wherever its edges are. */
static inline bool region_contains(const gears_region *outer, const gears_region *inner) {
    return outer->row <= inner->row && region_end_row(inner) <= region_end_row(outer) &&
           outer->column <= inner->column && region_end_column(inner) <= region_end_column(outer);
}

/* It is empty if the two have no element in common. */
static inline gears_region region_common(const gears_region *a, const gears_region *b) {
    size_t row = greater(a->row, b->row);
    size_t column = greater(a->column, b->column);
    size_t end_row = greater(lesser(region_end_row(a), region_end_row(b)), row);
    size_t end_column = greater(lesser(region_end_column(a), region_end_column(b)), column);
    return (gears_region){row, column, end_row - row, end_column - column};
}

static inline bool regions_overlap(const gears_region *a, const gears_region *b) {
    gears_region common = region_common(a, b);
    return region_elements(&common) > 0;
}

/* The least region that contains both. */
static inline gears_region region_around(const gears_region *a, const gears_region *b) {
    size_t row = lesser(a->row, b->row);
    size_t column = lesser(a->column, b->column);
    return (gears_region){row, column, greater(region_end_row(a), region_end_row(b)) - row,
                          greater(region_end_column(a), region_end_column(b)) - column};
}

/* That rectangle of an array. */
static inline gears_array region_of_array(gears_array array, const gears_region *region) {
    array.pointer =
        (char *)array.pointer + (region->row * array.stride + region->column) * array.element_size;
    array.rows = region->rows;
    array.columns = region->columns;
    return array;
}

#endif
