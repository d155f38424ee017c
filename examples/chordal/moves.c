/*     count -> total -> (the end, for a count)
 *       |        |
 *       +--------+-> can_delete and can_add, side by side: parallel loops, or kernels
 *
 * Both rounds run the same two tasks. In the first a row's tally goes from 0 to its count. For the
 * second it is set to where the row starts in the list, and it goes to where that ends. */
#include "chordal/moves.h"

#include "chordal/analysis.h"
#include "common/gpu.h"

#include <stdlib.h>

enum {
    TABLES = 6,
    ANSWER_SLOT = TABLES, /* the tallies, or the pairs */
    LIST_SLOT
};

typedef struct {
    const numbering *order;
    gears_processor on;
    gears_gear *tables[TABLES];
    move_set *moves;
    bool lists;
    gears_gear *tallies[2]; /* of the deletions and of the additions */
    pair_question *pairs;
    size_t pair_count;
} moves_frame;

typedef struct {
    gears_range rows;
    const chordal_tables *tables; /* they never change, so the cores read them where they are */
    size_t threads_each;          /* of a row, on a GPU */
} rule_frame;

/* ---- The rules as tasks. */

typedef uint32_t row_rule(const chordal_tables *, uint32_t, row_share, uint32_t *);

static inline int apply(gears_context *ctx, const rule_frame *frame, row_rule *rule) {
    uint64_t *tallies = gears_slot(ctx, ANSWER_SLOT)->array.pointer;
    const gears_data *listed = gears_slot(ctx, LIST_SLOT);
    uint32_t *list = listed ? listed->array.pointer : NULL;
    for (uint32_t row = (uint32_t)frame->rows.begin; row < frame->rows.end; row++) {
        tallies[row] +=
            rule(frame->tables, row, (row_share){0, 1}, list ? list + tallies[row] : NULL);
    }
    return gears_exit(ctx);
}

static void cover_rows(const gears_cuda_call *call, gears_cuda_geometry *geometry) {
    const rule_frame *frame = call->frame;
    geometry->grid[0] = (frame->rows.end * frame->threads_each + MOVE_THREADS - 1) / MOVE_THREADS;
}

/* The tables, the answers and the list, which a task may leave out; then the count of answers. */
static const gears_cuda_parameter rule_parameters[] = {
    FROM_SLOT(POINTER, 0),           FROM_SLOT(POINTER, 1),         FROM_SLOT(POINTER, 2),
    FROM_SLOT(POINTER, 3),           FROM_SLOT(POINTER, 4),         FROM_SLOT(POINTER, 5),
    FROM_SLOT(POINTER, ANSWER_SLOT), FROM_SLOT(POINTER, LIST_SLOT), FROM_SLOT(LENGTH, ANSWER_SLOT)};

#define RULE_ON_GPU                                                                                \
    .image = chordal_moves_ptx, .parameters = rule_parameters, .parameter_count = LIST_SLOT + 2,   \
    .block = {MOVE_THREADS}, .geometry = cover_rows, .flags = GEARS_CUDA_OPTIONAL_SLOTS

static const gears_cuda_task delete_on_gpu = {"can_delete", RULE_ON_GPU};
static const gears_cuda_task add_on_gpu = {"can_add", RULE_ON_GPU};
static const gears_cuda_task move_on_gpu = {"can_move", RULE_ON_GPU};

GEARS_CODE_WITH_CUDA(can_delete, rule_frame, frame, &delete_on_gpu) {
    return apply(ctx, frame, find_deletable);
}

GEARS_CODE_WITH_CUDA(can_add, rule_frame, frame, &add_on_gpu) {
    return apply(ctx, frame, find_addable);
}

GEARS_CODE_WITH_CUDA(can_move, rule_frame, frame, &move_on_gpu) {
    pair_question *pairs = gears_slot(ctx, ANSWER_SLOT)->array.pointer;
    for (size_t index = frame->rows.begin; index < frame->rows.end; index++) {
        answer_pair(frame->tables, &pairs[index]);
    }
    return gears_exit(ctx);
}

/* `list` may be NULL. */
static void submit_rule(gears_context *ctx, const moves_frame *job, gears_code *code,
                        gears_gear *answers, gears_gear *list) {
    gears_access accesses[LIST_SLOT + 1];
    for (size_t slot = 0; slot < TABLES; slot++) {
        accesses[slot] = gears_read(job->tables[slot]);
    }
    accesses[ANSWER_SLOT] = gears_update(answers);
    accesses[LIST_SLOT] = gears_write(list);
    rule_frame frame = {{0, gears_data_of(answers)->array.columns, grain_for(job->order->input)},
                        &job->order->tables,
                        .threads_each = code == &can_move ? 1 : ROW_THREADS};
    gears_submit(gears_scope_of(ctx), &(gears_task){.code = code,
                                                    .arguments = &frame,
                                                    .accesses = accesses,
                                                    .access_count = LIST_SLOT + (list != NULL),
                                                    .on = job->on,
                                                    .flags = loop_flags(job->on)});
}

/* The gear ends with the task, and the memory then has its contents. An array with no elements has
 * room for one, as all from program_resize have. */
static gears_gear *lend(gears_context *ctx, void *memory, size_t count, size_t size) {
    gears_data data = {GEARS_ARRAY, .array = {memory, size, 1, .columns = count ? count : 1}};
    gears_gear *gear = NULL;
    program_check(gears_borrow(gears_scope_of(ctx), &data, NULL, NULL, &gear));
    return gear;
}

typedef struct {
    void *memory;
    size_t count;
    size_t size;
} table_shape;

static table_shape shape_of_table(const numbering *order, size_t slot) {
    const chordal_tables *tables = &order->tables;
    size_t vertices = order->input->vertices;
    size_t cliques = order->clique_count;
    const table_shape shapes[TABLES] = {
        {tables->starts, vertices + 1, sizeof(uint32_t)},
        {tables->places, tables->starts[vertices], sizeof(uint32_t)},
        {tables->bits, tables->starts[vertices], sizeof(uint64_t)},
        {tables->firsts, words_for(vertices), sizeof(uint64_t)},
        {tables->cliques, cliques + 1, sizeof(clique)},
        {tables->steps, tables->cliques[cliques].separator, sizeof(step)}};
    return shapes[slot];
}

static void lend_tables(gears_context *ctx, moves_frame *job) {
    for (size_t slot = 0; slot < TABLES; slot++) {
        table_shape shape = shape_of_table(job->order, slot);
        job->tables[slot] = lend(ctx, shape.memory, shape.count, shape.size);
    }
}

/* ---- All moves. */

static void submit_listing(gears_context *ctx, const moves_frame *job, gears_code *code,
                           gears_gear *tallies, move_rows *rows) {
    uint64_t length = 0;
    for (size_t row = 0; row < gears_data_of(tallies)->array.columns; row++) {
        uint64_t count = rows->ends[row];
        rows->ends[row] = length;
        length += count;
    }
    program_need_memory(1.125 * sizeof(uint32_t) * (double)length); /* and a batch, in order */
    rows->partners = program_resize(NULL, length, sizeof(uint32_t));
    submit_rule(ctx, job, code, tallies, lend(ctx, rows->partners, length, sizeof(uint32_t)));
}

GEARS_CODE(total, moves_frame, job) {
    move_set *moves = job->moves;
    for (uint32_t position = 0; position < job->order->input->vertices; position++) {
        uint32_t home = job->order->homes[position];
        moves->deletable += moves->deletions.ends[position];
        moves->addable += moves->additions.ends[home] + job->order->tables.cliques[home].component;
    }
    if (job->lists) {
        submit_listing(ctx, job, &can_delete, job->tallies[0], &moves->deletions);
        submit_listing(ctx, job, &can_add, job->tallies[1], &moves->additions);
    }
    return gears_exit(ctx);
}

GEARS_CODE(count, moves_frame, job) {
    const move_set *moves = job->moves;
    lend_tables(ctx, job);
    job->tallies[0] =
        lend(ctx, moves->deletions.ends, job->order->input->vertices, sizeof(uint64_t));
    job->tallies[1] = lend(ctx, moves->additions.ends, job->order->clique_count, sizeof(uint64_t));
    submit_rule(ctx, job, &can_delete, job->tallies[0], NULL);
    submit_rule(ctx, job, &can_add, job->tallies[1], NULL);
    return gears_join(ctx, &total);
}

move_set find_moves(gears_scope *scope, const numbering *order, gears_processor on, bool lists) {
    move_set moves = {.deletions.ends = program_allocate(order->input->vertices, sizeof(uint64_t)),
                      .additions.ends = program_allocate(order->clique_count, sizeof(uint64_t))};
    if (order->input->vertices > 0) { /* there is no launch of 0 blocks */
        moves_frame job = {order, on, .moves = &moves, .lists = lists};
        program_run(scope, &(gears_task){.code = &count, .arguments = &job});
    }
    return moves;
}

void move_set_free(move_set *moves) {
    free(moves->deletions.ends);
    free(moves->deletions.partners);
    free(moves->additions.ends);
    free(moves->additions.partners);
}

/* Of the tallies, and of the list that they have counted unless `counts` is NULL. */
static size_t answer_bytes(size_t rows, const uint64_t *counts) {
    size_t listed = 1; /* as for any array, there is room for one at least */
    for (size_t row = 0; counts && row < rows; row++) {
        listed += counts[row];
    }
    return rows * sizeof(uint64_t) + listed * sizeof(uint32_t);
}

size_t moves_gpu_bytes(const numbering *order, const move_set *counted) {
    size_t deleting =
        answer_bytes(order->input->vertices, counted ? counted->deletions.ends : NULL);
    size_t adding = answer_bytes(order->clique_count, counted ? counted->additions.ends : NULL);
    size_t bytes = deleting > adding ? deleting : adding;
    for (size_t slot = 0; slot < TABLES; slot++) {
        table_shape shape = shape_of_table(order, slot);
        bytes += (shape.count + 1) * shape.size;
    }
    return bytes;
}

/* Adding is most of the work. A core takes some 70 ns for each step of a separator, and 20 for each
 * word of the last one's row. A GPU takes 0.4 s to start, and then next to nothing. */
bool moves_suit_gpu(const numbering *order, size_t workers) {
    const chordal_tables *tables = &order->tables;
    double nanoseconds = 0;
    for (uint32_t number = 0; number < order->clique_count; number++) {
        const clique *home = &tables->cliques[number];
        if (separator_size(order, number) > 0) {
            uint32_t last = tables->steps[home[1].separator - 1].vertex;
            uint32_t words = find_entry(tables, last, home->first / 64) - tables->starts[last];
            nanoseconds += 70.0 * separator_size(order, number) + 20.0 * words;
        }
    }
    return nanoseconds > 4e8 * (double)workers;
}

/* ---- Given pairs. */

pair_question question_for(const numbering *order, edge pair) {
    edge positions = edge_in_order(order->positions[pair.one], order->positions[pair.other]);
    return (pair_question){positions.one, positions.other, .home = order->homes[positions.other]};
}

GEARS_CODE(ask, moves_frame, job) {
    lend_tables(ctx, job);
    submit_rule(ctx, job, &can_move, lend(ctx, job->pairs, job->pair_count, sizeof *job->pairs),
                NULL);
    return gears_exit(ctx);
}

void answer_pairs(gears_scope *scope, const numbering *order, gears_processor on,
                  pair_question *pairs, size_t pair_count) {
    if (pair_count > 0) {
        moves_frame job = {order, on, .pairs = pairs, .pair_count = pair_count};
        program_run(scope, &(gears_task){.code = &ask, .arguments = &job});
    }
}
