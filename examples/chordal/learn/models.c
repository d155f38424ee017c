#include "chordal/learn/models.h"

#include "common/random.h"

#include <stdlib.h>
#include <string.h>

static uint64_t hash_of(edge pair) {
    return random_mix((uint64_t)pair.one << 32 | pair.other);
}

void model_apply(model *current, move next) {
    size_t index = 0;
    while (index < current->edges.count &&
           memcmp(&current->edges.items[index], &next.pair, sizeof(edge)) != 0) {
        index++;
    }
    if (next.is_deletion != (index < current->edges.count)) {
        return;
    }
    current->score += next.change;
    current->hash ^= hash_of(next.pair);
    if (next.is_deletion) {
        current->edges.items[index] = current->edges.items[--current->edges.count];
    } else {
        LIST_ADD(current->edges, next.pair);
    }
}

void model_copy(model *to, const model *from) {
    edge_array room = to->edges;
    room.items = program_grow(room.items, &room.capacity, from->edges.count, sizeof(edge));
    for (room.count = 0; room.count < from->edges.count; room.count++) {
        room.items[room.count] = from->edges.items[room.count];
    }
    *to = (model){from->score, from->hash, room, false};
}

ranking ranking_make(size_t most) {
    return (ranking){program_allocate(most, sizeof(model)), .capacity = most};
}

void ranking_free(ranking *best) {
    EACH_ITEM (model, next, *best) {
        free(next->edges.items);
    }
    free(best->items);
}

/* A model must beat the last by more than rounding, or ties could take turns for ever. */
bool ranking_wants(const ranking *best, double score) {
    return best->count < best->capacity || score > best->items[best->capacity - 1].score + ROUNDING;
}

void ranking_offer(ranking *best, const model *base, const move *next) {
    double score = base->score + (next ? next->change : 0);
    uint64_t hash = base->hash ^ (next ? hash_of(next->pair) : 0);
    if (!ranking_wants(best, score)) {
        return;
    }
    EACH_ITEM (const model, known, *best) {
        if (known->hash == hash) {
            return;
        }
    }
    best->count += best->count < best->capacity;
    size_t rank = best->count - 1;
    model kept = best->items[rank];
    model_copy(&kept, base);
    if (next) {
        model_apply(&kept, *next);
    }
    for (; rank > 0 && best->items[rank - 1].score < score; rank--) {
        best->items[rank] = best->items[rank - 1];
    }
    best->items[rank] = kept;
}
