/* Gathers the graphs that dot.h describes, and writes them in Graphviz's DOT language. */
#include "inspect/trace/dot.h"

#include "base/error.h"
#include "base/hash.h"
#include "inspect/common/output.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_USES = 4,
    MOST_BOXES = 48, /* the most that are drawn, busiest first */
    MOST_EDGES = 128
};

typedef struct {
    unsigned mode; /* 0 if the entry is unused */
    gear_title gear;
} box_use;

typedef enum {
    BOX_ON_CPU,
    BOX_ON_GPU,
    BOX_TERMINAL /* where chains start and end */
} box_kind;

/* A vertex: a task, several folded tasks, or a segment. Its name follows it in memory. */
typedef struct {
    size_t number; /* in the order of addition, from 1 */
    box_kind kind;
    uint64_t task;     /* the task's number, if the box is a single task */
    uint64_t count;    /* of tasks, or of a segment's runs */
    uint64_t failures; /* tasks that did not succeed */
    box_use uses[MOST_USES];
    bool has_more_uses;
    bool is_drawn;
} box;

typedef struct {
    size_t number;
    const box *from;
    const box *to;
    dependency_kind kind;
    uint64_t count;
} edge;

typedef struct {
    block_table boxes;
    block_table edges;
    bool has_overflowed;
} dot_graph;

struct dot_graphs {
    inspector *tools;
    pthread_mutex_t lock; /* guards the rest */
    dot_graph tasks;
    dot_graph folded;
    dot_graph transitions;
    uint64_t task_count;
};

/* Beyond these a graph overflows: it adds nothing, and counts only in the boxes and edges that it
 * has. */
enum {
    MOST_KEPT_BOXES = 4096,
    MOST_KEPT_EDGES = 65536
};

int gears_dot_open(inspector *tools, dot_graphs **made) {
    *made = calloc(1, sizeof **made);
    if (!*made) {
        return no_memory_for("the graphs");
    }
    (*made)->tools = tools;
    pthread_mutex_init(&(*made)->lock, NULL);
    return GEARS_OK;
}

static void clear(dot_graph *cleared) {
    gears_blocks_clear(&cleared->boxes);
    gears_blocks_clear(&cleared->edges);
}

void gears_dot_free(dot_graphs *graphs) {
    if (graphs) {
        clear(&graphs->tasks);
        clear(&graphs->folded);
        clear(&graphs->transitions);
        pthread_mutex_destroy(&graphs->lock);
        free(graphs);
    }
}

/* Adds a box or an edge. Returns NULL if there is no room or no memory. */
static void *add_block(dot_graphs *graphs, dot_graph *into, block_table *table, uint64_t key,
                       const char *name) {
    bool is_box = table == &into->boxes;
    size_t most = is_box ? MOST_KEPT_BOXES : MOST_KEPT_EDGES;
    if (into == &graphs->tasks) {
        most = is_box ? MOST_BOXES : MOST_EDGES;
    }
    if (gears_blocks_count(table) == most) {
        into->has_overflowed = true;
        return NULL;
    }
    void *added = gears_blocks_add(table, key, is_box ? sizeof(box) : sizeof(edge), name);
    if (!added) {
        gears_inspector_miss(graphs->tools, no_memory_for("the graphs"));
    }
    return added;
}

static box *box_of(dot_graphs *graphs, dot_graph *in, uint64_t key, const char *name,
                   box_kind kind) {
    box *found = gears_blocks_find(&in->boxes, key);
    if (!found) {
        found = add_block(graphs, in, &in->boxes, key, name);
    }
    if (found && found->number == 0) {
        found->number = gears_blocks_count(&in->boxes);
        found->kind = kind;
    }
    return found;
}

/* Where one edge stands for several dependencies, it shows the kind that comes first in
 * dependency_kind. */
static void add_edge(dot_graphs *graphs, dot_graph *in, const box *from, const box *to,
                     dependency_kind kind) {
    if (!from || !to) {
        return;
    }
    uint64_t key = (uint64_t)from->number << 32 | to->number;
    edge *found = gears_blocks_find(&in->edges, key);
    if (!found) {
        found = add_block(graphs, in, &in->edges, key, "");
    }
    if (found && found->count++ == 0) {
        *found = (edge){gears_blocks_count(&in->edges), from, to, kind, 1};
    } else if (found && kind < found->kind) {
        found->kind = kind;
    }
}

/* ---- Tasks. */

/* The mode of a slot that holds a gear. Without uses, that is known only from the claims on the
 * leaves that the gear has. */
static unsigned mode_of(const task_record *task, size_t slot, const gears_gear *named) {
    if (task->flags & TASK_HAS_USES) {
        return mode_for_order(task_modes(task)[slot]);
    }
    gears_region region = gear_region(named);
    unsigned mode = 0;
    for (size_t index = 0; index < task->claim_count; index++) {
        const gears_gear *leaf = task_claims(task)[index].queue->gear;
        gears_region all = gear_region(leaf);
        bool is_within = leaf->root == named->root && regions_overlap(&region, &all);
        mode |= leaf == named || is_within ? task_claims(task)[index].mode : 0;
    }
    return mode_for_order(mode);
}

static gear_title folded_title(const gears_gear *gear) {
    if (gear_is_promise(gear)) {
        return (gear_title){"promises"};
    }
    return gear->data.name ? gears_gear_title(&gear->root->gear) : (gear_title){"unnamed gears"};
}

static void add_use(box *into, box_use use) {
    for (box_use *place = into->uses; place < into->uses + MOST_USES; place++) {
        if (place->mode == 0 ||
            (place->mode == use.mode && strcmp(place->gear.text, use.gear.text) == 0)) {
            *place = use;
            return;
        }
    }
    into->has_more_uses = true;
}

static void count_task(box *into, const task_record *task, bool is_folded) {
    const size_t most_slots = (size_t)4 * MOST_USES;
    size_t slot_count = task ? task->context.slot_count : 0;
    into->count++;
    into->has_more_uses |= slot_count > most_slots;
    for (size_t slot = 0; slot < lesser(slot_count, most_slots); slot++) {
        const gears_gear *gear = gears_task_gear(task, slot);
        if (gear) {
            add_use(into, (box_use){mode_of(task, slot, gear),
                                    is_folded ? folded_title(gear) : gears_gear_title(gear)});
        } else if (mode_is_scratch(task_modes(task)[slot])) {
            add_use(into, (box_use){GEARS_SCRATCH, {"scratch"}});
        }
    }
}

static box *single_box(dot_graphs *graphs, path_point point) {
    return graphs->tasks.has_overflowed ? NULL
                                        : gears_blocks_find(&graphs->tasks.boxes, point.task);
}

static box *folded_box(dot_graphs *graphs, path_point point) {
    return gears_blocks_find(&graphs->folded.boxes, hash_text(point.task_name));
}

void gears_dot_add_task(dot_graphs *graphs, path_point own, const task_record *task) {
    box_kind kind = task && task->context.route == ROUTE_DEVICE ? BOX_ON_GPU : BOX_ON_CPU;
    pthread_mutex_lock(&graphs->lock);
    graphs->task_count++;
    box *single = box_of(graphs, &graphs->tasks, own.task, own.task_name, kind);
    if (single) {
        single->task = own.task;
        count_task(single, task, false);
    }
    box *folded = box_of(graphs, &graphs->folded, hash_text(own.task_name), own.task_name, kind);
    if (folded) {
        folded->kind = kind == BOX_ON_GPU ? kind : folded->kind;
        count_task(folded, task, true);
    }
    pthread_mutex_unlock(&graphs->lock);
}

void gears_dot_add_failure(dot_graphs *graphs, path_point own) {
    pthread_mutex_lock(&graphs->lock);
    box *boxes[] = {single_box(graphs, own), folded_box(graphs, own)};
    for (size_t index = 0; index < 2; index++) {
        if (boxes[index]) {
            boxes[index]->failures++;
        }
    }
    pthread_mutex_unlock(&graphs->lock);
}

void gears_dot_add_dependency(dot_graphs *graphs, path_point from, path_point to,
                              dependency_kind kind) {
    GEARS_ASSERT(kind != DEPENDENCY_JOIN);
    pthread_mutex_lock(&graphs->lock);
    add_edge(graphs, &graphs->tasks, single_box(graphs, from), single_box(graphs, to), kind);
    add_edge(graphs, &graphs->folded, folded_box(graphs, from), folded_box(graphs, to), kind);
    pthread_mutex_unlock(&graphs->lock);
}

/* ---- Transitions. */

static box *terminal_box(dot_graphs *graphs, const char *name) {
    return box_of(graphs, &graphs->transitions, ~hash_text(name), name, BOX_TERMINAL);
}

static box *segment_box(dot_graphs *graphs, const tally *work) {
    box_kind kind = work->kind == WORK_KERNEL ? BOX_ON_GPU : BOX_ON_CPU;
    return box_of(graphs, &graphs->transitions, work->key, work->name, kind);
}

static void add_transition(dot_graphs *graphs, box *from, box *to) {
    add_edge(graphs, &graphs->transitions, from, to, DEPENDENCY_DATA);
    if (from && from->kind == BOX_TERMINAL) {
        from->count++;
    }
    if (to) {
        to->count++;
    }
}

void gears_dot_add_transition(dot_graphs *graphs, const tally *from, const tally *to) {
    pthread_mutex_lock(&graphs->lock);
    box *source = from ? segment_box(graphs, from) : terminal_box(graphs, "start");
    add_transition(graphs, source, segment_box(graphs, to));
    pthread_mutex_unlock(&graphs->lock);
}

void gears_dot_end_chain(dot_graphs *graphs, const tally *last, bool has_failed) {
    pthread_mutex_lock(&graphs->lock);
    box *source = segment_box(graphs, last);
    add_transition(graphs, source, terminal_box(graphs, has_failed ? "failed" : "done"));
    pthread_mutex_unlock(&graphs->lock);
}

/* ---- Writing: the tasks and the transitions are two clusters of one Graphviz graph. */

enum {
    LONGEST_NAME = 40
};

typedef struct {
    FILE *file;
    char prefix;       /* of its boxes' ids */
    bool counts_edges; /* not between tasks, where one edge may stand for several gears */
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

static int compare_edges(const void *a, const void *b) {
    const edge *first = *(const edge *const *)a;
    const edge *second = *(const edge *const *)b;
    return compare(first->count, second->count, first->number, second->number);
}

static const char *verb_for(unsigned mode) {
    static const char *const verbs[] = {"", "reads", "writes", "updates"};
    if (mode_is_for_promise(mode)) {
        return mode_writes(mode) ? "keeps" : "needs";
    }
    if (mode_reduces(mode) || mode_is_scratch(mode)) {
        return mode_reduces(mode) ? "reduces into" : "has";
    }
    return mode_commutes(mode) ? "commutes on" : verbs[mode];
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

static void write_edge(const dot_cluster *cluster, const edge *shown) {
    static const char *const styles[] = {[DEPENDENCY_DATA] = "solid",
                                         [DEPENDENCY_OVERWRITE] = "dashed",
                                         [DEPENDENCY_SPAWN] = "dotted",
                                         [DEPENDENCY_RESUME] = "bold"};
    fprintf(cluster->file, "    %c%zu -> %c%zu [style=%s", cluster->prefix, shown->from->number,
            cluster->prefix, shown->to->number, styles[shown->kind]);
    if (cluster->counts_edges) {
        fprintf(cluster->file, ", label=\" %" PRIu64 "\"", shown->count);
    }
    fputs("];\n", cluster->file);
}

static void write_busiest(dot_cluster *cluster, void **boxes, void **edges) {
    for (size_t index = 0; boxes[index]; index++) {
        if (index < MOST_BOXES) {
            write_box(cluster, boxes[index]);
        } else {
            cluster->left_out++;
        }
    }
    size_t drawn = 0;
    for (; *edges; edges++) {
        const edge *next = *edges;
        if (next->from->is_drawn && next->to->is_drawn && drawn++ < MOST_EDGES) {
            write_edge(cluster, next);
        } else {
            cluster->left_out++;
        }
    }
}

static int write_cluster(dot_cluster cluster, const dot_graph *shown, const char *title) {
    void **boxes = gears_blocks_sorted(&shown->boxes, compare_boxes);
    void **edges = gears_blocks_sorted(&shown->edges, compare_edges);
    int status = boxes && edges ? GEARS_OK : no_memory_for("writing the graphs");
    if (status == GEARS_OK) {
        fprintf(cluster.file, "  subgraph cluster_%c {\n", cluster.prefix);
        write_busiest(&cluster, boxes, edges);
        fprintf(cluster.file, "    label=\"%s", title);
        if (cluster.left_out > 0) {
            fprintf(cluster.file, "\\nleft out: %s%zu of the rarer boxes and arrows",
                    shown->has_overflowed ? "over " : "", cluster.left_out);
        }
        fputs("\";\n  }\n", cluster.file);
    }
    free(boxes);
    free(edges);
    return status;
}

int gears_dot_write(recording *record, FILE *file) {
    GEARS_ASSERT(record->is_closed);
    dot_graphs *graphs = record->graphs;
    pthread_mutex_lock(&graphs->lock);
    bool is_folded = graphs->tasks.has_overflowed;
    char title[64];
    snprintf(title, sizeof title, "%" PRIu64 " %s%s%s", graphs->task_count,
             graphs->tools->runtime ? "task" : "Context", graphs->task_count == 1 ? "" : "s",
             is_folded ? ", by first segment" : "");
    fputs(
        "digraph gears {\n"
        "  graph [fontname=Helvetica, fontsize=12, color=gray70, ranksep=0.35];\n"
        "  node [fontname=Helvetica, fontsize=10, shape=box, style=\"filled,rounded\", height=0];\n"
        "  edge [fontname=Helvetica, fontsize=9, color=gray30, arrowsize=0.7];\n",
        file);
    int status = write_cluster((dot_cluster){.file = file, .prefix = 't'},
                               is_folded ? &graphs->folded : &graphs->tasks, title);
    if (status == GEARS_OK) {
        status = write_cluster((dot_cluster){.file = file, .prefix = 's', .counts_edges = true},
                               &graphs->transitions, "segment transitions");
    }
    fputs("}\n", file);
    pthread_mutex_unlock(&graphs->lock);
    return status;
}
