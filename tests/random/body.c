#include "random/program.h"

static uint32_t *element(const gears_array *view, size_t index) {
    return (uint32_t *)view->pointer + index / view->columns * view->stride + index % view->columns;
}

static uint32_t mix(uint32_t hash, uint32_t value) {
    hash = (hash ^ value) * 0x9e3779b1U;
    return hash ^ (hash >> 15);
}

/* The twin of the kernel in tests/cuda/kernels.cu. */
static void combine(const gears_array *views, task_frame frame) {
    size_t source_length = views[1].rows * views[1].columns;
    for (size_t index = frame.elements.begin; index < frame.elements.end; index++) {
        uint32_t *target = element(&views[0], index);
        uint32_t kept = frame.keep * *target;
        *target = kept + *element(&views[1], index % source_length) + (uint32_t)frame.number;
    }
}

uint32_t hash_view(const gears_array *view, uint32_t hash) {
    for (size_t index = 0; index < view->rows * view->columns; index++) {
        hash = mix(hash, *element(view, index));
    }
    return hash;
}

uint32_t hash_status(const task_spec *task, int status, uint32_t hash) {
    return mix(hash, task->handling == CANCELS ? status != GEARS_OK : (uint32_t)status);
}

static uint32_t read_all(const task_spec *task, const gears_array *views, uint32_t hash) {
    for (int use = 0; use < task->use_count; use++) {
        hash = task->uses[use].mode & GEARS_READ ? hash_view(&views[use], hash) : hash;
    }
    return hash;
}

static void write_all(const task_spec *task, const gears_array *views, uint32_t hash) {
    for (int use = 0; use < task->use_count; use++) {
        bool adds = task->uses[use].mode == GEARS_REDUCE;
        bool writes = adds || (task->uses[use].mode & GEARS_WRITE);
        for (size_t index = 0; writes && index < views[use].rows * views[use].columns; index++) {
            uint32_t *target = element(&views[use], index);
            *target = (adds ? *target : 0) + mix(hash, (uint32_t)index);
        }
    }
}

uint32_t run_body(const task_spec *task, task_frame frame, const gears_array *views,
                  uint32_t hash) {
    if (task->kind == COMBINES) {
        combine(views, frame);
        return 0;
    }
    hash = mix(mix(hash, (uint32_t)frame.number + 1), frame.promised);
    if (task->kind == MIXES) {
        hash = read_all(task, views, hash);
        write_all(task, views, hash);
    }
    return hash;
}

task_frame frame_for(const program *spec, int number) {
    use_spec first = spec->tasks[number].uses[0];
    const region *area = &spec->regions[first.region];
    bool only_adds = first.mode == GEARS_REDUCE || first.mode == GEARS_COMMUTE;
    uint32_t keep = first.mode & GEARS_READ ? 3 : 0;
    return (task_frame){{.end = (size_t)(area->rows * area->columns), .grain = (size_t)number % 4},
                        number,
                        .keep = only_adds ? 1 : keep};
}

gears_cuda_task combine_launch(const char *ptx) {
    static const gears_cuda_parameter parameters[] = {{GEARS_CUDA_POINTER, 0, 0},
                                                      {GEARS_CUDA_LENGTH, 0, 0},
                                                      {GEARS_CUDA_COLUMNS, 0, 0},
                                                      {GEARS_CUDA_STRIDE, 0, 0},
                                                      {GEARS_CUDA_POINTER, 1, 0},
                                                      {GEARS_CUDA_LENGTH, 1, 0},
                                                      {GEARS_CUDA_COLUMNS, 1, 0},
                                                      {GEARS_CUDA_STRIDE, 1, 0},
                                                      GEARS_CUDA_MEMBER(task_frame, number),
                                                      GEARS_CUDA_MEMBER(task_frame, keep)};
    return (gears_cuda_task){
        .kernel = "combine", .image = ptx, .parameters = parameters, .parameter_count = 10};
}
