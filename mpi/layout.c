#include "mpi/layout.h"

#include "task/data/gear.h"

#include <limits.h>
#include <string.h>

enum {
    BLOCK = 1 << 30
};

/* MPI counts in ints. So this is some blocks of `count` items, `pitch` bytes apart, and the rest.
 */
static MPI_Datatype repeated(MPI_Datatype item, size_t count, size_t pitch) {
    MPI_Datatype block = MPI_DATATYPE_NULL;
    MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, MPI_DATATYPE_NULL};
    MPI_Datatype whole = MPI_DATATYPE_NULL;
    if (count <= BLOCK) {
        MPI_Type_create_hvector((int)count, 1, (MPI_Aint)pitch, item, &whole);
        return whole;
    }
    MPI_Type_create_hvector(BLOCK, 1, (MPI_Aint)pitch, item, &block);
    MPI_Type_create_hvector((int)(count / BLOCK), 1, (MPI_Aint)(pitch * BLOCK), block, &parts[0]);
    MPI_Type_create_hvector((int)(count % BLOCK), 1, (MPI_Aint)pitch, item, &parts[1]);
    MPI_Aint starts[] = {0, (MPI_Aint)(count / BLOCK * BLOCK * pitch)};
    MPI_Type_create_struct(2, (int[]){1, 1}, starts, parts, &whole);
    MPI_Type_free(&block);
    MPI_Type_free(&parts[0]);
    MPI_Type_free(&parts[1]);
    return whole;
}

message_layout gears_layout_make(const gears_array *array) {
    bool has_gaps = array_has_gaps(array);
    if (!has_gaps && array_bytes(array) <= INT_MAX) {
        return (message_layout){(int)array_bytes(array), MPI_BYTE};
    }
    size_t width = has_gaps ? array->columns * array->element_size : array_bytes(array);
    MPI_Datatype type = repeated(MPI_BYTE, width, 1);
    if (has_gaps) {
        MPI_Datatype row = type;
        type = repeated(row, array->rows, array->stride * array->element_size);
        MPI_Type_free(&row);
    }
    MPI_Type_commit(&type);
    return (message_layout){1, type};
}

void gears_layout_free(message_layout layout) {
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
