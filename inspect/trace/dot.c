/* Writing the pictures for Graphviz, as two clusters of one graph. */
#include "inspect/trace/picture.h"

#include "base/error.h"
#include "inspect/common/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LONGEST_NAME = 40
};

typedef struct {
    FILE *file;
    char prefix;       /* of its boxes' ids */
    bool counts_lines; /* one line between tasks may stand for several gears, so those do not */
    size_t left_out;
} dot_cluster;

/* The busiest first, and otherwise in a fixed order. */
static int compare(uint64_t count, uint64_t other_count, uint64_t place, uint64_t other_place) {
    if (count != other_count) {
        return count < other_count ? 1 : -1;
    }
    return (place > other_place) - (place < other_place);
}

static int compare_boxes(const void *a, const void *b) {
    const box *first = *(const box *const *)a;
    const box *second = *(const box *const *)b;
    return compare(first->count, second->count, first->task ? first->task : first->number,
                   second->task ? second->task : second->number);
}

static int compare_lines(const void *a, const void *b) {
    const line *first = *(const line *const *)a;
    const line *second = *(const line *const *)b;
    return compare(first->count, second->count, first->number, second->number);
}

static const char *verb_for(unsigned mode) {
    static const char *const verbs[] = {"", "reads", "writes", "updates"};
    if (mode_is_for_promise(mode)) {
        return mode_writes(mode) ? "keeps" : "needs";
    }
    return verbs[mode];
}

static void write_label(FILE *file, const box *shown) {
    gears_text_write(file, (const char *)(shown + 1), AS_DOT, LONGEST_NAME);
    if (shown->task) {
        fprintf(file, " (%" PRIu64 ")", shown->task);
    } else if (shown->kind != BOX_TERMINAL) {
        fprintf(file, " \xc3\x97%" PRIu64, shown->count); /* a multiplication sign */
    }
    fputs("\\n", file);
    for (const box_use *use = shown->uses; use < shown->uses + MOST_USES && use->mode; use++) {
        fprintf(file, "%s ", verb_for(use->mode));
        gears_text_write(file, use->gear.text, AS_DOT, LONGEST_NAME);
        fputs("\\l", file);
    }
    if (shown->has_more_uses) {
        fputs("and more\\l", file);
    }
    if (shown->failures > 0 && shown->task) {
        fputs("did not succeed\\l", file);
    } else if (shown->failures > 0) {
        fprintf(file, "%" PRIu64 " did not succeed\\l", shown->failures);
    }
}

static void write_box(const dot_cluster *cluster, box *shown) {
    static const char *const looks[] = {"fillcolor=\"#e3edf9\"", "fillcolor=\"#dff2d8\"",
                                        "shape=plaintext, style=\"\""};
    shown->is_drawn = true;
    fprintf(cluster->file, "    %c%zu [%s, label=\"", cluster->prefix, shown->number,
            shown->failures > 0 ? "fillcolor=\"#f9dcdc\"" : looks[shown->kind]);
    write_label(cluster->file, shown);
    fputs("\"];\n", cluster->file);
}

static void write_line(const dot_cluster *cluster, const line *shown) {
    static const char *const styles[] = {[CAUSE_DATA] = "solid",
                                         [CAUSE_OVERWRITE] = "dashed",
                                         [CAUSE_SPAWN] = "dotted",
                                         [CAUSE_RESUME] = "bold"};
    fprintf(cluster->file, "    %c%zu -> %c%zu [style=%s", cluster->prefix, shown->from->number,
            cluster->prefix, shown->to->number, styles[shown->kind]);
    if (cluster->counts_lines) {
        fprintf(cluster->file, ", label=\" %" PRIu64 "\"", shown->count);
    }
    fputs("];\n", cluster->file);
}

static void write_busiest(dot_cluster *cluster, void **boxes, void **lines) {
    for (size_t index = 0; boxes[index]; index++) {
        if (index < MOST_BOXES) {
            write_box(cluster, boxes[index]);
        } else {
            cluster->left_out++;
        }
    }
    size_t drawn = 0;
    for (; *lines; lines++) {
        const line *next = *lines;
        if (next->from->is_drawn && next->to->is_drawn && drawn++ < MOST_LINES) {
            write_line(cluster, next);
        } else {
            cluster->left_out++;
        }
    }
}

static int write_cluster(dot_cluster cluster, const picture *shown, const char *title) {
    void **boxes = gears_blocks_sorted(&shown->boxes, compare_boxes);
    void **lines = gears_blocks_sorted(&shown->lines, compare_lines);
    int status = boxes && lines ? GEARS_OK : no_memory_for("writing the graphs");
    if (status == GEARS_OK) {
        fprintf(cluster.file, "  subgraph cluster_%c {\n", cluster.prefix);
        write_busiest(&cluster, boxes, lines);
        fprintf(cluster.file, "    label=\"%s", title);
        if (cluster.left_out > 0) {
            fprintf(cluster.file, "\\nleft out: %s%zu of the rarer boxes and arrows",
                    shown->has_overflowed ? "over " : "", cluster.left_out);
        }
        fputs("\";\n  }\n", cluster.file);
    }
    free(boxes);
    free(lines);
    return status;
}

int gears_dot_write(recording *record, FILE *file) {
    pictures *all = record->pictures;
    pthread_mutex_lock(&all->lock);
    bool is_folded = all->tasks.has_overflowed;
    char title[64];
    snprintf(title, sizeof title, "%" PRIu64 " %s%s%s", all->task_count,
             all->tools->runtime ? "task" : "Context", all->task_count == 1 ? "" : "s",
             is_folded ? ", by first segment" : "");
    fputs(
        "digraph gears {\n"
        "  graph [fontname=Helvetica, fontsize=12, color=gray70, ranksep=0.35];\n"
        "  node [fontname=Helvetica, fontsize=10, shape=box, style=\"filled,rounded\", height=0];\n"
        "  edge [fontname=Helvetica, fontsize=9, color=gray30, arrowsize=0.7];\n",
        file);
    int status = write_cluster((dot_cluster){.file = file, .prefix = 't'},
                               is_folded ? &all->folded : &all->tasks, title);
    if (status == GEARS_OK) {
        status = write_cluster((dot_cluster){.file = file, .prefix = 's', .counts_lines = true},
                               &all->transitions, "segment transitions");
    }
    fputs("}\n", file);
    pthread_mutex_unlock(&all->lock);
    return status;
}
