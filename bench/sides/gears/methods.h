/* What the files of Gears' side share. side.c has the runtime and the table of methods. */
#ifndef BENCH_SIDES_GEARS_METHODS_H
#define BENCH_SIDES_GEARS_METHODS_H

#include "common/program.h"
#include "cpu/side.h"

extern gears_scope *scope;

#define SUBMIT(to, ...) program_check(gears_submit(to, &(gears_task){__VA_ARGS__}))

void wait_for_all(void);

/* examples.c */
bench_step borrow_cg;
bench_step run_cg;
bench_step renew_cg;
bench_step run_nbody;
bench_step borrow_heat;
bench_step run_heat;

/* forks.c */
bench_step run_fib;
bench_step run_fib_call;
bench_step run_search;
bench_step run_skynet;
bench_step run_queens;

/* rounds.c */
bench_step run_triad;
bench_step run_triangle;
bench_step borrow_grid;
bench_step run_grid;
void submit_grid(gears_scope *to, uint64_t tasks);

#endif
