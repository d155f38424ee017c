/* What an edge adds to a model's score. It is written once for the cores and the kernel. */
#ifndef EXAMPLES_CHORDAL_LEARN_GAIN_H
#define EXAMPLES_CHORDAL_LEARN_GAIN_H

#include "common/either.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const double *products; /* M: the identity, plus the standardised columns' sums of products */
    size_t variables;
} posterior;

/* Its members are the neighbours that the edge's ends share, and then the two ends. */
typedef struct {
    size_t members; /* where they start in the list of all questions' */
    size_t scratch; /* likewise, for the room that it needs */
    uint32_t size;
    uint32_t move;
    double degrees; /* of freedom: d in README.md */
    double gain;    /* it starts as the part that does not depend on the data */
} gain_question;

ON_EITHER size_t triangle(size_t rows) {
    return rows * (rows + 1) / 2;
}

/* Stores the Cholesky factor of the members' products, as a triangle with no gaps between its rows.
 * Returns false if there is none. */
ON_EITHER bool factorise(posterior data, const uint32_t *members, size_t size, double *factor) {
    for (size_t row = 0; row < size; row++) {
        double *own = factor + triangle(row);
        for (size_t column = 0; column <= row; column++) {
            const double *above = factor + triangle(column);
            double rest = data.products[members[row] * data.variables + members[column]];
            for (size_t index = 0; index < column; index++) {
                rest -= own[index] * above[index];
            }
            if (column == row && !(rest > 0)) {
                return false;
            }
            own[column] = column < row ? rest / above[column] : sqrt(rest);
        }
    }
    return true;
}

/* The factor's last corner is that of the ends' Schur complement. A failure gives NaN. */
ON_EITHER void answer_gain(posterior data, const uint32_t *members, double *scratch,
                           gain_question *question) {
    double *factor = scratch + question->scratch;
    if (!factorise(data, members + question->members, question->size, factor)) {
        question->gain = NAN;
        return;
    }
    double first = factor[triangle(question->size - 1) - 1];
    double shared = factor[triangle(question->size) - 2];
    double second = factor[triangle(question->size) - 1];
    double variance = shared * shared + second * second;
    question->gain -= log(first * first * variance) / 2 +
                      (question->degrees + 1) / 2 * log1p(-shared * shared / variance);
}

#endif
