/* An array's bytes as one message: as a derived type of MPI's, or packed. See transport.h. */
#include "mpi/transport/transport.h"

#include "task/data/gear.h"

#include <limits.h>
#include <string.h>

enum {
    BLOCK = 1 << 30
};

/* `count` elements, `pitch` bytes apart. MPICH copies a vector of single bytes one by one, so bytes
 * that touch must be a contiguous type. */
static MPI_Datatype run_of(MPI_Datatype element, size_t count, size_t pitch) {
    MPI_Datatype run = MPI_DATATYPE_NULL;
    if (element == MPI_BYTE && pitch == 1) {
        MPI_Type_contiguous((int)count, element, &run);
    } else {
        MPI_Type_create_hvector((int)count, 1, (MPI_Aint)pitch, element, &run);
    }
    return run;
}

/* The same for any count. MPI counts in ints, so a large one is whole blocks and a remainder. */
static MPI_Datatype repeated(MPI_Datatype element, size_t count, size_t pitch) {
    if (count <= BLOCK) {
        return run_of(element, count, pitch);
    }
    MPI_Datatype block = run_of(element, BLOCK, pitch);
    MPI_Datatype parts[] = {run_of(block, count / BLOCK, pitch * BLOCK),
                            run_of(element, count % BLOCK, pitch)};
    MPI_Aint starts[] = {0, (MPI_Aint)(count / BLOCK * BLOCK * pitch)};
    MPI_Datatype whole = MPI_DATATYPE_NULL;
    MPI_Type_create_struct(2, (int[]){1, 1}, starts, parts, &whole);
    MPI_Type_free(&block);
    MPI_Type_free(&parts[0]);
    MPI_Type_free(&parts[1]);
    return whole;
}

array_layout gears_layout_make(const gears_array *array) {
    bool has_gaps = array_has_gaps(array);
    if (!has_gaps && array_bytes(array) <= INT_MAX) {
        return (array_layout){(int)array_bytes(array), MPI_BYTE};
    }
    size_t width = has_gaps ? array->columns * array->element_size : array_bytes(array);
    MPI_Datatype type = repeated(MPI_BYTE, width, 1);
    if (has_gaps) {
        MPI_Datatype row = type;
        type = repeated(row, array->rows, array->stride * array->element_size);
        MPI_Type_free(&row);
    }
    MPI_Type_commit(&type);
    return (array_layout){1, type};
}

void gears_layout_free(array_layout layout) {
    if (layout.type != MPI_BYTE) {
        MPI_Type_free(&layout.type);
    }
}

void gears_layout_pack(const gears_array *array, char *body) {
    size_t width = array->columns * array->element_size;
    for (size_t row = 0; width > 0 && row < array->rows; row++) {
        const char *start = (char *)array->pointer + row * array->stride * array->element_size;
        memcpy(body + row * width, start, width);
    }
}

void gears_layout_unpack(const gears_array *array, const char *body) {
    size_t width = array->columns * array->element_size;
    for (size_t row = 0; width > 0 && row < array->rows; row++) {
        char *start = (char *)array->pointer + row * array->stride * array->element_size;
        memcpy(start, body + row * width, width);
    }
}
