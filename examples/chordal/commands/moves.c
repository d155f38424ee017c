#include "chordal/commands/report.h"
#include "chordal/listing.h"
#include "common/gpu.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SHOWN_CYCLE = 200 /* vertices, in a message */
};

typedef struct {
    const request *asked;
    gears_runtime *runtime;
    report out;
    gears_processor on;
    gears_time time; /* of all but reading, printing, and opening a GPU */
} moves_job;

static void require_chordal(const moves_job *job) {
    const cycle *proof = &job->out.found.proof;
    if (proof->length == 0) {
        return;
    }
    char shown[SHOWN_CYCLE * 42] = "";
    for (size_t index = 0, length = 0; index < proof->length && index < SHOWN_CYCLE; index++) {
        length += (size_t)snprintf(shown + length, sizeof shown - length, " %.40s",
                                   job->out.labels[proof->vertices[index]]);
    }
    program_fail(EXIT_BAD_INPUT,
                 "%s: the graph is not chordal, but `complete` can make it so. This cycle has no "
                 "chord:%s%s",
                 job->out.file.path, shown,
                 proof->length > SHOWN_CYCLE ? " ... (`check` has the rest)" : "");
}

/* In JSON the object is left open. In text, a list has no counts. */
static void print_counts(const moves_job *job, uint64_t deletable, uint64_t addable) {
    if (job->out.is_json) {
        print_head(program_describe(job->runtime, job->on), &job->out.file.shape);
        printf(", \"deletable\": %" PRIu64 ", \"addable\": %" PRIu64 ", \"ms\": %.6f", deletable,
               addable, milliseconds(job->time));
    } else if (job->asked->counts) {
        printf("deletable %" PRIu64 "\naddable %" PRIu64 "\n", deletable, addable);
    }
}

/* ---- All moves. */

static void print_batch(const report *out, const move_list *list, uint64_t *count) {
    const char *sign = list->kind == DELETIONS ? "- " : "+ ";
    for (size_t vertex = list->batch.begin; vertex < list->batch.end; vertex++) {
        for (uint64_t index = list->starts[vertex]; index < list->starts[vertex + 1]; index++) {
            const char *comma = (*count)++ ? ", " : "";
            fputs_unlocked(out->is_json ? comma : sign, stdout);
            print_vertices(out, (uint32_t[]){(uint32_t)vertex, list->partners[index]}, 2);
            fputs_unlocked(out->is_json ? "" : "\n", stdout);
        }
    }
}

static void print_moves(const moves_job *job, const move_set *moves, move_kind kind) {
    move_list list =
        list_moves(gears_runtime_scope(job->runtime), &job->out.found.order, moves, kind);
    if (job->out.is_json) {
        printf(", \"%s\": [", kind == DELETIONS ? "deletions" : "additions");
    }
    uint64_t count = 0;
    do {
        print_batch(&job->out, &list, &count);
    } while (!ferror(stdout) && list_more_moves(&list));
    fputs(job->out.is_json ? "]" : "", stdout);
    move_list_free(&list);
}

/* Only a count tells whether the lists fit in the budget, and on a GPU it takes next to no time. */
static void fit_all_moves(moves_job *job) {
    const program_settings *settings = &job->asked->common;
    const numbering *order = &job->out.found.order;
    if (job->on == GEARS_CPU || settings->device != DEVICE_AUTO) {
        return;
    }
    gpu_needs to_count = {chordal_moves_ptx, .task_bytes = moves_gpu_bytes(order, NULL)};
    job->on = program_fall_back(settings, job->runtime, job->on, to_count);
    if (job->on == GEARS_CUDA && !job->asked->counts) {
        move_set counted = find_moves(gears_runtime_scope(job->runtime), order, job->on, false);
        gpu_needs to_list = {.task_bytes = moves_gpu_bytes(order, &counted)};
        job->on = program_fall_back(settings, job->runtime, job->on, to_list);
        move_set_free(&counted);
    }
}

static void run_for_all(moves_job *job) {
    fit_all_moves(job);
    gears_time_start(&job->time);
    move_set moves = find_moves(gears_runtime_scope(job->runtime), &job->out.found.order, job->on,
                                !job->asked->counts);
    gears_time_stop(&job->time);
    print_counts(job, moves.deletable, moves.addable);
    if (!job->asked->counts) {
        print_moves(job, &moves, DELETIONS);
        print_moves(job, &moves, ADDITIONS);
    }
    move_set_free(&moves);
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
    putchar(out->is_json ? '}' : '\n');
}

static void report_pairs(const moves_job *job, const edge *pairs, const pair_question *answers,
                         size_t count) {
    uint64_t legal[2] = {0}; /* by whether it is an edge */
    for (size_t index = 0; index < count; index++) {
        legal[answers[index].is_edge] += answers[index].is_legal;
    }
    print_counts(job, legal[true], legal[false]);
    if (job->asked->counts) {
        return;
    }
    fputs(job->out.is_json ? ", \"pairs\": [" : "", stdout);
    for (size_t index = 0; index < count; index++) {
        print_comma(job->out.is_json ? index : 0);
        print_pair(&job->out, pairs[index], &answers[index]);
    }
    fputs(job->out.is_json ? "]" : "", stdout);
}

static void run_for_pairs(moves_job *job) {
    size_t count = 0;
    edge *pairs = read_pairs(job->asked->pairs, &job->out.file, &count);
    pair_question *answers = program_allocate(count, sizeof *answers);
    gears_time_start(&job->time);
    for (size_t index = 0; index < count; index++) {
        answers[index] = question_for(&job->out.found.order, pairs[index]);
    }
    answer_pairs(gears_runtime_scope(job->runtime), &job->out.found.order, job->on, answers, count);
    gears_time_stop(&job->time);
    report_pairs(job, pairs, answers, count);
    free(pairs);
    free(answers);
}

void run_moves(const request *asked, gears_runtime *runtime) {
    moves_job job = {asked, runtime, .out = report_open(asked)};
    gears_time_start(&job.time);
    job.out.found = analyse(gears_runtime_scope(runtime), &job.out.file.shape);
    gears_time_stop(&job.time);
    require_chordal(&job);
    bool suits_gpu =
        !asked->pairs && moves_suit_gpu(&job.out.found.order, gears_runtime_workers(runtime));
    job.on = program_choose(&asked->common, runtime, lack_of_kernels(chordal_moves_ptx), suits_gpu);
    if (asked->pairs) {
        run_for_pairs(&job);
    } else {
        run_for_all(&job);
    }
    fputs(job.out.is_json ? "}\n" : "", stdout);
    report_close(&job.out);
}
