#include "chordal/commands/report.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LABEL_WIDTH = 10 /* ids on a line of a clique's label */
};

typedef struct {
    graph_file file;
    analysis found;
    uint32_t *members; /* room for one clique */
} checked_graph;

/* Stores it in `members`, and returns its size. */
static uint32_t sorted_separator(const checked_graph *job, uint32_t number) {
    uint32_t size = separator_size(&job->found.order, number);
    clique_members(&job->found.order, number, job->members);
    qsort(job->members, size, sizeof *job->members, compare_vertices);
    return size;
}

static void print_text(const checked_graph *job) {
    const numbering *order = &job->found.order;
    const cycle *proof = &job->found.proof;
    printf("%s: %u vertices, %u edges", proof->length ? "not chordal" : "chordal",
           job->file.shape.vertices, job->file.shape.edges);
    if (proof->length) {
        printf("\nchordless cycle: ");
        print_ids(stdout, &job->file, proof->vertices, proof->length);
        putchar('\n');
        return;
    }
    printf(", %u maximal cliques\n", order->clique_count);
    for (uint32_t number = 0; number < order->clique_count; number++) {
        printf("clique %u: ", number);
        print_ids(stdout, &job->file, job->members, sorted_clique(order, number, job->members));
        if (separator_size(order, number) > 0) {
            printf("; joined to clique %u by separator ", clique_parent(order, number));
            print_ids(stdout, &job->file, job->members, sorted_separator(job, number));
        }
        putchar('\n');
    }
}

static void add_cliques(const checked_graph *job, json_t *result) {
    const numbering *order = &job->found.order;
    program_need_json_memory(3 * (uint64_t)order->clique_count,
                             2 * (uint64_t)order->tables.cliques[order->clique_count].separator);
    json_t *cliques = json_array();
    json_t *separators = json_array();
    json_t *tree = json_array();
    for (uint32_t number = 0; number < order->clique_count; number++) {
        uint32_t size = sorted_clique(order, number, job->members);
        program_append(cliques, ids_to_json(&job->file, job->members, size));
        if (separator_size(order, number) > 0) {
            size = sorted_separator(job, number);
            program_append(separators, ids_to_json(&job->file, job->members, size));
            program_append(tree, json_pack("[ii]", clique_parent(order, number), number));
        }
    }
    json_object_set_new(result, "cliques", cliques);
    json_object_set_new(result, "separators", separators);
    json_object_set_new(result, "junction_tree", tree);
}

static json_t *describe(const checked_graph *job) {
    const cycle *proof = &job->found.proof;
    json_t *result = describe_graph(json_object(), &job->file.shape);
    json_object_set_new(result, "chordal", json_boolean(proof->length == 0));
    if (proof->length) {
        json_object_set_new(result, "cycle",
                            ids_to_json(&job->file, proof->vertices, proof->length));
    } else {
        add_cliques(job, result);
    }
    return result;
}

static void write_label(FILE *dot, const checked_graph *job, uint32_t size) {
    fputs(" [label=\"", dot);
    for (uint32_t first = 0; first < size; first += LABEL_WIDTH) {
        fputs(first ? "\\n" : "", dot);
        print_ids(dot, &job->file, job->members + first,
                  size - first < LABEL_WIDTH ? size - first : LABEL_WIDTH);
    }
    fputs("\"];\n", dot);
}

static void write_tree(FILE *dot, const checked_graph *job) {
    const numbering *order = &job->found.order;
    fputs("graph junction_tree {\n    node [shape=box, style=rounded];\n", dot);
    for (uint32_t number = 0; number < order->clique_count; number++) {
        fprintf(dot, "    %u", number);
        write_label(dot, job, sorted_clique(order, number, job->members));
        if (separator_size(order, number) > 0) {
            fprintf(dot, "    %u -- %u", clique_parent(order, number), number);
            write_label(dot, job, sorted_separator(job, number));
        }
    }
    fputs("}\n", dot);
}

static void write_cycle(FILE *dot, const checked_graph *job) {
    const cycle *proof = &job->found.proof;
    fputs("graph chordless_cycle {\n    layout=circo;\n", dot);
    for (uint32_t index = 0; index < proof->length; index++) {
        fprintf(dot, "    %" PRIu64 " -- %" PRIu64 ";\n", job->file.ids[proof->vertices[index]],
                job->file.ids[proof->vertices[(index + 1) % proof->length]]);
    }
    fputs("}\n", dot);
}

void run_check(const request *asked, gears_runtime *runtime) {
    checked_graph job = {.file = read_graph(asked->path)};
    job.found = analyse(gears_runtime_scope(runtime), &job.file.shape);
    job.members = program_allocate(job.file.shape.vertices, sizeof *job.members);
    if (asked->dot) {
        (job.found.proof.length ? write_cycle : write_tree)(asked->dot, &job);
    }
    if (asked->common.json) {
        program_finish(&asked->common, describe(&job));
    } else {
        print_text(&job);
    }
    free(job.members);
    analysis_free(&job.found);
    graph_file_free(&job.file);
}
