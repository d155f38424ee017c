# The benchmarks use these too.
add_library(cg_core STATIC gpu_solve.c job.c matrix.c serial.c solve.c)
target_link_libraries(cg_core PUBLIC example_common m)
# A short loop is up to half as fast again if it straddles no cache line, and each program would
# place it differently.
set_source_files_properties(matrix.c PROPERTIES COMPILE_OPTIONS -falign-functions=64)
gears_embed_ptx(cg_core cg_ptx cg.cu)

if(NOT TARGET example_table)
  message(STATUS "Gears: no libcsv (libcsv-dev), so gears-cg is left out")
  return()
endif()
add_executable(gears-cg main.c matrix_file.c)
target_link_libraries(gears-cg PRIVATE cg_core example_table)
install(TARGETS gears-cg)
