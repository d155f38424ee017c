#include "chordal/learn/models.h"

#include "common/program.h"
#include "common/random.h"

#include <stdlib.h>
#include <string.h>

static uint64_t hash_of(edge pair) {
    return random_mix((uint64_t)pair.one << 32 | pair.other);
}

void model_apply(model *current, move next) {
    size_t index = 0;
    while (index < current->count &&
           memcmp(&current->edges[index], &next.pair, sizeof(edge)) != 0) {
        index++;
    }
    if (next.is_deletion != (index < current->count)) {
        return;
    }
    current->score += next.change;
    current->hash ^= hash_of(next.pair);
    current->edges = program_grow(current->edges, &current->capacity, index, sizeof(edge));
    current->edges[index] = next.is_deletion ? current->edges[--current->count] : next.pair;
    current->count += !next.is_deletion;
}

void model_copy(model *to, const model *from) {
    edge *edges = program_grow(to->edges, &to->capacity, from->count, sizeof(edge));
    if (from->count > 0) {
        memcpy(edges, from->edges, from->count * sizeof(edge));
    }
    *to = (model){from->score, from->hash, edges, from->count, to->capacity, false};
}

ranking ranking_make(size_t most) {
    return (ranking){program_allocate(most, sizeof(model)), 0, most};
}

void ranking_free(ranking *best) {
    for (size_t rank = 0; rank < best->count; rank++) {
        free(best->models[rank].edges);
    }
    free(best->models);
}

static bool has_hash(const ranking *best, uint64_t hash) {
    for (size_t rank = 0; rank < best->count; rank++) {
        if (best->models[rank].hash == hash) {
            return true;
        }
    }
    return false;
}

/* A model must beat the last by more than rounding, or ties could take turns for ever. */
bool ranking_wants(const ranking *best, double score) {
    return best->count < best->most || score > best->models[best->most - 1].score + ROUNDING;
}

void ranking_offer(ranking *best, const model *base, const move *next) {
    double score = base->score + (next ? next->change : 0);
    if (!ranking_wants(best, score) ||
        has_hash(best, base->hash ^ (next ? hash_of(next->pair) : 0))) {
        return;
    }
    best->count += best->count < best->most;
    size_t rank = best->count - 1;
    model kept = best->models[rank];
    model_copy(&kept, base);
    if (next) {
        model_apply(&kept, *next);
    }
    for (; rank > 0 && best->models[rank - 1].score < score; rank--) {
        best->models[rank] = best->models[rank - 1];
    }
    best->models[rank] = kept;
}
