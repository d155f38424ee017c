#include "chordal/commands/report.h"

enum {
    LABEL_WIDTH = 10 /* vertices on a line of a clique's label */
};

static void print_text(const report *out) {
    const numbering *order = &out->found.order;
    const cycle *proof = &out->found.proof;
    printf("%s: %u vertices, %u edges", proof->length ? "not chordal" : "chordal",
           out->file.shape.vertices, out->file.shape.edges);
    if (proof->length) {
        printf("\nchordless cycle: ");
        print_vertices(out, proof->vertices, proof->length);
        putchar('\n');
        return;
    }
    printf(", %u maximal cliques\n", order->clique_count);
    for (uint32_t number = 0; number < order->clique_count; number++) {
        printf("clique %u: ", number);
        print_vertices(out, out->members, sorted_clique(out, number, false));
        if (separator_size(order, number) > 0) {
            printf("; joined to clique %u by separator ", clique_parent(order, number));
            print_vertices(out, out->members, sorted_clique(out, number, true));
        }
        putchar('\n');
    }
}

static void print_cliques(const report *out) {
    static const char *const keys[] = {"cliques", "separators", "junction_tree"};
    const numbering *order = &out->found.order;
    for (size_t key = 0; key < 3; key++) {
        printf(", \"%s\": [", keys[key]);
        for (uint32_t number = 0, count = 0; number < order->clique_count; number++) {
            if (key > 0 && separator_size(order, number) == 0) {
                continue;
            }
            print_comma(count++);
            if (key < 2) {
                print_vertices(out, out->members, sorted_clique(out, number, key == 1));
            } else {
                printf("[%u, %u]", clique_parent(order, number), number);
            }
        }
        putchar(']');
    }
}

static void print_json(const report *out) {
    const cycle *proof = &out->found.proof;
    print_head(NULL, &out->file.shape);
    printf(", \"chordal\": %s", proof->length ? "false, \"cycle\": " : "true");
    if (proof->length) {
        print_vertices(out, proof->vertices, proof->length);
    } else {
        print_cliques(out);
    }
    puts("}");
}

static void write_label(FILE *dot, const report *out, const uint32_t *vertices, uint32_t size) {
    const char *gap = out->file.has_names ? ", " : " ";
    fputs(" [label=\"", dot);
    for (uint32_t index = 0; index < size; index++) {
        if (index > 0) {
            fputs(index % LABEL_WIDTH ? gap : "\\n", dot);
        }
        write_dot_text(dot, out->file.names[vertices[index]]);
    }
    fputs("\"];\n", dot);
}

static void write_tree(FILE *dot, const report *out) {
    const numbering *order = &out->found.order;
    fputs("graph junction_tree {\n    node [shape=box, style=rounded];\n", dot);
    for (uint32_t number = 0; number < order->clique_count; number++) {
        fprintf(dot, "    %u", number);
        write_label(dot, out, out->members, sorted_clique(out, number, false));
        if (separator_size(order, number) > 0) {
            fprintf(dot, "    %u -- %u", clique_parent(order, number), number);
            write_label(dot, out, out->members, sorted_clique(out, number, true));
        }
    }
    fputs("}\n", dot);
}

/* A name is the label of a node that goes by its number. */
static void write_cycle(FILE *dot, const report *out) {
    const cycle *proof = &out->found.proof;
    fputs("graph chordless_cycle {\n    layout=circo;\n", dot);
    for (uint32_t index = 0; index < proof->length; index++) {
        uint32_t one = proof->vertices[index];
        uint32_t other = proof->vertices[(index + 1) % proof->length];
        if (out->file.has_names) {
            fprintf(dot, "    %u -- %u;\n    %u", one, other, one);
            write_label(dot, out, &one, 1);
        } else {
            fprintf(dot, "    %s -- %s;\n", out->file.names[one], out->file.names[other]);
        }
    }
    fputs("}\n", dot);
}

void run_check(const request *asked, gears_runtime *runtime) {
    report out = report_open(asked);
    out.found = analyse(gears_runtime_scope(runtime), &out.file.shape);
    if (asked->dot) {
        (out.found.proof.length ? write_cycle : write_tree)(asked->dot, &out);
    }
    (out.is_json ? print_json : print_text)(&out);
    report_close(&out);
}
