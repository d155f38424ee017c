/* Putting moves in the order of their vertices. */
#include "chordal/moves.h"

#include <assert.h>
#include <stdlib.h>

#define LEAST_BATCH (1 << 20)

typedef struct {
    gears_range batch; /* of vertices */
    const numbering *order;
    const move_rows *rows;
    move_kind kind;
    uint32_t *counts; /* by vertex: its partners, which are those that are greater */
    uint64_t *starts; /* by vertex of the batch: where they are */
    uint32_t *partners;
} move_list;

/* While the list has no partners this counts. Later it fills each vertex's part from the end. */
static void place(const move_list *list, edge pair) {
    if (!list->partners) {
        list->counts[pair.one]++;
    } else if (pair.one >= list->batch.begin && pair.one < list->batch.end) {
        list->partners[--list->starts[pair.one]] = pair.other;
    }
}

/* A vertex can be joined to those outside its component, which is a range of positions. */
static void place_apart(const move_list *list, uint32_t vertex, uint32_t begin, uint32_t end) {
    for (uint32_t position = begin; position < end; position++) {
        if (list->order->vertices[position] > vertex) {
            place(list, (edge){vertex, list->order->vertices[position]});
        }
    }
}

/* Returns how many moves the rows hold. */
static uint64_t place_all(const move_list *list) {
    const numbering *order = list->order;
    const move_rows *rows = list->rows;
    uint64_t held = 0;
    uint32_t component_end = order->input->vertices;
    for (uint32_t position = component_end; position-- > 0;) {
        uint32_t vertex = order->vertices[position];
        uint32_t row = list->kind == DELETIONS ? position : order->homes[position];
        for (uint64_t index = row ? rows->tallies[row - 1] : 0; index < rows->tallies[row];
             index++) {
            place(list, edge_in_order(vertex, order->vertices[rows->partners[index]]));
            held++;
        }
        uint32_t component = order->tables.cliques[order->homes[position]].component;
        if (list->kind == ADDITIONS && vertex >= list->batch.begin && vertex < list->batch.end) {
            place_apart(list, vertex, 0, component);
            place_apart(list, vertex, component_end, order->input->vertices);
        }
        component_end = position == component ? position : component_end;
    }
    return held;
}

GEARS_CODE(sort_partners, move_list, list) {
    for (size_t vertex = list->batch.begin; vertex < list->batch.end; vertex++) {
        qsort(list->partners + list->starts[vertex], list->counts[vertex], sizeof(uint32_t),
              compare_uint32);
    }
    return gears_exit(ctx);
}

/* Each batch takes a pass over the rows, so a batch has room for a part of the moves in them. */
void list_moves(gears_scope *scope, const numbering *order, const move_set *moves, move_kind kind,
                void (*visit)(void *user, move_kind kind, edge pair), void *user) {
    static_assert(LEAST_BATCH > MAX_VERTICES, "a batch has room for any one vertex");
    uint32_t vertices = order->input->vertices;
    arena memory = {0};
    move_list list = {{0, vertices, 0},
                      order,
                      &moves->kinds[kind],
                      kind,
                      arena_allocate(&memory, vertices, sizeof(uint32_t)),
                      .starts = arena_allocate(&memory, vertices, sizeof(uint64_t))};
    uint64_t room = LEAST_BATCH + place_all(&list) / 8;
    list.partners = arena_reserve(&memory, room, sizeof(uint32_t));
    for (gears_range *batch = &list.batch; batch->begin < vertices; batch->begin = batch->end) {
        batch->end = batch->begin;
        for (uint64_t length = 0;
             batch->end < vertices && length + list.counts[batch->end] <= room;) {
            length += list.counts[batch->end];
            list.starts[batch->end++] = length;
        }
        place_all(&list);
        program_loop(scope, &sort_partners, &list);
        for (uint32_t vertex = (uint32_t)batch->begin; vertex < batch->end; vertex++) {
            for (uint32_t index = 0; index < list.counts[vertex]; index++) {
                visit(user, kind, (edge){vertex, list.partners[list.starts[vertex] + index]});
            }
        }
    }
    arena_free(&memory);
}
