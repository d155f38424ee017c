#include "common/matrix_market.h"

#include <inttypes.h>

matrix_size read_matrix_size(field_reader *in) {
    if (!is_one_of(in->fields[2], "coordinate")) {
        lines_fail(&in->lines, "only a matrix in coordinate form can be read");
    }
    fields_next(in);
    uint64_t rows = fields_number(in, 0, "the number of rows");
    uint64_t columns = fields_number(in, 1, "the number of columns");
    if (rows != columns) {
        lines_fail(&in->lines, "the matrix is not square: it is %" PRIu64 " by %" PRIu64, rows,
                   columns);
    }
    return (matrix_size){rows, fields_number(in, 2, "the number of entries")};
}
