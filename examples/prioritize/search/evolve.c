/* The chain is next_generation, again and again. A generation is two children of it: breeding,
 * where the pool is, and selection, on a core. */
#include "prioritize/search/evolve.h"
#include "prioritize/search/breed.h"
#include "prioritize/search/seeds.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const evolution_settings *settings;
    seed_bed seeds;
    nursery place;
    member *members; /* the parents by merit, and then the children in the order of their births */
    uint64_t generation;
    uint64_t random;
} evolution;

/* Generation 0 has the seeds and random orders. Each is its own parent, only to be scored. */
static void fill_pool(gears_scope *scope, evolution *run) {
    size_t size = run->place.size;
    size_t tests = run->place.job->coverage.tests;
    uint32_t *pool = program_acquire(scope, gears_write(run->place.gears[POOL_SLOT]));
    birth *plans = program_acquire(scope, gears_write(run->place.gears[PLANS_SLOT]));
    memcpy(pool, run->seeds.orders, SEEDS * tests * sizeof *pool);
    memset(pool + size * tests, 0, size * tests * sizeof *pool);
    for (uint32_t row = 0; row < size; row++) {
        if (row >= SEEDS) {
            shuffle_order(pool + row * tests, tests, &run->random);
        }
        plans[row] = (birth){.mother = row, .father = row, .child = row};
        /* There are no parents yet: their places go to scores that any child beats. */
        run->members[row] = (member){{UINT64_MAX, UINT64_MAX, 0}, .row = row + (uint32_t)size};
        run->members[size + row].row = row;
    }
    program_check(gears_release(scope, run->place.gears[POOL_SLOT]));
    program_check(gears_release(scope, run->place.gears[PLANS_SLOT]));
}

GEARS_CODE(select_parents, evolution *, frame) {
    evolution *run = *frame;
    size_t size = run->place.size;
    const order_score *scores = slot_memory(ctx, 0);
    for (size_t child = 0; child < size; child++) {
        run->members[size + child].score = scores[child];
    }
    sort_by_merit(run->members, 2 * size);
    plan_births(run->members, size, (uint32_t)run->place.job->coverage.tests, &run->random,
                slot_memory(ctx, 1));
    return gears_exit(ctx);
}

/* A refusal needs no check: it fails the task at its next join. */
GEARS_CODE(next_generation, evolution *, frame) {
    evolution *run = *frame;
    nursery_submit(gears_scope_of(ctx), &run->place);
    gears_submit(gears_scope_of(ctx),
                 &(gears_task){.code = &select_parents,
                               .arguments = frame,
                               GEARS_USES(gears_read(run->place.gears[SCORES_SLOT]),
                                          gears_write(run->place.gears[PLANS_SLOT]))});
    bool is_last = run->generation++ == run->settings->generations;
    return is_last ? gears_exit(ctx) : gears_join(ctx, &next_generation);
}

/* The seeds stand again, since crowding may have pushed one out that nothing beats. */
static front harvest(evolution *run, uint32_t *pool) {
    size_t size = run->place.size;
    size_t tests = run->place.job->coverage.tests;
    for (size_t number = 0; number < SEEDS; number++) {
        member *spare = &run->members[size + number];
        spare->score = run->seeds.scores[number];
        memcpy(pool + spare->row * tests, run->seeds.orders + number * tests, tests * sizeof *pool);
    }
    return front_choose(run->members, size + SEEDS, run->seeds.scores[GREEDY_SEED],
                        run->settings->most_points, pool, tests);
}

front evolve(gears_runtime *runtime, const problem *job, const evolution_settings *settings,
             gears_time *breeding) {
    size_t tests = job->coverage.tests;
    program_need_memory(2.0 * (double)settings->population * (double)tests * sizeof(uint32_t));
    evolution run = {
        .settings = settings,
        .seeds = {job, settings->seed, .orders = program_allocate(SEEDS * tests, sizeof(uint32_t))},
        .place = {job, settings->population, .on = settings->on},
        .members = program_allocate(2 * settings->population, sizeof(member)),
        .random = settings->seed};
    gears_scope *scope = gears_runtime_scope(runtime);
    grow_seeds(scope, &run.seeds);
    nursery_open(scope, &run.place);
    gears_time_start(breeding);
    fill_pool(scope, &run);
    gears_access accesses[NURSERY_GEARS];
    size_t count = nursery_accesses(&run.place, GEARS_UPDATE, GEARS_ORDER_ONLY, accesses);
    program_run(scope, &(gears_task){&next_generation, &(evolution *){&run}, .accesses = accesses,
                                     .access_count = count});
    gears_time_stop(breeding);
    front result = harvest(&run, program_acquire(scope, gears_update(run.place.gears[POOL_SLOT])));
    program_check(gears_release(scope, run.place.gears[POOL_SLOT]));
    free(run.seeds.orders);
    free(run.members);
    return result;
}
