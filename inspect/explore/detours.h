/* Going through every schedule once, breadth first by the number of its detours.
 *
 * A schedule's children are itself with one more detour, at a later fork. So the first fault that
 * is found is among the simplest, and a search that is cut short has still covered all up to some
 * depth. The idea is that of Emmi, Qadeer and Rakamaric, "Delay-Bounded Scheduling" (2011); here a
 * detour counts once however many tasks it passes over. */
#ifndef GEARS_INSPECT_EXPLORE_DETOURS_H
#define GEARS_INSPECT_EXPLORE_DETOURS_H

#include "inspect/explore/schedule.h"

typedef struct {
    uint32_t parent;
    detour last;
} branch;

typedef struct {
    branch *branches; /* the first is the plain order; those from `taken` on have yet to run */
    size_t taken;
    size_t count;
    size_t room;
    size_t depth;
    size_t first_left_out; /* the fewest detours of a schedule that will not run, or SIZE_MAX */
    uint32_t *widths;      /* for each run's log */
} detour_search;

/* Call gears_detours_close afterwards, whatever this returns. */
int gears_detours_open(detour_search *search, size_t runs, size_t depth);
void gears_detours_close(detour_search *search);

/* Returns false, and leaves the plan alone, if none is left. */
bool gears_detours_next(detour_search *search, schedule_plan *plan);

/* Adds the children of the plan that has just run. */
void gears_detours_branch(detour_search *search, const schedule_plan *plan,
                          const schedule_log *log);

#endif
