# The benchmarks use these too.
add_library(cg_core STATIC gpu_solve.c job.c matrix.c repeat.c serial.c solve.c)
target_link_libraries(cg_core PUBLIC spread_alone m)
# A short loop is up to half as fast again if it straddles no cache line, and each program would
# place it differently.
set_source_files_properties(matrix.c PROPERTIES COMPILE_OPTIONS -falign-functions=64)
gears_embed_ptx(cg_core cg_ptx cg.cu)

if(NOT TARGET example_table)
  message(STATUS "Gears: no libcsv (libcsv-dev), so gears-cg is left out")
  return()
endif()
add_spread_program(gears-cg spread_alone "cg_core;example_table" main.c matrix_file.c)
add_spread_program(gears-cg-mpi spread_mpi "cg_core;example_table" main.c matrix_file.c repeat_mpi.c)
