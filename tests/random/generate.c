#include "random/program.h"

typedef struct {
    program *made;
    uint64_t seed;
    size_t devices;
    bool records;
    bool is_distributed;
    bool is_recording;
    int stretch_device; /* where the kernels of a recording go, or NONE */
    int failure_odds;
    int keepers[MAX_TASKS]; /* only earlier tasks are waited for, so no promise makes a cycle */
    int keeper_count;
} generator;

/* The regions that a task may choose from, each with the strongest mode allowed. */
typedef struct {
    use_spec uses[ARRAYS];
    int count;
} allowance;

static int below(generator *g, int bound) {
    return (int)test_random(&g->seed, (uint64_t)bound);
}

static bool one_in(generator *g, int odds) {
    return below(g, odds) == 0;
}

static int descend(generator *g, int index, bool to_leaf) {
    const region *current = &g->made->regions[index];
    if (current->part_count == 0 || (!to_leaf && one_in(g, 3))) {
        return index;
    }
    return descend(g, current->first_part + below(g, current->part_count), to_leaf);
}

static int start_of_share(int length, int index, int count) {
    return index * (length / count) + (index < length % count ? index : length % count);
}

static split_spec choose_split(generator *g, const allowance *allowed) {
    program *made = g->made;
    split_spec split = {.whole = descend(g, allowed->uses[below(g, allowed->count)].region, true),
                        .first_part = made->region_count};
    region *whole = &made->regions[split.whole];
    split.down = 1 + below(g, whole->rows < 3 ? whole->rows : 3);
    split.across = 1 + below(g, whole->columns < 3 ? whole->columns : 3);
    if (made->region_count + split.down * split.across > MAX_REGIONS) {
        return (split_spec){.whole = NONE};
    }
    for (int down = 0; down < split.down; down++) {
        for (int across = 0; across < split.across; across++) {
            int row = start_of_share(whole->rows, down, split.down);
            int column = start_of_share(whole->columns, across, split.across);
            made->regions[made->region_count++] = (region){
                .array = whole->array,
                .row = whole->row + row,
                .column = whole->column + column,
                .rows = start_of_share(whole->rows, down + 1, split.down) - row,
                .columns = start_of_share(whole->columns, across + 1, split.across) - column};
        }
    }
    whole->first_part = split.first_part;
    whole->part_count = split.down * split.across;
    return split;
}

static void choose_uses(generator *g, task_spec *task, const allowance *allowed) {
    task->use_count = 1 + below(g, MAX_USES);
    for (int index = 0; index < task->use_count; index++) {
        use_spec from = allowed->uses[below(g, allowed->count)];
        unsigned mode = from.mode & GEARS_WRITE ? 1 + (unsigned)below(g, 3) : GEARS_READ;
        task->uses[index] = (use_spec){descend(g, from.region, false), mode};
    }
}

static bool can_combine(const generator *g, const task_spec *task) {
    const region *regions = g->made->regions;
    return task->use_count >= 2 && (task->uses[0].mode & GEARS_WRITE) &&
           regions[task->uses[0].region].array != regions[task->uses[1].region].array;
}

static void choose_place(generator *g, task_spec *task) {
    static const gears_processor places[] = {GEARS_CPU, GEARS_EITHER, GEARS_CUDA, GEARS_CUDA};
    task->on = places[below(g, 4)];
    task->launches = task->on == GEARS_CPU && one_in(g, 2);
    task->device = (size_t)below(g, (int)g->devices);
    if (g->stretch_device != NONE) {
        task->on = GEARS_CUDA;
        task->launches = false;
        task->device = (size_t)g->stretch_device;
    }
}

static int add_task(generator *g, const allowance *allowed, int depth);

static void add_children(generator *g, task_spec *task, int depth) {
    allowance lent = {.count = task->use_count};
    memcpy(lent.uses, task->uses, sizeof task->uses);
    for (int index = 0; index < MAX_SPLITS && one_in(g, 2); index++) {
        task->splits[index] = choose_split(g, &lent);
    }
    for (int left = 1 + below(g, MAX_CHILDREN); left > 0 && g->made->task_count < MAX_TASKS;
         left--) {
        task->children[task->child_count++] = add_task(g, &lent, depth + 1);
    }
    for (int index = 0; index < MAX_SPLITS; index++) {
        if (task->splits[index].whole != NONE) {
            g->made->regions[task->splits[index].whole].part_count = 0;
        }
    }
}

static void choose_extras(generator *g, task_spec *task) {
    if (one_in(g, 6) && !g->is_distributed) {
        int choice = below(g, g->keeper_count + 1);
        task->needs = choice < g->keeper_count ? g->keepers[choice] : LATE_PROMISE;
    }
    task->fails = g->failure_odds && one_in(g, g->failure_odds);
    task->suspends = one_in(g, 8);
    task->is_blocking = one_in(g, 30);
    if (one_in(g, 5)) {
        task->kind = ONLY_ORDERS;
        for (int index = 0; index < task->use_count; index++) {
            task->uses[index].mode |= GEARS_READ | GEARS_ORDER_ONLY;
        }
    }
}

static int add_task(generator *g, const allowance *allowed, int depth) {
    int number = g->made->task_count++;
    task_spec *task = &g->made->tasks[number];
    *task = (task_spec){.splits = {{.whole = NONE}, {.whole = NONE}}, .needs = NONE};
    task->priority = one_in(g, 4) ? (gears_priority)(below(g, 3) - 1) : GEARS_NORMAL;
    task->precedence = one_in(g, 6) ? (uint64_t)below(g, 4) : 0;
    choose_uses(g, task, allowed);
    for (int tries = 0; g->stretch_device != NONE && !can_combine(g, task) && tries < 8; tries++) {
        choose_uses(g, task, allowed);
    }
    if (can_combine(g, task) && !one_in(g, g->devices > 0 ? 8 : 2)) {
        task->kind = COMBINES;
        task->use_count = 2;
        task->uses[1].mode = GEARS_READ;
        if (g->devices > 0) {
            choose_place(g, task);
        }
        return number;
    }
    choose_extras(g, task);
    task->needs = g->is_recording && depth == 0 ? NONE : task->needs;
    if (depth < 3 && one_in(g, 3)) {
        add_children(g, task, depth);
        task->awaits = one_in(g, 2);
    }
    if (depth == 0 && !g->is_recording && one_in(g, 4) && !g->is_distributed) {
        task->keeps = true;
        g->keepers[g->keeper_count++] = number;
    }
    return number;
}

/* Runs that write nothing may overlap, and a task's hash is for one run at a time. */
static void add_recording(generator *g, step_spec *step, const allowance *allowed) {
    bool writes = false;
    g->is_recording = true;
    g->stretch_device = g->devices > 0 && !one_in(g, 3) ? below(g, (int)g->devices) : NONE;
    for (int left = 1 + below(g, MAX_RECORDED); left > 0 && g->made->task_count < MAX_TASKS;
         left--) {
        int number = add_task(g, allowed, 0);
        step->recorded[step->recorded_count++] = number;
        writes |= (g->made->tasks[number].uses[0].mode & GEARS_WRITE) != 0;
    }
    step->replays = writes ? 1 + below(g, 3) : 1;
    g->is_recording = false;
    g->stretch_device = NONE;
}

static void add_step(generator *g) {
    step_spec *step = &g->made->steps[g->made->step_count++];
    *step = (step_spec){.thread = g->is_distributed ? 0 : below(g, THREADS), .task = NONE};
    allowance allowed = {0};
    for (int array = 0; array < ARRAYS; array++) {
        if (g->made->takes_turns || array % THREADS == step->thread) {
            allowed.uses[allowed.count++] = (use_spec){array, GEARS_UPDATE};
        }
    }
    if (one_in(g, 6) && !g->is_distributed) {
        step->split = choose_split(g, &allowed);
    } else if (g->records && one_in(g, 2)) {
        add_recording(g, step, &allowed);
    } else {
        step->task = add_task(g, &allowed, 0);
    }
}

void program_generate(program *made, uint64_t seed, machine_spec machine) {
    generator g = {.made = made,
                   .seed = seed * UINT64_C(0x9e3779b97f4a7c15),
                   .devices = machine.devices,
                   .records = machine.records,
                   .is_distributed = machine.is_distributed,
                   .stretch_device = NONE};
    g.failure_odds = one_in(&g, 2) ? 0 : 25;
    made->takes_turns = !one_in(&g, 3) || machine.is_distributed;
    made->task_count = 0;
    made->step_count = 0;
    made->region_count = ARRAYS;
    for (int array = 0; array < ARRAYS; array++) {
        made->regions[array] = (region){.array = array, .rows = SIDE, .columns = SIDE};
    }
    for (int left = 1 + below(&g, MAX_STEPS); left > 0 && made->task_count < MAX_TASKS; left--) {
        add_step(&g);
    }
}
