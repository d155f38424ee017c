#include "chordal/commands/commands.h"

static void print_text(report *out) {
    const numbering *order = &out->found.order;
    const cycle *proof = &out->found.proof;
    printf("%s: %u vertices, %u edges", proof->length ? "not chordal" : "chordal",
           out->input.shape.vertices, out->input.shape.edges);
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

static void print_json(report *out) {
    static const char *const keys[] = {"cliques", "separators", "junction_tree"};
    const numbering *order = &out->found.order;
    const cycle *proof = &out->found.proof;
    print_head(NULL, &out->input.shape);
    printf(", \"chordal\": %s", proof->length ? "false, \"cycle\": " : "true");
    if (proof->length) {
        print_vertices(out, proof->vertices, proof->length);
        return;
    }
    for (size_t key = 0; key < 3; key++) {
        open_list(out, keys[key]);
        for (uint32_t number = 0; number < order->clique_count; number++) {
            if (key > 0 && separator_size(order, number) == 0) {
                continue;
            }
            open_item(out);
            if (key < 2) {
                print_vertices(out, out->members, sorted_clique(out, number, key == 1));
            } else {
                printf("[%u, %u]", clique_parent(order, number), number);
            }
        }
        close_list(out);
    }
}

static void write_tree(FILE *dot, const report *out) {
    const numbering *order = &out->found.order;
    const char *gap = out->input.has_names ? ", " : " ";
    fputs("graph junction_tree {\n    node [shape=box, style=rounded];\n", dot);
    for (uint32_t number = 0; number < order->clique_count; number++) {
        fprintf(dot, "    %u", number);
        write_label(dot, out->input.names, gap, out->members, sorted_clique(out, number, false));
        if (separator_size(order, number) > 0) {
            fprintf(dot, "    %u -- %u", clique_parent(order, number), number);
            write_label(dot, out->input.names, gap, out->members, sorted_clique(out, number, true));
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
        if (out->input.has_names) {
            fprintf(dot, "    %u -- %u;\n    %u", one, other, one);
            write_label(dot, out->input.names, "", &one, 1);
        } else {
            fprintf(dot, "    %s -- %s;\n", out->input.names[one], out->input.names[other]);
        }
    }
    fputs("}\n", dot);
}

void run_check(report *out) {
    if (out->asked->dot) {
        (out->found.proof.length ? write_cycle : write_tree)(out->asked->dot, out);
    }
    (out->is_json ? print_json : print_text)(out);
}
