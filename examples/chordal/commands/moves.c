#include "chordal/moves.h"
#include "chordal/commands/commands.h"
#include "common/gpu.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SHOWN_CYCLE = 200 /* vertices, in a message */
};

static void require_chordal(const report *out) {
    const cycle *proof = &out->found.proof;
    if (proof->length == 0) {
        return;
    }
    char shown[SHOWN_CYCLE * 42] = "";
    for (size_t index = 0, length = 0; index < proof->length && index < SHOWN_CYCLE; index++) {
        length += (size_t)snprintf(shown + length, sizeof shown - length, " %.40s",
                                   out->labels[proof->vertices[index]]);
    }
    refuse_at(out->input.file,
              "the graph is not chordal, but `complete` can make it so. This cycle has no "
              "chord:%s%s",
              shown, proof->length > SHOWN_CYCLE ? " ... (`check` has the rest)" : "");
}

/* In JSON the object is left open. In text, a list has no counts. */
static void print_counts(const report *out, gears_processor on, uint64_t deletable,
                         uint64_t addable) {
    if (out->is_json) {
        print_head(program_describe(out->asked->runtime, on), &out->input.shape);
        printf(", \"deletable\": %" PRIu64 ", \"addable\": %" PRIu64 ", \"ms\": %.6f", deletable,
               addable, milliseconds(out->time));
    } else if (out->asked->counts) {
        printf("deletable %" PRIu64 "\naddable %" PRIu64 "\n", deletable, addable);
    }
}

/* ---- All moves. */

static void print_move(void *state, move_kind kind, edge pair) {
    report *out = state;
    const char *sign = kind == DELETIONS ? "- " : "+ ";
    open_item(out);
    fputs_unlocked(out->is_json ? "" : sign, stdout);
    print_vertices(out, (uint32_t[]){pair.one, pair.other}, 2);
}

/* Only the count tells whether the partners fit in a GPU's budget. */
static void run_for_all(report *out, gears_processor on) {
    const request *asked = out->asked;
    const numbering *order = &out->found.order;
    gpu_needs to_count = {chordal_moves_ptx, .task_bytes = moves_gpu_bytes(order, NULL)};
    on = program_fall_back(&asked->common, asked->runtime, on, to_count);
    gears_time_start(&out->time);
    move_set moves = count_moves(asked->scope, order, on);
    if (!asked->counts) {
        gpu_needs to_find = {.task_bytes = moves_gpu_bytes(order, &moves)};
        on = program_fall_back(&asked->common, asked->runtime, on, to_find);
        find_partners(asked->scope, order, on, &moves);
    }
    gears_time_stop(&out->time);
    print_counts(out, on, moves.kinds[DELETIONS].moves, moves.kinds[ADDITIONS].moves);
    for (move_kind kind = 0; kind < MOVE_KINDS && !asked->counts; kind++) {
        open_list(out, kind == DELETIONS ? "deletions" : "additions");
        list_moves(asked->scope, order, &moves, kind, print_move, out);
        close_list(out);
    }
    arena_free(&moves.memory);
}

/* ---- Given pairs. */

/* A deletable edge lies in the home of its later end. */
static void print_pair(const report *out, edge pair, const pair_question *answer) {
    const char *one = out->labels[pair.one];
    const char *other = out->labels[pair.other];
    if (out->is_json) {
        printf("{\"a\": %s, \"b\": %s, \"edge\": %s: %s", one, other,
               answer->is_edge ? "true, \"deletable\"" : "false, \"addable\"",
               answer->is_legal ? "true" : "false");
    } else {
        printf("%s%c %s %s", answer->is_legal ? "" : "not ", answer->is_edge ? '-' : '+', one,
               other);
    }
    if (answer->is_edge && answer->is_legal) {
        fputs(out->is_json ? ", \"clique\": " : " in clique ", stdout);
        print_vertices(out, out->members, sorted_clique(out, answer->home, false));
    }
    fputs(out->is_json ? "}" : "", stdout);
}

static void run_for_pairs(report *out, gears_processor on) {
    edge_array pairs = read_pairs(out->asked->pairs, &out->input);
    pair_question *answers = program_allocate(pairs.count, sizeof *answers);
    gears_time_start(&out->time);
    for (size_t index = 0; index < pairs.count; index++) {
        answers[index] = question_for(&out->found.order, pairs.items[index]);
    }
    answer_pairs(out->asked->scope, &out->found.order, on, answers, pairs.count);
    gears_time_stop(&out->time);
    uint64_t legal[2] = {0}; /* by whether it is an edge */
    for (size_t index = 0; index < pairs.count; index++) {
        legal[answers[index].is_edge] += answers[index].is_legal;
    }
    print_counts(out, on, legal[true], legal[false]);
    if (!out->asked->counts) {
        open_list(out, "pairs");
        for (size_t index = 0; index < pairs.count; index++) {
            open_item(out);
            print_pair(out, pairs.items[index], &answers[index]);
        }
        close_list(out);
    }
    free(pairs.items);
    free(answers);
}

void run_moves(report *out) {
    const request *asked = out->asked;
    require_chordal(out);
    bool suits_gpu =
        !asked->pairs && moves_suit_gpu(&out->found.order, gears_runtime_workers(asked->runtime));
    gears_processor on = program_choose(&asked->common, asked->runtime,
                                        lack_of_kernels(chordal_moves_ptx), suits_gpu);
    (asked->pairs ? run_for_pairs : run_for_all)(out, on);
}
