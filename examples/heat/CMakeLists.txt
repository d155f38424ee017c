# The benchmarks use these too.
add_library(heat_core STATIC lines.c plate.c serial.c steps.c)
target_link_libraries(heat_core PUBLIC spread_alone m)
gears_embed_ptx(heat_core heat_ptx heat.cu)

add_spread_program(gears-heat spread_alone heat_core main.c)
add_spread_program(gears-heat-mpi spread_mpi heat_core main.c)
