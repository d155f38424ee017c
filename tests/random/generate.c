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

static int choose_bands(generator *g, int length, bool is_even, size_t *starts) {
    int count = 1 + below(g, length > 0 && length < MAX_BANDS ? length : MAX_BANDS);
    for (int band = 1; band < count; band++) {
        int least = (int)starts[band - 1];
        starts[band] = (size_t)(is_even ? start_of_share(length, band, count)
                                        : least + below(g, length - least + 1));
    }
    return count;
}

static int end_of_band(const size_t *starts, int band, int count, int length) {
    return band + 1 < count ? (int)starts[band + 1] : length;
}

static split_spec choose_split(generator *g, const allowance *allowed) {
    program *made = g->made;
    use_spec from = allowed->uses[below(g, allowed->count)];
    split_spec split = {.whole = descend(g, from.region, true), .first_part = made->region_count};
    region *whole = &made->regions[split.whole];
    split.is_even = one_in(g, 2) && elements_of(whole) != 0;
    split.down = choose_bands(g, whole->rows, split.is_even, split.rows);
    split.across = choose_bands(g, whole->columns, split.is_even, split.columns);
    if (made->region_count + split.down * split.across > MAX_REGIONS || whole->is_view ||
        from.mode == GEARS_REDUCE) {
        return (split_spec){.whole = NONE};
    }
    for (int down = 0; down < split.down; down++) {
        for (int across = 0; across < split.across; across++) {
            int row = (int)split.rows[down];
            int column = (int)split.columns[across];
            made->regions[made->region_count++] = (region){
                .array = whole->array,
                .row = whole->row + row,
                .column = whole->column + column,
                .rows = end_of_band(split.rows, down, split.down, whole->rows) - row,
                .columns =
                    end_of_band(split.columns, across, split.across, whole->columns) - column};
        }
    }
    whole->first_part = split.first_part;
    whole->part_count = split.down * split.across;
    return split;
}

static split_spec choose_unsplit(generator *g, const allowance *allowed) {
    int whole = descend(g, allowed->uses[below(g, allowed->count)].region, false);
    g->made->regions[whole].part_count = 0;
    return (split_spec){.whole = whole, .is_undone = true};
}

/* Over the ranks, which new tiles a cut poisons depends on their owners. */
static bool may_cut_over_ranks(const generator *g) {
    return (g->failure_odds == 0 || g->made->task_count == 0) &&
           g->made->region_count + MAX_BANDS * MAX_BANDS <= MAX_REGIONS;
}

/* It is of a whole array, and replaces any earlier cut. */
static split_spec choose_cut_over_ranks(generator *g) {
    allowance whole = {{{below(g, ARRAYS), .mode = GEARS_UPDATE}}, 1};
    g->made->regions[whole.uses->region].part_count = 0;
    return choose_split(g, &whole);
}

/* ---- Uses. */

static void meet_leaves(const program *made, int index, use_spec *use) {
    const region *current = &made->regions[index];
    element_set own = elements_of(&made->regions[use->region]);
    element_set leaf = current->part_count == 0 ? elements_of(current) : 0;
    use->touched |= leaf & own ? leaf : 0;
    use->covered |= leaf & ~own ? 0 : leaf;
    for (int part = 0; part < current->part_count; part++) {
        meet_leaves(made, current->first_part + part, use);
    }
}

static use_spec as_split_now(const generator *g, use_spec use) {
    use.touched = use.covered = 0;
    meet_leaves(g->made, g->made->regions[use.region].array, &use);
    return use;
}

static int add_view(generator *g, int viewed) {
    region view = g->made->regions[viewed];
    int top = below(g, view.rows);
    int left = below(g, view.columns);
    g->made->regions[g->made->region_count] = (region){view.array,
                                                       view.row + top,
                                                       view.column + left,
                                                       1 + below(g, view.rows - top),
                                                       1 + below(g, view.columns - left),
                                                       .is_view = true,
                                                       .viewed = viewed};
    return g->made->region_count++;
}

static use_spec choose_use(generator *g, use_spec from) {
    if (from.mode == GEARS_REDUCE) {
        return as_split_now(g, (use_spec){from.region, GEARS_REDUCE, .is_nested = true});
    }
    use_spec use = {descend(g, from.region, false), .mode = GEARS_READ};
    if (from.mode & GEARS_WRITE) {
        use.mode = one_in(g, 4) ? GEARS_REDUCE : 1 + (unsigned)below(g, 3);
    }
    use.makes_view = one_in(g, 4) && g->made->region_count < MAX_REGIONS &&
                     elements_of(&g->made->regions[use.region]) != 0;
    use.region = use.makes_view ? add_view(g, use.region) : use.region;
    return as_split_now(g, use);
}

/* A task that reduces into an array uses it in no other way. */
static bool clashes(const generator *g, const task_spec *task, use_spec added) {
    const region *regions = g->made->regions;
    bool any = false;
    for (const use_spec *use = task->uses; use < task->uses + task->use_count; use++) {
        any |= (use->mode == GEARS_REDUCE || added.mode == GEARS_REDUCE) &&
               regions[use->region].array == regions[added.region].array;
    }
    return any;
}

/* Now and then the first use is the last task's, so that runs of contributions and of commuting
 * updates come about. */
static void choose_uses(generator *g, task_spec *task, const allowance *allowed,
                        const use_spec *last) {
    task->use_count = 0;
    if (last && (last->mode == GEARS_REDUCE || last->mode == GEARS_COMMUTE) && !last->makes_view &&
        !one_in(g, 3)) {
        task->uses[task->use_count++] = *last;
        task->uses[0].mode = last->mode == GEARS_COMMUTE ? GEARS_UPDATE : last->mode;
    }
    for (int left = 1 + below(g, MAX_USES - task->use_count); left > 0; left--) {
        use_spec use = choose_use(g, allowed->uses[below(g, allowed->count)]);
        if (!clashes(g, task, use)) {
            task->uses[task->use_count++] = use;
        }
    }
}

static bool can_combine(const generator *g, const task_spec *task) {
    const region *regions = g->made->regions;
    return task->use_count >= 2 && (task->uses[0].mode & (GEARS_WRITE | GEARS_REDUCE)) &&
           regions[task->uses[0].region].array != regions[task->uses[1].region].array &&
           elements_of(&regions[task->uses[1].region]) != 0 && !task->uses[1].is_nested;
}

/* ---- Tasks. */

static void choose_place(generator *g, task_spec *task) {
    static const gears_processor places[] = {GEARS_CPU, GEARS_EITHER, GEARS_CUDA, GEARS_CUDA};
    task->on = places[below(g, 4)];
    if (task->on == GEARS_EITHER && one_in(g, 2)) {
        task->on = GEARS_FASTEST;
    }
    task->launches = task->on == GEARS_CPU && one_in(g, 2);
    task->device = (size_t)below(g, (int)g->devices);
    if (g->stretch_device != NONE) {
        task->on = GEARS_CUDA;
        task->launches = false;
        task->device = (size_t)g->stretch_device;
    }
}

/* `last` is the first use of the task before it in its scope, if nothing has come between; or NULL.
 */
static int add_task(generator *g, const allowance *allowed, int depth, const use_spec *last);

static const use_spec *first_use(const generator *g, const int *tasks, int count) {
    return count > 0 && tasks[count - 1] != NONE ? g->made->tasks[tasks[count - 1]].uses : NULL;
}

/* The splits end with the task, if not before. The second may be of a part of the first. */
static void end_splits(generator *g, task_spec *task, bool are_undone) {
    for (int index = MAX_SPLITS; index-- > 0;) {
        split_spec *split = &task->splits[index];
        if (split->whole != NONE && !split->is_undone) {
            g->made->regions[split->whole].part_count = 0;
            split->is_undone = are_undone;
        }
    }
}

static void add_children(generator *g, task_spec *task, int depth) {
    allowance lent = {.count = task->use_count};
    memcpy(lent.uses, task->uses, sizeof task->uses);
    for (int index = 0; index < MAX_SPLITS && one_in(g, 2); index++) {
        task->splits[index] = choose_split(g, &lent);
    }
    for (int left = 1 + below(g, MAX_CHILDREN); left > 0 && g->made->task_count < MAX_TASKS;
         left--) {
        int child = add_task(g, &lent, depth + 1, first_use(g, task->children, task->child_count));
        task->children[task->child_count++] = child;
        task->may_meet_poison |= g->failure_odds > 0 && (g->made->tasks[child].handling != JOINS ||
                                                         g->made->tasks[child].may_meet_poison);
    }
    if (one_in(g, 3)) {
        end_splits(g, task, true);
    }
    task->awaited = as_split_now(g, task->uses[0]);
    end_splits(g, task, false);
}

static void choose_extras(generator *g, task_spec *task) {
    if (one_in(g, 6) && !g->is_distributed) {
        int choice = below(g, g->keeper_count + 1);
        task->needs = choice < g->keeper_count ? g->keepers[choice] : LATE_PROMISE;
    }
    task->fails = g->failure_odds && one_in(g, g->failure_odds);
    task->suspends = one_in(g, 8);
    task->detour = one_in(g, 6) ? (detour_kind)below(g, DETOUR_KINDS) : NO_DETOUR;
    task->is_blocking = one_in(g, 30);
    if (one_in(g, 5)) {
        task->kind = ONLY_ORDERS;
        for (int index = 0; index < task->use_count; index++) {
            task->uses[index].mode |=
                task->uses[index].mode == GEARS_REDUCE ? 0 : GEARS_READ | GEARS_ORDER_ONLY;
        }
    }
}

/* The order of commuting updates would decide which of them a failure skips. */
static void make_combining(generator *g, task_spec *task) {
    task->kind = COMBINES;
    task->use_count = 2;
    task->uses[1].mode = GEARS_READ;
    if (task->uses[0].mode == GEARS_UPDATE && g->failure_odds == 0 && !one_in(g, 4)) {
        task->uses[0].mode = GEARS_COMMUTE;
    }
    if (g->devices > 0) {
        choose_place(g, task);
    }
    task->is_loop = task->on == GEARS_CPU && !task->launches && one_in(g, 2);
}

/* The model has no accumulators to poison. And with commuting updates there must be no failure. */
static void choose_handling(generator *g, task_spec *task) {
    bool may_handle = task->child_count > 0;
    for (const use_spec *use = task->uses; use < task->uses + task->use_count; use++) {
        may_handle &= use->mode != GEARS_REDUCE;
    }
    if (may_handle && one_in(g, 2)) {
        task->handling = g->failure_odds > 0 && one_in(g, 4) ? CANCELS : TAKES_OUTCOME;
    }
    if (task->handling == CANCELS) {
        task->suspends = false; /* the child that would resume it is cancelled */
    }
}

/* Over the ranks, a child cannot name the tiles of a cut array. Nor does it meet the poison that
 * another rank has on a tile of which its parent only writes a part. */
static bool can_lend(const generator *g, const task_spec *task) {
    bool can = true;
    for (const use_spec *use = task->uses; use < task->uses + task->use_count; use++) {
        bool may_hide_poison =
            g->failure_odds > 0 && use->mode == GEARS_WRITE && use->touched != use->covered;
        can &= g->made->regions[use->region].part_count == 0 && !may_hide_poison;
    }
    return can || !g->is_distributed;
}

static int add_task(generator *g, const allowance *allowed, int depth, const use_spec *last) {
    int number = g->made->task_count++;
    task_spec *task = &g->made->tasks[number];
    *task = (task_spec){.splits = {{.whole = NONE}, {.whole = NONE}}, .needs = NONE};
    task->priority = one_in(g, 4) ? (gears_priority)(below(g, 3) - 1) : GEARS_NORMAL;
    task->precedence = one_in(g, 6) ? (uint64_t)below(g, 4) : 0;
    task->has_scratch = one_in(g, 8);
    task->has_callback = one_in(g, 4) && !g->is_distributed && (!g->is_recording || depth > 0);
    choose_uses(g, task, allowed, last);
    for (int tries = 0; g->stretch_device != NONE && !can_combine(g, task) && tries < 8; tries++) {
        choose_uses(g, task, allowed, last);
    }
    if (can_combine(g, task) && !one_in(g, g->devices > 0 ? 8 : 2)) {
        make_combining(g, task);
        return number;
    }
    choose_extras(g, task);
    task->needs = g->is_recording && depth == 0 ? NONE : task->needs;
    if (depth < 3 && (depth > 0 || can_lend(g, task)) && one_in(g, 3)) {
        add_children(g, task, depth);
        task->awaits = one_in(g, 2) && task->uses[0].mode != GEARS_REDUCE;
        choose_handling(g, task);
    }
    if (depth == 0 && !g->is_recording && one_in(g, 4) && !g->is_distributed) {
        task->keeps = true;
        g->keepers[g->keeper_count++] = number;
    }
    return number;
}

/* Replays that write nothing may overlap, and a task's hash is for one run at a time. Over the
 * ranks, that goes for each rank's part. */
static void add_recording(generator *g, step_spec *step, const allowance *allowed) {
    int writers = 0;
    g->is_recording = true;
    g->stretch_device = g->devices > 0 && !one_in(g, 3) ? below(g, (int)g->devices) : NONE;
    for (int left = 1 + below(g, MAX_RECORDED); left > 0 && g->made->task_count < MAX_TASKS;
         left--) {
        int number = add_task(g, allowed, 0, first_use(g, step->recorded, step->recorded_count));
        step->recorded[step->recorded_count++] = number;
        writers += (g->made->tasks[number].uses[0].mode & (GEARS_WRITE | GEARS_REDUCE)) != 0;
    }
    step->replays = writers > 0 ? 1 + below(g, 4) : 1;
    step->loops = one_in(g, 3);
    if (g->is_distributed && !step->loops && writers < step->recorded_count) {
        step->replays = 1;
    }
    step->counting_device = g->stretch_device;
    g->is_recording = false;
    g->stretch_device = NONE;
}

static void add_step(generator *g) {
    step_spec *step = &g->made->steps[g->made->step_count++];
    *step = (step_spec){.thread = g->is_distributed ? 0 : below(g, THREADS), .task = NONE};
    allowance allowed = {0};
    for (int array = 0; array < ARRAYS; array++) {
        if (g->made->takes_turns || array % THREADS == step->thread) {
            allowed.uses[allowed.count++] = (use_spec){array, .mode = GEARS_UPDATE};
        }
    }
    if (g->is_distributed && may_cut_over_ranks(g) && one_in(g, g->made->task_count ? 10 : 2)) {
        step->split = choose_cut_over_ranks(g);
    } else if (one_in(g, 6) && !g->is_distributed) {
        step->split = one_in(g, 4) ? choose_unsplit(g, &allowed) : choose_split(g, &allowed);
    } else if (g->records && one_in(g, 2)) {
        add_recording(g, step, &allowed);
    } else {
        bool follows =
            step > g->made->steps && (g->made->takes_turns || step[-1].thread == step->thread);
        step->task = add_task(g, &allowed, 0, follows ? first_use(g, &step[-1].task, 1) : NULL);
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
