#include "prioritize/search/fitness.h"

#include "common/bits.h"

#include <math.h>
#include <string.h>

enum {
    LOOK_AHEAD = 4,      /* tests between a fetch and its use */
    FETCHED_ENTRIES = 48 /* after these the processor has seen the pattern */
};

/* A tick is a billionth of the unit, or as much more as keeps every sum exact as a double. */
problem problem_make(coverage *suite) {
    matrix table = matrix_compact(suite->tests.items, suite->tests.count, suite->statements.count);
    coverage_free_bits(suite);
    uint64_t *ticks = arena_allocate(&table.memory, table.tests, sizeof *ticks);
    problem job = {table, ticks, 1e9};
    double total = 0;
    for (size_t test = 0; test < table.tests; test++) {
        total += suite->has_times ? suite->tests.items[test].time : 1;
    }
    while (total * job.ticks_per_unit > 0x1p52) {
        job.ticks_per_unit /= 10;
    }
    for (size_t test = 0; test < table.tests; test++) {
        double time = suite->has_times ? suite->tests.items[test].time : 1;
        job.ticks[test] = (uint64_t)llround(time * job.ticks_per_unit);
    }
    return job;
}

progress progress_make(const matrix *table, arena *memory) {
    progress state = {table, arena_allocate(memory, table->words, sizeof(uint64_t)), 0};
    progress_restart(&state);
    return state;
}

void progress_restart(progress *state) {
    const matrix *table = state->table;
    memset(state->uncovered, 0xff, table->words * sizeof(uint64_t));
    state->uncovered[table->words - 1] >>= 64 * table->words - table->columns;
    state->open_words = table->words;
}

static uint32_t weigh(const uint32_t *weights, size_t word, uint64_t bits) {
    uint32_t sum = 0;
    for (; bits; bits &= bits - 1) {
        sum += weights[lowest_bit(word, bits)];
    }
    return sum;
}

uint32_t progress_gain(const progress *state, size_t test) {
    const matrix *table = state->table;
    uint32_t gain = 0;
    for (size_t entry = table->starts[test];
         entry < table->starts[test + 1] && table->places[entry] < state->open_words; entry++) {
        uint32_t word = table->places[entry];
        gain += weigh(table->weights, word, table->bits[entry] & state->uncovered[word]);
    }
    return gain;
}

static void close_words(progress *state) {
    while (state->open_words > 0 && !state->uncovered[state->open_words - 1]) {
        state->open_words--;
    }
}

uint32_t progress_take(progress *state, size_t test) {
    const matrix *table = state->table;
    uint32_t gain = progress_gain(state, test);
    for (size_t entry = table->starts[test]; entry < table->starts[test + 1]; entry++) {
        state->uncovered[table->places[entry]] &= ~table->bits[entry];
    }
    close_words(state);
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
    arena memory = {0};
    progress state = progress_make(table, &memory);
    for (; state.open_words > 0; order++) {
        count_in(&score, progress_take(&state, *order), ticks ? ticks[*order] : 0);
    }
    arena_free(&memory);
    return score;
}

tidier tidier_make(const problem *job) {
    const matrix *table = &job->coverage;
    tidier room = {.job = job};
    room.state = progress_make(table, &room.memory);
    room.additions = arena_reserve(&room.memory, table->columns + 1, sizeof(addition));
    room.gains = arena_allocate(&room.memory, table->tests, sizeof(uint32_t));
    room.raw = arena_reserve(&room.memory, table->tests + 1, sizeof(uint32_t));
    return room;
}

/* Tests come in no order that the processor could foresee. If this were not inlined early, gcc
 * would take it for a function with no effect. */
__attribute__((always_inline)) static inline void fetch_row(const matrix *table, size_t test) {
    size_t first = table->starts[test];
    for (size_t entry = first; entry < first + FETCHED_ENTRIES && entry < table->starts[test + 1];
         entry += 8) {
        __builtin_prefetch(&table->bits[entry]);
        __builtin_prefetch(&table->places[entry]);
    }
}

/* The search's inner loop. Whether a word adds anything cannot be predicted, so it is always
 * written down, and overwritten if it does not. Returns the end of the additions. */
static addition *note_additions(progress *state, size_t test, uint32_t position, addition *next) {
    const uint32_t *places = state->table->places;
    const uint64_t *bits = state->table->bits;
    uint64_t *uncovered = state->uncovered;
    size_t open_words = state->open_words;
    size_t end = state->table->starts[test + 1];
    for (size_t entry = state->table->starts[test]; entry < end && places[entry] < open_words;
         entry++) {
        uint32_t word = places[entry];
        uint64_t added = bits[entry] & uncovered[word];
        uncovered[word] ^= added;
        *next = (addition){added, word, position};
        next += added != 0;
    }
    close_words(state);
    return next;
}

/* Returns the tests that it takes to cover everything. */
static size_t find_gains(tidier *room) {
    const matrix *table = &room->job->coverage;
    addition *end = room->additions;
    uint32_t position = 0;
    for (progress_restart(&room->state); room->state.open_words > 0; position++) {
        if (position + LOOK_AHEAD < table->tests) {
            fetch_row(table, room->raw[position + LOOK_AHEAD]);
        }
        end = note_additions(&room->state, room->raw[position], position, end);
    }
    for (const addition *next = room->additions; next < end; next++) {
        room->gains[next->position] += weigh(table->weights, next->word, next->bits);
    }
    return position;
}

order_score tidy_order(tidier *room, uint32_t *order) {
    uint32_t *raw = room->raw;
    size_t needed = find_gains(room);
    order_score score = {0};
    size_t idle = 0;
    for (size_t position = 0; position < needed; position++) {
        if (room->gains[position] > 0) {
            order[score.length] = raw[position];
            count_in(&score, room->gains[position], room->job->ticks[raw[position]]);
        } else {
            raw[idle++] = raw[position];
        }
        room->gains[position] = 0;
    }
    memcpy(order + score.length, raw, idle * sizeof *raw);
    memcpy(order + needed, raw + needed, (room->job->coverage.tests - needed) * sizeof *raw);
    return score;
}

double average_percentage(const matrix *table, order_score score) {
    double tests = (double)table->tests;
    return 1 - (double)score.positions / (tests * (double)table->statements) + 1 / (2 * tests);
}
