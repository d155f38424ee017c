# The benchmarks use these too.
add_library(heat_core STATIC lines.c plate.c serial.c steps.c)
target_link_libraries(heat_core PUBLIC example_common m)
gears_embed_ptx(heat_core heat_ptx heat.cu)

add_executable(gears-heat main.c)
target_link_libraries(gears-heat PRIVATE heat_core)
install(TARGETS gears-heat)
