/* The models from which the tasks of a graph are copied. */
#include "task/graph/graph.h"

#include "task/meta.h"

static size_t hash_of(const task_recipe *recipe, const access_plan *accesses) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (uintptr_t)recipe->code * golden_ratio;
    for (size_t slot = 0; slot < recipe->slot_count; slot++) {
        hash = (hash + (uintptr_t)accesses->slots[slot]) * golden_ratio;
    }
    return (size_t)(hash >> 40) % RECENT_MODELS;
}

static bool has_accesses(const task_record *model, const access_plan *accesses) {
    bool is_same = model->claim_count == accesses->wish_count;
    for (size_t slot = 0; is_same && slot < model->context.slot_count; slot++) {
        is_same = model->context.slots[slot] == accesses->slots[slot];
    }
    for (size_t index = 0; is_same && index < model->claim_count; index++) {
        const claim *use = &task_claims(model)[index];
        is_same =
            use->node == accesses->wishes[index].node && use->mode == accesses->wishes[index].mode;
    }
    return is_same;
}

static bool is_model_for(const task_record *model, const task_recipe *recipe) {
    const gears_context *context = &model->context;
    return model->code == recipe->code && context_next(context) == recipe->first &&
           context->frame_size == recipe->frame.frame_size &&
           context->slot_count == recipe->slot_count && context->device == recipe->device &&
           model->route == recipe->route && model->flags == (recipe->flags | TASK_IS_NODE);
}

static void fill_model(task_record *model, gears_graph *graph, const task_recipe *recipe,
                       const access_plan *accesses) {
    memset(model, 0, sizeof *model);
    task_init(model, &graph->recorder.scope, graph->recorder.runtime->table, recipe,
              sizeof *model + greater(recipe->frame.frame_size, SMALL_FRAME));
    model->flags |= TASK_IS_NODE;
    model->claim_count = (uint32_t)accesses->wish_count;
    model->context.slots = (void *)model->frame;
    for (size_t slot = 0; slot < recipe->slot_count; slot++) {
        model->context.slots[slot] = accesses->slots[slot];
    }
    for (size_t index = 0; index < accesses->wish_count; index++) {
        claim *use = &task_claims(model)[index];
        claim_init(use, NULL, accesses->wishes[index].node, accesses->wishes[index].mode);
        atomic_init(&use->granted, true);
    }
}

static int find_model(gears_graph *graph, const task_recipe *recipe, const access_plan *accesses,
                      const task_record **model) {
    const task_record **recent = &graph->recent_models[hash_of(recipe, accesses)];
    if (!*recent || !is_model_for(*recent, recipe) || !has_accesses(*recent, accesses)) {
        size_t size = sizeof(task_record) + recipe->slot_count * sizeof(gears_data *) +
                      accesses->wish_count * sizeof(claim);
        void *memory = NULL;
        int status = gears_heap_allocate(&graph->memory, 1, size, alignof(task_record), &memory);
        if (status != GEARS_OK) {
            return status;
        }
        fill_model(memory, graph, recipe, accesses);
        *recent = memory;
    }
    *model = *recent;
    return GEARS_OK;
}

int gears_node_make(gears_graph *graph, const task_recipe *recipe, const access_plan *accesses,
                    graph_node *node) {
    const task_record *model = NULL;
    void *frame = NULL;
    int status = find_model(graph, recipe, accesses, &model);
    if (status == GEARS_OK) {
        status = gears_heap_allocate(&graph->memory, 1, recipe->frame.frame_size, sizeof(void *),
                                     &frame);
    }
    if (status == GEARS_OK) {
        frame_fill(frame, &recipe->frame);
        *node = (graph_node){.model = model, .frame = frame};
    }
    if (status == GEARS_OK && task_is_inspected(model)) {
        gears_meta_recorded((task_record *)model);
    }
    return status;
}
