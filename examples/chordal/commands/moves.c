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
    graph_file file;
    analysis found;
    gears_processor on;
    gears_time time; /* of all but reading, printing, and opening a GPU */
} moves_job;

static void require_chordal(const moves_job *job) {
    const cycle *proof = &job->found.proof;
    if (proof->length == 0) {
        return;
    }
    char shown[SHOWN_CYCLE * 21] = "";
    FILE *stream = fmemopen(shown, sizeof shown, "w");
    if (stream) {
        print_ids(stream, &job->file, proof->vertices,
                  proof->length < SHOWN_CYCLE ? proof->length : SHOWN_CYCLE);
        fclose(stream);
    }
    program_fail(EXIT_BAD_INPUT,
                 "%s: the graph is not chordal, but `complete` can make it so. This cycle has no "
                 "chord: %s%s",
                 job->file.path, shown,
                 proof->length > SHOWN_CYCLE ? " ... (`check` has the rest)" : "");
}

static json_t *describe(const moves_job *job, uint64_t deletable, uint64_t addable) {
    json_t *result = describe_graph(program_describe(job->runtime, job->on), &job->file.shape);
    json_object_update_new(result,
                           json_pack("{sI sI sf}", "deletable", (json_int_t)deletable, "addable",
                                     (json_int_t)addable, "ms", milliseconds(job->time)));
    return result;
}

static void report_counts(const moves_job *job, uint64_t deletable, uint64_t addable) {
    if (job->asked->common.json) {
        program_finish(&job->asked->common, describe(job, deletable, addable));
    } else {
        printf("deletable %" PRIu64 "\naddable %" PRIu64 "\n", deletable, addable);
    }
}

/* ---- All moves. */

/* Appends them to `array`, or prints them if that is NULL. */
static void report_kind(const moves_job *job, const move_set *moves, move_kind kind,
                        json_t *array) {
    const graph_file *file = &job->file;
    move_list list = list_moves(gears_runtime_scope(job->runtime), &job->found.order, moves, kind);
    for (uint32_t vertex = 0; vertex < file->shape.vertices && !ferror(stdout); vertex++) {
        for (uint64_t index = list.starts[vertex]; index < list.starts[vertex + 1]; index++) {
            uint32_t pair[] = {vertex, list.partners[index]};
            if (array) {
                program_append(array, ids_to_json(file, pair, 2));
            } else {
                printf("%c %" PRIu64 " %" PRIu64 "\n", kind == DELETIONS ? '-' : '+',
                       file->ids[pair[0]], file->ids[pair[1]]);
            }
        }
    }
    move_list_free(&list);
}

static void report_all(const moves_job *job, const move_set *moves) {
    json_t *deletions = NULL;
    json_t *additions = NULL;
    if (job->asked->common.json) {
        program_need_json_memory(moves->deletable + moves->addable,
                                 2 * (moves->deletable + moves->addable));
        deletions = json_array();
        additions = json_array();
    }
    report_kind(job, moves, DELETIONS, deletions);
    report_kind(job, moves, ADDITIONS, additions);
    if (job->asked->common.json) {
        json_t *result = describe(job, moves->deletable, moves->addable);
        json_object_set_new(result, "deletions", deletions);
        json_object_set_new(result, "additions", additions);
        program_finish(&job->asked->common, result);
    }
}

/* Only a count tells whether the lists fit in the budget, and on a GPU it takes next to no time. */
static void fit_all_moves(moves_job *job) {
    const program_settings *settings = &job->asked->common;
    const numbering *order = &job->found.order;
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
    move_set moves = find_moves(gears_runtime_scope(job->runtime), &job->found.order, job->on,
                                !job->asked->counts);
    gears_time_stop(&job->time);
    if (job->asked->counts) {
        report_counts(job, moves.deletable, moves.addable);
    } else {
        report_all(job, &moves);
    }
    move_set_free(&moves);
}

/* ---- Given pairs. */

/* A deletable edge lies in the home of its later end. `members` is room for that. */
static void report_pair(const moves_job *job, edge pair, const pair_question *answer,
                        uint32_t *members, json_t *array) {
    const graph_file *file = &job->file;
    uint32_t size = answer->is_edge && answer->is_legal
                        ? sorted_clique(&job->found.order, answer->home, members)
                        : 0;
    if (array) {
        program_append(array,
                       json_pack("{sI sI sb sb so*}", "a", (json_int_t)file->ids[pair.one], "b",
                                 (json_int_t)file->ids[pair.other], "edge", answer->is_edge,
                                 answer->is_edge ? "deletable" : "addable", answer->is_legal,
                                 "clique", size ? ids_to_json(file, members, size) : NULL));
        return;
    }
    printf("%s%c %" PRIu64 " %" PRIu64 "%s", answer->is_legal ? "" : "not ",
           answer->is_edge ? '-' : '+', file->ids[pair.one], file->ids[pair.other],
           size ? " in clique " : "");
    print_ids(stdout, file, members, size);
    putchar('\n');
}

static void report_pairs(const moves_job *job, const edge *pairs, const pair_question *answers,
                         size_t count) {
    uint64_t legal[2] = {0}; /* by whether it is an edge */
    for (size_t index = 0; index < count; index++) {
        legal[answers[index].is_edge] += answers[index].is_legal;
    }
    if (job->asked->counts) {
        report_counts(job, legal[true], legal[false]);
        return;
    }
    json_t *array = NULL;
    if (job->asked->common.json) {
        program_need_json_memory(5 * count, 0);
        array = json_array();
    }
    uint32_t *members = program_allocate(job->file.shape.vertices, sizeof *members);
    for (size_t index = 0; index < count; index++) {
        report_pair(job, pairs[index], &answers[index], members, array);
    }
    free(members);
    if (array) {
        json_t *result = describe(job, legal[true], legal[false]);
        json_object_set_new(result, "pairs", array);
        program_finish(&job->asked->common, result);
    }
}

static void run_for_pairs(moves_job *job) {
    size_t count = 0;
    edge *pairs = read_pairs(job->asked->pairs, &job->file, &count);
    pair_question *answers = program_allocate(count, sizeof *answers);
    gears_time_start(&job->time);
    for (size_t index = 0; index < count; index++) {
        answers[index] = question_for(&job->found.order, pairs[index]);
    }
    answer_pairs(gears_runtime_scope(job->runtime), &job->found.order, job->on, answers, count);
    gears_time_stop(&job->time);
    report_pairs(job, pairs, answers, count);
    free(pairs);
    free(answers);
}

void run_moves(const request *asked, gears_runtime *runtime) {
    moves_job job = {asked, runtime, .file = read_graph(asked->path)};
    gears_time_start(&job.time);
    job.found = analyse(gears_runtime_scope(runtime), &job.file.shape);
    gears_time_stop(&job.time);
    require_chordal(&job);
    bool suits_gpu =
        !asked->pairs && moves_suit_gpu(&job.found.order, gears_runtime_workers(runtime));
    job.on = program_choose(&asked->common, runtime, lack_of_kernels(chordal_moves_ptx), suits_gpu);
    if (asked->pairs) {
        run_for_pairs(&job);
    } else {
        run_for_all(&job);
    }
    analysis_free(&job.found);
    graph_file_free(&job.file);
}
