#include "inspect/explore/detours.h"

#include "base/error.h"

#include <stdlib.h>

int gears_detours_open(detour_search *search, size_t runs, size_t depth) {
    *search = (detour_search){.branches = calloc(runs, sizeof(branch)),
                              .count = 1,
                              .room = runs,
                              .depth = depth,
                              .first_left_out = SIZE_MAX,
                              .widths = calloc(MOST_FORKS, sizeof(uint32_t))};
    return search->branches && search->widths ? GEARS_OK : no_memory_for("the schedules");
}

void gears_detours_close(detour_search *search) {
    free(search->branches);
    free(search->widths);
}

static void add_detours(const detour_search *search, size_t index, schedule_plan *plan) {
    if (index > 0) {
        add_detours(search, search->branches[index].parent, plan);
        plan->detours[plan->depth++] = search->branches[index].last;
    }
}

bool gears_detours_next(detour_search *search, schedule_plan *plan) {
    if (search->taken == search->count) {
        return false;
    }
    *plan = (schedule_plan){.strategy = GEARS_EXPLORE_EXHAUSTIVE};
    add_detours(search, search->taken++, plan);
    return true;
}

/* Returns false if some child had to be left out. */
static bool add_children(detour_search *search, const schedule_plan *plan,
                         const schedule_log *log) {
    uint32_t first = plan->depth > 0 ? plan->detours[plan->depth - 1].fork + 1 : 0;
    for (uint32_t fork = first; fork < lesser(log->forks, MOST_FORKS); fork++) {
        for (uint32_t skips = 1; skips < log->widths[fork]; skips++) {
            if (search->count == search->room || plan->depth == search->depth ||
                skips == MOST_FORKS) {
                return false;
            }
            search->branches[search->count++] =
                (branch){(uint32_t)search->taken - 1, {fork, skips}};
        }
    }
    return log->forks <= MOST_FORKS;
}

void gears_detours_branch(detour_search *search, const schedule_plan *plan,
                          const schedule_log *log) {
    if (!add_children(search, plan, log)) {
        search->first_left_out = lesser(search->first_left_out, plan->depth + 1);
    }
}
