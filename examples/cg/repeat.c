/* In one process a task decides whether to go on, and submits the next iteration. */
#include "cg/job.h"

void cg_spread(cg_job *j) {
    j->block_count = 1;
    j->blocks = program_allocate(1, sizeof *j->blocks);
    *j->blocks = (cg_block){{{.end = j->rows}, .matrix = j->matrix}, j->x, j->r, j->p, j->q, j->p};
}

GEARS_CODE(iterate, cg_job, j) {
    if (cg_decide(ctx, j->progress)) {
        cg_submit_loops(j->scope, j);
        cg_submit(j);
    }
    return gears_exit(ctx);
}

void cg_submit(const cg_job *j) {
    gears_task next = {&iterate, j, GEARS_USES(CG_DECISION(j))};
    program_check(gears_submit(j->scope, &next));
}
