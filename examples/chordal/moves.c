/* can_delete and can_add run side by side, as parallel loops or as kernels. To count, a row's tally
 * goes from 0 to its partners. To find them, it is set to where the row starts in the list, and it
 * goes to where that ends. */
#include "chordal/moves.h"

#include "common/gpu.h"

enum {
    TABLES = 6,
    ANSWER_SLOT = TABLES, /* the tallies, or the pairs */
    LIST_SLOT
};

typedef struct {
    gears_range rows;
    const chordal_tables *tables; /* they never change, so the cores read them where they are */
    size_t threads_each;          /* of a row, on a GPU */
} rule_frame;

typedef uint32_t row_rule(const chordal_tables *, uint32_t, row_share, uint32_t *);

static inline int apply(gears_context *ctx, const rule_frame *frame, row_rule *rule) {
    uint64_t *tallies = slot_memory(ctx, ANSWER_SLOT);
    uint32_t *list = gears_slot(ctx, LIST_SLOT) ? slot_memory(ctx, LIST_SLOT) : NULL;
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
    pair_question *pairs = slot_memory(ctx, ANSWER_SLOT);
    for (size_t index = frame->rows.begin; index < frame->rows.end; index++) {
        answer_pair(frame->tables, &pairs[index]);
    }
    return gears_exit(ctx);
}

/* ---- Running the rules. */

typedef struct {
    gears_code *code;
    gears_data answers;
    gears_data list; /* all zero if there is none */
} rule_call;

typedef struct {
    const numbering *order;
    gears_processor on;
    rule_call calls[MOVE_KINDS]; /* the second may have no code */
} calls_frame;

static gears_data table_in(const numbering *order, size_t slot) {
    const chordal_tables *tables = &order->tables;
    size_t vertices = order->input->vertices;
    const gears_data *all[TABLES] = {
        GEARS_VECTOR(uint32_t, tables->starts, vertices + 1),
        GEARS_VECTOR(uint32_t, tables->places, tables->starts[vertices]),
        GEARS_VECTOR(uint64_t, tables->bits, tables->starts[vertices]),
        GEARS_VECTOR(uint64_t, tables->firsts, words_for(vertices)),
        GEARS_VECTOR(clique, tables->cliques, order->clique_count + 1),
        GEARS_VECTOR(step, tables->steps, tables->cliques[order->clique_count].separator)};
    return *all[slot];
}

/* The gears end with this task, and the memory then has their contents. */
GEARS_CODE(call_rules, calls_frame, job) {
    gears_scope *scope = gears_scope_of(ctx);
    gears_access accesses[LIST_SLOT + 1];
    for (size_t slot = 0; slot < TABLES; slot++) {
        gears_data table = table_in(job->order, slot);
        accesses[slot] = gears_read(program_borrow(scope, "table", &table));
    }
    for (rule_call *call = job->calls; call < job->calls + MOVE_KINDS && call->code; call++) {
        bool has_list = call->list.kind == GEARS_ARRAY;
        accesses[ANSWER_SLOT] = gears_update(program_borrow(scope, "answers", &call->answers));
        accesses[LIST_SLOT] =
            gears_write(has_list ? program_borrow(scope, "list", &call->list) : NULL);
        rule_frame frame = {{0, call->answers.array.columns, grain_for(job->order->input)},
                            &job->order->tables,
                            .threads_each = call->code == &can_move ? 1 : ROW_THREADS};
        gears_submit(scope, &(gears_task){.code = call->code,
                                          .arguments = &frame,
                                          .accesses = accesses,
                                          .access_count = LIST_SLOT + has_list,
                                          .on = job->on,
                                          .flags = loop_flags(job->on)});
    }
    return gears_exit(ctx);
}

static void run_on_rows(gears_scope *scope, const numbering *order, gears_processor on,
                        const move_set *moves) {
    calls_frame job = {order, on, {{.code = &can_delete}, {.code = &can_add}}};
    for (size_t kind = 0; kind < MOVE_KINDS; kind++) {
        const move_rows *rows = &moves->kinds[kind];
        job.calls[kind].answers = *GEARS_VECTOR(uint64_t, rows->tallies, rows->count);
        if (rows->partners) {
            job.calls[kind].list = *GEARS_VECTOR(uint32_t, rows->partners, rows->partner_count);
        }
    }
    program_run(scope, &(gears_task){.code = &call_rules, .arguments = &job});
}

move_set count_moves(gears_scope *scope, const numbering *order, gears_processor on) {
    move_set moves = {.kinds = {{.count = order->input->vertices}, {.count = order->clique_count}}};
    move_rows *deletions = &moves.kinds[DELETIONS];
    move_rows *additions = &moves.kinds[ADDITIONS];
    deletions->tallies = arena_allocate(&moves.memory, deletions->count, sizeof(uint64_t));
    additions->tallies = arena_allocate(&moves.memory, additions->count, sizeof(uint64_t));
    run_on_rows(scope, order, on, &moves);
    for (uint32_t position = 0; position < order->input->vertices; position++) {
        uint32_t home = order->homes[position];
        const clique *own = &order->tables.cliques[home];
        deletions->moves += deletions->tallies[position];
        additions->moves += additions->tallies[home] + own->component;
        additions->partner_count += position == own->first ? additions->tallies[home] : 0;
    }
    deletions->partner_count = deletions->moves;
    return moves;
}

void find_partners(gears_scope *scope, const numbering *order, gears_processor on,
                   move_set *counted) {
    for (move_rows *rows = counted->kinds; rows < counted->kinds + MOVE_KINDS; rows++) {
        uint64_t start = rows->partner_count;
        for (size_t row = rows->count; row-- > 0;) {
            start -= rows->tallies[row];
            rows->tallies[row] = start;
        }
        program_need_memory(1.125 * sizeof(uint32_t) *
                            (double)rows->partner_count); /* and a batch */
        rows->partners = arena_reserve(&counted->memory, rows->partner_count, sizeof(uint32_t));
    }
    run_on_rows(scope, order, on, counted);
}

pair_question question_for(const numbering *order, edge pair) {
    edge positions = edge_in_order(order->positions[pair.one], order->positions[pair.other]);
    return (pair_question){positions.one, positions.other, .home = order->homes[positions.other]};
}

void answer_pairs(gears_scope *scope, const numbering *order, gears_processor on,
                  pair_question *pairs, size_t pair_count) {
    calls_frame job = {
        order, on, {{&can_move, .answers = *GEARS_VECTOR(pair_question, pairs, pair_count)}}};
    program_run(scope, &(gears_task){.code = &call_rules, .arguments = &job});
}

/* ---- Choosing the device. */

size_t moves_gpu_bytes(const numbering *order, const move_set *counted) {
    size_t bytes = order->input->vertices * sizeof(uint64_t); /* no rule has more rows */
    for (size_t kind = 0; counted && kind < MOVE_KINDS; kind++) {
        const move_rows *rows = &counted->kinds[kind];
        size_t own = rows->count * sizeof(uint64_t) + rows->partner_count * sizeof(uint32_t);
        bytes = own > bytes ? own : bytes;
    }
    for (size_t slot = 0; slot < TABLES; slot++) {
        gears_array table = table_in(order, slot).array;
        bytes += table.columns * table.element_size;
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
