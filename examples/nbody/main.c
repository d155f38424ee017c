/* gears-nbody: the forces and the energy of particles in a cell list. The tasks are in forces.c. */
#include "nbody/forces.h"

int main(int argc, char **argv) {
    uint64_t side = 16;
    uint64_t density = 32;
    const program_option options[] = {
        {"size", "cells on a side of the box (default 16)", &side, 1, .most = 256},
        {"density", "particles in a cell, on average (default 32)", &density, 1, .most = 4096},
        {0}};
    const program_description program = {
        "gears-nbody",
        "Works out the forces between soft spheres, and checks them against a plain loop.", options,
        .has_gpu_path = true, .takes_seed = true};
    program_settings settings = program_start(&program, argc, argv);
    cell_list plain = cells_make(side, density, settings.seed);
    cell_list cells = cells_make(side, density, settings.seed);

    /* A pair of cells is too little work for a launch. */
    gears_runtime *runtime = program_runtime(&settings);
    gears_processor on = program_choose(&settings, runtime, lack_of_kernels(nbody_ptx), false);
    gears_time time = {0};
    gears_time_start(&time);
    totals sum = forces_compute(gears_runtime_scope(runtime), on, &cells);
    gears_time_stop(&time);
    json_t *result = program_describe(runtime, on);
    program_check(gears_runtime_destroy(runtime));

    /* clang-format off */
    json_object_update_new(result, json_pack("{sI sI sI sf sf sb}",
        "size", (json_int_t)side,
        "particles", (json_int_t)cells.starts[cells.cell_count],
        "contacts", (json_int_t)sum.contacts,
        "energy", sum.energy,
        "ms", milliseconds(time),
        "verified", cells_agree(&cells, sum, &plain, cells_interact_serially(&plain))));
    /* clang-format on */
    cells_free(&cells);
    cells_free(&plain);
    return program_finish(&settings, result);
}
