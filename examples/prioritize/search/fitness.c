#include "prioritize/search/fitness.h"

#include "prioritize/bits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LOOK_AHEAD = 8 /* tests between a fetch and its use */
};

/* A tick is a billionth of the unit, or as much more as keeps every sum exact as a double. */
problem problem_make(matrix table, const double *times) {
    problem job = {table, program_allocate(table.tests, sizeof(uint64_t)), 1e9};
    double total = 0;
    for (size_t test = 0; test < table.tests; test++) {
        total += times ? times[test] : 1;
    }
    while (total * job.ticks_per_unit > 0x1p52) {
        job.ticks_per_unit /= 10;
    }
    for (size_t test = 0; test < table.tests; test++) {
        job.ticks[test] = (uint64_t)llround((times ? times[test] : 1) * job.ticks_per_unit);
    }
    return job;
}

void problem_free(problem *job) {
    matrix_free(&job->coverage);
    free(job->ticks);
}

progress progress_make(const matrix *table) {
    progress state = {table, program_allocate(table->words, sizeof(uint64_t)),
                      program_allocate(table->summary_words, sizeof(uint64_t)), 0};
    progress_restart(&state);
    return state;
}

static void fill_bits(uint64_t *words, size_t count) {
    memset(words, 0xff, count / 64 * sizeof *words);
    if (count % 64 > 0) {
        words[count / 64] = (UINT64_C(1) << count % 64) - 1;
    }
}

void progress_restart(progress *state) {
    fill_bits(state->uncovered, state->table->columns);
    fill_bits(state->summary, state->table->words);
    state->left = state->table->statements;
}

void progress_free(progress *state) {
    free(state->uncovered);
    free(state->summary);
}

static uint32_t weigh(const uint32_t *weights, size_t word, uint64_t bits) {
    uint32_t sum = 0;
    for (; bits; bits &= bits - 1) {
        sum += weights[lowest_bit(word, bits)];
    }
    return sum;
}

/* A summary's word `part`, for the words in which the test may add something. */
static uint64_t words_in_play(const progress *state, size_t test, size_t part) {
    const matrix *table = state->table;
    return table->summaries[test * table->summary_words + part] & state->summary[part];
}

uint32_t progress_gain(const progress *state, size_t test) {
    const uint64_t *row = matrix_row(state->table, test);
    uint32_t gain = 0;
    for (size_t part = 0; part < state->table->summary_words; part++) {
        for (uint64_t words = words_in_play(state, test, part); words; words &= words - 1) {
            size_t word = lowest_bit(part, words);
            gain += weigh(state->table->weights, word, row[word] & state->uncovered[word]);
        }
    }
    return gain;
}

uint32_t progress_take(progress *state, size_t test) {
    const uint64_t *row = matrix_row(state->table, test);
    uint32_t gain = 0;
    for (size_t part = 0; part < state->table->summary_words; part++) {
        for (uint64_t words = words_in_play(state, test, part); words; words &= words - 1) {
            size_t word = lowest_bit(part, words);
            uint64_t added = row[word] & state->uncovered[word];
            if (added) {
                gain += weigh(state->table->weights, word, added);
                state->uncovered[word] ^= added;
                state->summary[part] ^= (uint64_t)(state->uncovered[word] == 0) << word % 64;
            }
        }
    }
    state->left -= gain;
    return gain;
}

void order_as_given(uint32_t *order, size_t tests) {
    for (uint32_t test = 0; test < tests; test++) {
        order[test] = test;
    }
}

static void count_in(order_score *score, uint32_t gain, uint64_t ticks) {
    score->length++;
    score->positions += score->length * gain;
    score->ticks += ticks;
}

order_score score_order(const matrix *table, const uint64_t *ticks, const uint32_t *order) {
    order_score score = {0};
    progress state = progress_make(table);
    for (; state.left > 0; order++) {
        count_in(&score, progress_take(&state, *order), ticks ? ticks[*order] : 0);
    }
    progress_free(&state);
    return score;
}

/* Rows come in no order that the processor could foresee. */
static void fetch_ahead(const progress *state, const uint32_t *raw, size_t position) {
    const matrix *table = state->table;
    if (position + 2 * (size_t)LOOK_AHEAD >= table->tests) {
        return;
    }
    size_t later = raw[position + 2 * (size_t)LOOK_AHEAD];
    __builtin_prefetch(table->summaries + later * table->summary_words);
    size_t test = raw[position + LOOK_AHEAD];
    for (size_t part = 0; part < table->summary_words; part++) {
        for (uint64_t words = words_in_play(state, test, part); words; words &= words - 1) {
            __builtin_prefetch(matrix_row(table, test) + lowest_bit(part, words));
        }
    }
}

order_score tidy_order(progress *state, const uint64_t *ticks, uint32_t *raw, uint32_t *order) {
    order_score score = {0};
    size_t idle = 0;
    size_t position = 0;
    for (progress_restart(state); state->left > 0; position++) {
        fetch_ahead(state, raw, position);
        uint32_t test = raw[position];
        uint32_t gain = progress_take(state, test);
        if (gain > 0) {
            order[score.length] = test;
            count_in(&score, gain, ticks[test]);
        } else {
            raw[idle++] = test;
        }
    }
    memcpy(order + score.length, raw, idle * sizeof *raw);
    memcpy(order + position, raw + position, (state->table->tests - position) * sizeof *raw);
    return score;
}

double average_percentage(const matrix *table, order_score score) {
    double tests = (double)table->tests;
    return 1 - (double)score.positions / (tests * (double)table->statements) + 1 / (2 * tests);
}
