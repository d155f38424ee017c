#include "chordal/listing.h"

#include "common/program.h"

#include <assert.h>
#include <stdlib.h>

#define LEAST_BATCH (1 << 20)

typedef struct {
    gears_range vertices;
    const move_list *list;
} sort_frame;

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
        for (uint64_t index = row ? rows->ends[row - 1] : 0; index < rows->ends[row]; index++) {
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

GEARS_CODE(sort_partners, sort_frame, frame) {
    const move_list *list = frame->list;
    for (size_t vertex = frame->vertices.begin; vertex < frame->vertices.end; vertex++) {
        qsort(list->partners + list->starts[vertex],
              list->starts[vertex + 1] - list->starts[vertex], sizeof(uint32_t), compare_vertices);
    }
    return gears_exit(ctx);
}

bool list_more_moves(move_list *list) {
    uint32_t vertices = list->order->input->vertices;
    gears_range *batch = &list->batch;
    uint64_t length = 0;
    batch->begin = batch->end;
    while (batch->end < vertices && length + list->counts[batch->end] <= list->room) {
        length += list->counts[batch->end];
        list->starts[batch->end++] = length;
    }
    if (batch->begin == batch->end) {
        return false;
    }
    list->starts[batch->end] = length;
    place_all(list);
    program_run(list->scope, &(gears_task){.code = &sort_partners,
                                           .arguments = &(sort_frame){*batch, list},
                                           .flags = GEARS_LOOP});
    return true;
}

/* Each batch takes a pass over the rows, so a batch has room for a part of what they hold. */
move_list list_moves(gears_scope *scope, const numbering *order, const move_set *moves,
                     move_kind kind) {
    static_assert(LEAST_BATCH > MAX_VERTICES, "a batch has room for any one vertex");
    uint32_t vertices = order->input->vertices;
    move_list list = {{0, vertices, 0},
                      program_allocate(vertices + 1, sizeof(uint64_t)),
                      .scope = scope,
                      .order = order,
                      .kind = kind,
                      .rows = kind == DELETIONS ? &moves->deletions : &moves->additions,
                      .counts = program_allocate(vertices, sizeof(uint32_t))};
    list.room = LEAST_BATCH + place_all(&list) / 8;
    list.partners = program_resize(NULL, list.room, sizeof(uint32_t));
    list.batch.end = 0;
    list_more_moves(&list);
    return list;
}

void move_list_free(move_list *list) {
    free(list->starts);
    free(list->partners);
    free(list->counts);
}
