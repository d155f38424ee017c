/* Keeping the measured times of segments, by size class and place. */
#include "task/place/cost.h"

#include <stdlib.h>

static const double an_hour_ns = 3600e9;

void gears_window_add(sample_window *window, double sample) {
    window->samples[window->count++ % WINDOW_LENGTH] = sample;
}

double gears_window_median(const sample_window *window) {
    const double *samples = window->samples;
    if (window->count < 2) {
        return samples[0];
    }
    double low = samples[0] < samples[1] ? samples[0] : samples[1];
    double high = samples[0] < samples[1] ? samples[1] : samples[0];
    if (window->count == 2 || samples[2] < low) {
        return low;
    }
    return samples[2] < high ? samples[2] : high;
}

static uint64_t size_class_of(size_t size) {
    return size == 0 ? 0 : 64 - (uint64_t)__builtin_clzll(size);
}

static segment_cost *add_cost(cost_table *table, const gears_code *code, uint64_t size_class) {
    if (table->by_class.count == MOST_SEGMENT_COSTS) {
        return NULL;
    }
    size_t name_size = strlen(code_name(code)) + 1;
    segment_cost *cost = calloc(1, sizeof *cost + name_size);
    if (cost) {
        memcpy(cost->name, code_name(code), name_size);
        cost->entry = (hash_entry){.key = (uintptr_t)code, .second_key = size_class};
        gears_hash_table_add(&table->by_class, &cost->entry);
        list_append(&table->all, &cost->link);
    }
    return cost;
}

segment_cost *gears_cost_find(cost_table *table, const gears_code *code, size_t size) {
    uint64_t size_class = size_class_of(size);
    hash_entry *found = gears_hash_table_find_pair(&table->by_class, (uintptr_t)code, size_class);
    segment_cost *cost =
        found ? CONTAINER_OF(found, segment_cost, entry) : add_cost(table, code, size_class);
    if (cost) {
        cost->last_size = size;
    }
    return cost;
}

void gears_costs_clear(cost_table *table) {
    gears_hash_table_take_all(&table->by_class);
    LIST_EACH (link, &table->all) {
        free(CONTAINER_OF(link, segment_cost, link));
    }
    list_init(&table->all);
}

/* A task with no gears takes time too. */
static double scale_of(size_t size) {
    return (double)greater(size, 1);
}

void gears_cost_note(segment_cost *cost, size_t place, size_t size, double time_ns) {
    gears_window_add(&cost->at[place].ns_per_byte, time_ns / scale_of(size));
}

void gears_cost_guess(segment_cost *cost, size_t size, double time_ns) {
    gears_window_add(&cost->guesses_per_byte, time_ns / scale_of(size));
    double guess = gears_window_median(&cost->guesses_per_byte);
    bool is_lowest = cost->guess_per_byte == 0 || guess < cost->guess_per_byte;
    if (is_lowest && cost->guesses_per_byte.count >= WINDOW_LENGTH) {
        cost->guess_per_byte = guess;
    }
}

double gears_cost_estimate(const segment_cost *cost, size_t place, size_t size) {
    if (place != THE_HOST || cost_is_measured(cost, place)) {
        return gears_window_median(&cost->at[place].ns_per_byte) * scale_of(size);
    }
    return cost->guess_per_byte > 0 ? cost->guess_per_byte * scale_of(size) : an_hour_ns;
}
