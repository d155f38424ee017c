/* The models from which the tasks of a graph are copied. */
#include "task/graph/graph.h"

#include "task/meta.h"

static size_t hash_of(const task_desc *desc, const access_set *accesses) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (uintptr_t)desc->code * golden_ratio;
    for (size_t slot = 0; slot < desc->slot_count; slot++) {
        hash = (hash + (uintptr_t)accesses->slots[slot]) * golden_ratio;
    }
    return (size_t)(hash >> 40) % RECENT_PROTOTYPES;
}

static bool has_accesses(const task_record *prototype, const access_set *accesses) {
    bool is_same = prototype->claim_count == accesses->leaf_count;
    for (size_t slot = 0; is_same && slot < prototype->context.slot_count; slot++) {
        is_same = prototype->context.slots[slot] == accesses->slots[slot];
    }
    for (size_t index = 0; is_same && index < prototype->claim_count; index++) {
        const claim *use = &task_claims(prototype)[index];
        is_same = use->queue == accesses->leaves[index].queue &&
                  use->mode == accesses->leaves[index].mode;
    }
    return is_same;
}

static bool is_prototype_for(const task_record *prototype, const task_desc *desc) {
    const gears_context *context = &prototype->context;
    return prototype->code == desc->code && context_next(context) == desc->first &&
           context->frame_size == desc->frame.frame_size &&
           context->slot_count == desc->slot_count && context->device == desc->device &&
           prototype->context.route == desc->route &&
           prototype->flags == (desc->flags | TASK_IS_NODE);
}

static void fill_prototype(task_record *prototype, gears_graph *graph, const task_desc *desc,
                           const access_set *accesses) {
    memset(prototype, 0, sizeof *prototype);
    task_init(prototype, &graph->recorder.scope, graph->recorder.runtime->table, desc,
              sizeof *prototype + greater(desc->frame.frame_size, SMALL_FRAME));
    prototype->flags |= TASK_IS_NODE;
    prototype->claim_count = (uint32_t)accesses->leaf_count;
    prototype->context.slots = (void *)prototype->frame;
    for (size_t slot = 0; slot < desc->slot_count; slot++) {
        prototype->context.slots[slot] = accesses->slots[slot];
    }
    for (size_t index = 0; index < accesses->leaf_count; index++) {
        claim *use = &task_claims(prototype)[index];
        claim_init(use, NULL, accesses->leaves[index].queue, accesses->leaves[index].mode);
        atomic_init(&use->granted, true);
    }
}

static int find_prototype(gears_graph *graph, const task_desc *desc, const access_set *accesses,
                          const task_record **prototype) {
    const task_record **recent = &graph->recent_prototypes[hash_of(desc, accesses)];
    if (!*recent || !is_prototype_for(*recent, desc) || !has_accesses(*recent, accesses)) {
        size_t size = sizeof(task_record) + desc->slot_count * sizeof(gears_data *) +
                      accesses->leaf_count * sizeof(claim);
        void *memory = NULL;
        int status = gears_heap_allocate(&graph->memory, 1, size, alignof(task_record), &memory);
        if (status != GEARS_OK) {
            return status;
        }
        fill_prototype(memory, graph, desc, accesses);
        *recent = memory;
    }
    *prototype = *recent;
    return GEARS_OK;
}

int gears_node_make(gears_graph *graph, const task_desc *desc, const access_set *accesses,
                    graph_node *node) {
    const task_record *prototype = NULL;
    void *frame = NULL;
    int status = find_prototype(graph, desc, accesses, &prototype);
    if (status == GEARS_OK) {
        status =
            gears_heap_allocate(&graph->memory, 1, desc->frame.frame_size, sizeof(void *), &frame);
    }
    if (status == GEARS_OK) {
        frame_fill(frame, &desc->frame);
        *node = (graph_node){.prototype = prototype, .frame = frame};
    }
    if (status == GEARS_OK && task_is_inspected(prototype)) {
        gears_meta_recorded((task_record *)prototype);
    }
    return status;
}
