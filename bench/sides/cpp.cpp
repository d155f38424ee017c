/* Some of the workloads of sides/gears/, written on <gears/gears.hpp> with the same accesses. */
#include "cpp/cg/solve.hpp"
#include "cpu/bodies.h"
#include "cpu/programs.h"

#include <optional>

namespace {

std::optional<gears::runtime> runtime;
std::vector<gears::gear<cell, 0>> cell_gears;
cg_gears solver;

void start(size_t workers) {
    runtime.emplace(workers);
}

void stop() {
    cell_gears.clear();
    solver = {};
    runtime.reset();
}

void borrow_cells(const bench_job * /*job*/) {
    for (cell &each : cells) {
        cell_gears.push_back(runtime->borrow(&each));
    }
}

void run_independent(const bench_job *job) {
    for (uint64_t index = 0; index < job->tasks; index++) {
        runtime->submit([index] { independent_body(index); });
    }
    runtime->wait();
}

void run_chain(const bench_job *job) {
    for (uint64_t index = 0; index < job->tasks; index++) {
        runtime->submit([index](cell *link) { chain_body(link, index); }, update(cell_gears[0]));
    }
    runtime->wait();
}

void run_stencil(const bench_job *job) {
    auto body = [](auto out, auto left, auto middle, auto right) {
        stencil_body(out, left, middle, right);
    };
    for (uint64_t index = 0; index < job->tasks; index++) {
        stencil_cells used = stencil_cells_of(index);
        runtime->submit(body, write(cell_gears[used.out]), read(cell_gears[used.left]),
                        read(cell_gears[used.middle]), read(cell_gears[used.right]));
    }
    runtime->wait();
}

/* As in C, each run has new gears, and the time does not include making them. */
void renew_cg(const bench_job * /*job*/) {
    solver = {};
    solver = make_cg_gears(*runtime, cg.vectors.x, cg.matrix.rows);
}

void run_cg(const bench_job * /*job*/) {
    submit_on_cores(*runtime, cg.matrix, solver, cg.progress);
    runtime->wait();
}

const bench_method methods[] = {{"independent", nullptr, run_independent, nullptr},
                                {"chain", borrow_cells, run_chain, nullptr},
                                {"stencil", borrow_cells, run_stencil, nullptr},
                                {"cg", renew_cg, run_cg, renew_cg},
                                {}};

} // namespace

const bench_side side = {"gears-bench-cpp", start, stop, methods};
