#include "chordal/listing.h"

#include "common/program.h"

#include <stdlib.h>

typedef struct {
    gears_range vertices;
    const move_list *list;
} sort_frame;

/* While the list has no partners this counts. Later it fills each vertex's part from the end. */
static void place(const move_list *list, uint32_t one, uint32_t other) {
    edge pair = edge_in_order(one, other);
    if (list->partners) {
        list->partners[--list->starts[pair.one]] = pair.other;
    } else {
        list->starts[pair.one]++;
    }
}

static void place_all(const move_list *list, const numbering *order, const move_set *moves,
                      move_kind kind) {
    const move_rows *rows = kind == DELETIONS ? &moves->deletions : &moves->additions;
    for (uint32_t position = 0; position < order->input->vertices; position++) {
        uint32_t vertex = order->vertices[position];
        uint32_t row = kind == DELETIONS ? position : order->homes[position];
        for (uint64_t index = row ? rows->ends[row - 1] : 0; index < rows->ends[row]; index++) {
            place(list, vertex, order->vertices[rows->partners[index]]);
        }
        uint32_t apart = kind == DELETIONS ? 0 : order->tables.cliques[row].component;
        for (uint32_t earlier = 0; earlier < apart; earlier++) {
            place(list, vertex, order->vertices[earlier]);
        }
    }
}

GEARS_CODE(sort_partners, sort_frame, frame) {
    const move_list *list = frame->list;
    for (size_t vertex = frame->vertices.begin; vertex < frame->vertices.end; vertex++) {
        qsort(list->partners + list->starts[vertex],
              list->starts[vertex + 1] - list->starts[vertex], sizeof(uint32_t), compare_vertices);
    }
    return gears_exit(ctx);
}

move_list list_moves(gears_scope *scope, const numbering *order, const move_set *moves,
                     move_kind kind) {
    uint32_t vertices = order->input->vertices;
    move_list list = {.starts = program_allocate(vertices + 1, sizeof(uint64_t))};
    place_all(&list, order, moves, kind);
    for (uint32_t vertex = 1; vertex <= vertices; vertex++) {
        list.starts[vertex] += list.starts[vertex - 1];
    }
    list.partners = program_resize(NULL, list.starts[vertices], sizeof(uint32_t));
    place_all(&list, order, moves, kind);
    program_run(scope, &(gears_task){.code = &sort_partners,
                                     .arguments = &(sort_frame){{0, vertices, 0}, &list},
                                     .flags = GEARS_LOOP});
    return list;
}

void move_list_free(move_list *list) {
    free(list->starts);
    free(list->partners);
}
