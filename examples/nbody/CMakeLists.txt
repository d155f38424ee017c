# The benchmarks use these too.
add_library(nbody_core STATIC cells.c forces.c)
target_link_libraries(nbody_core PUBLIC example_common m)
gears_embed_ptx(nbody_core nbody_ptx nbody.cu)

add_executable(gears-nbody main.c)
target_link_libraries(gears-nbody PRIVATE nbody_core)
install(TARGETS gears-nbody)
