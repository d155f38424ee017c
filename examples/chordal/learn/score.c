#include "chordal/learn/score.h"

#include "chordal/numbering.h"

#include <stdlib.h>

static const double prior_degrees = 3;

typedef struct {
    gears_range variables;
    const observations *data;
    const scorer *judge;
} prepare_frame;

/* A power of two goes first, which is exact and keeps any finite values from overflowing. */
static void standardise(double *values, size_t rows) {
    double largest = 0;
    for (size_t row = 0; row < rows; row++) {
        largest = fmax(largest, fabs(values[row]));
    }
    double origin = scalbn(values[0], -ilogb(largest));
    double sum = 0;
    for (size_t row = 0; row < rows; row++) {
        values[row] = scalbn(values[row], -ilogb(largest)) - origin;
        sum += values[row];
    }
    double squares = 0;
    for (size_t row = 0; row < rows; row++) {
        values[row] -= sum / (double)rows;
        squares += values[row] * values[row];
    }
    double deviation = sqrt(squares / (double)(rows - 1));
    for (size_t row = 0; row < rows; row++) {
        values[row] /= deviation;
    }
}

GEARS_CODE(standardise_columns, prepare_frame, frame) {
    for (size_t variable = frame->variables.begin; variable < frame->variables.end; variable++) {
        standardise(frame->data->values + variable * frame->data->rows, frame->data->rows);
    }
    return gears_exit(ctx);
}

/* Each sum is taken in one order, so the result is the same on any number of workers. */
GEARS_CODE(multiply_columns, prepare_frame, frame) {
    const observations *data = frame->data;
    double *products = frame->judge->products;
    for (size_t one = frame->variables.begin; one < frame->variables.end; one++) {
        for (size_t other = 0; other <= one; other++) {
            double sum = one == other;
            for (size_t row = 0; row < data->rows; row++) {
                sum +=
                    data->values[one * data->rows + row] * data->values[other * data->rows + row];
            }
            products[one * data->variables + other] = sum;
            products[other * data->variables + one] = sum;
        }
    }
    return gears_exit(ctx);
}

static int compare_partners(const void *one, const void *other, void *row) {
    double first = fabs(((const double *)row)[*(const uint32_t *)one]);
    double second = fabs(((const double *)row)[*(const uint32_t *)other]);
    return first != second ? COMPARE(second, first) : compare_uint32(one, other);
}

GEARS_CODE(rank_partners, prepare_frame, frame) {
    size_t count = frame->judge->variables;
    for (size_t variable = frame->variables.begin; variable < frame->variables.end; variable++) {
        uint32_t *partners = frame->judge->partners + variable * count;
        for (uint32_t other = 0; other < count; other++) {
            partners[other] = other;
        }
        qsort_r(partners, count, sizeof *partners, compare_partners,
                frame->judge->products + variable * count);
    }
    return gears_exit(ctx);
}

static double gamma_step(double degrees) {
    return lgamma((degrees + 1) / 2) - lgamma(degrees / 2);
}

scorer scorer_make(gears_scope *scope, observations *data, double edge_prior) {
    size_t count = data->variables;
    program_need_memory((double)(count * count * (sizeof(double) + sizeof(uint32_t))));
    scorer judge = {data->variables, (double)data->rows - 1,
                    .edge_odds = log(edge_prior) - log1p(-edge_prior)};
    judge.products = arena_allocate(&judge.memory, count * count, sizeof(double));
    judge.fixed_gain = arena_allocate(&judge.memory, count, sizeof(double));
    judge.partners = arena_allocate(&judge.memory, count * count, sizeof(uint32_t));
    for (uint32_t shared = 0; shared < count; shared++) {
        judge.fixed_gain[shared] = judge.edge_odds - gamma_step(prior_degrees + shared) +
                                   gamma_step(prior_degrees + judge.freedom + shared);
    }
    prepare_frame all = {{0, count, 0}, data, &judge};
    program_loop(scope, &standardise_columns, &all);
    program_loop(scope, &multiply_columns, &all);
    program_loop(scope, &rank_partners, &all);
    return judge;
}

gain_question question_of_size(const scorer *judge, uint32_t size) {
    return (gain_question){.size = size,
                           .degrees = prior_degrees + judge->freedom + size - 2,
                           .gain = judge->fixed_gain[size - 2]};
}

/* The score of the first `size` members of a set whose factor is given. The prior's matrix is the
 * identity, and the powers of pi in the two multivariate gamma functions cancel. */
static double score_set(const scorer *judge, const double *factor, uint32_t size) {
    double before = prior_degrees + size - 1;
    double after = before + judge->freedom;
    double score = -judge->freedom * size / 2 * log(M_PI);
    for (uint32_t member = 0; member < size; member++) {
        score += lgamma((after - member) / 2) - lgamma((before - member) / 2);
        score -= after * log(factor[triangle(member + 1) - 1]);
    }
    return score;
}

double score_model(const scorer *judge, const graph *model) {
    numbering order = numbering_make(model);
    numbering_pack(&order, 0, model->vertices);
    uint32_t *members = arena_allocate(&order.memory, model->vertices, sizeof *members);
    bool is_chordal = numbering_find_flaw(&order, 0, model->vertices) == NO_VERTEX;
    double score = is_chordal ? model->edges * judge->edge_odds : NAN;
    for (uint32_t number = 0; number < order.clique_count && !isnan(score); number++) {
        uint32_t size = clique_members(&order, number, members);
        double *factor = program_allocate(triangle(size), sizeof *factor);
        score += factorise((posterior){judge->products, judge->variables}, members, size, factor)
                     ? score_set(judge, factor, size) -
                           score_set(judge, factor, separator_size(&order, number))
                     : NAN;
        free(factor);
    }
    arena_free(&order.memory);
    return score;
}
