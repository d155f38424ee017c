option(GEARS_PEERS "Build the benchmarks of other runtimes too, as far as they are installed" OFF)

add_executable(gears-bench-memory memory.c)
target_link_libraries(gears-bench-memory PRIVATE example_common)

add_library(bench_measure STATIC measure.c)
target_include_directories(bench_measure PUBLIC .)
target_link_libraries(bench_measure PUBLIC twice_graph)

add_library(bench_front STATIC cpu/bodies.c cpu/grid.c cpu/loops.c cpu/main.c cpu/plain.c
                               cpu/programs.c cpu/tiles.c cpu/trees.c cpu/workloads.c)
target_link_libraries(bench_front PUBLIC bench_measure cg_core heat_core nbody_core m)
# In any kind of build: without tail calls, the serial twin's hops would overflow the stack.
target_compile_options(bench_front PUBLIC -O3)
# A short loop can take twice as long if it straddles a cache line, and each side's program would
# place it differently.
set_source_files_properties(cpu/grid.c cpu/loops.c cpu/trees.c PROPERTIES COMPILE_OPTIONS
                            "-falign-functions=64;-falign-loops=64")

function(add_side program sources)
    add_executable(${program} ${sources})
    target_link_libraries(${program} PRIVATE bench_front ${ARGN})
endfunction()

set(gears_side sides/gears/examples.c sides/gears/forks.c sides/gears/rounds.c sides/gears/side.c)
add_side(gears-bench "${gears_side}")
install(TARGETS gears-bench)
add_side(gears-bench-serial sides/serial.c)
add_side(gears-bench-threads sides/threads.c)
if(TARGET cg_cpp)
    add_side(gears-bench-cpp sides/cpp.cpp cg_cpp)
endif()

# The same on the shared library, which is linked first so that nothing is taken from the other.
add_executable(gears-bench-shared ${gears_side})
target_link_libraries(gears-bench-shared PRIVATE $<TARGET_LINKER_FILE:gears_shared> bench_front)
add_dependencies(gears-bench-shared gears_shared)
set_target_properties(gears-bench-shared PROPERTIES BUILD_RPATH $<TARGET_FILE_DIR:gears_shared>)

if(GEARS_PEERS)
    include(peers.cmake)
endif()

if(TARGET prioritize_search)
    add_executable(gears-bench-prioritize prioritize/generate.c prioritize/main.c)
    target_link_libraries(gears-bench-prioritize PRIVATE bench_measure prioritize_search)
endif()

if(TARGET chordal_core)
    add_executable(gears-bench-chordal chordal/generate.c chordal/main.c)
    target_link_libraries(gears-bench-chordal PRIVATE bench_measure chordal_core)
endif()

if(TARGET server_core)
    add_executable(gears-bench-server server/main.c server/pool.c)
    target_link_libraries(gears-bench-server PRIVATE bench_measure server_core)
endif()

if(GEARS_HAS_NVCC AND CUDA_INCLUDE_DIR)
    add_subdirectory(gpu)
endif()

if(TARGET Gears::mpi)
    add_subdirectory(mpi)
    get_property(mpi_programs DIRECTORY mpi PROPERTY BUILDSYSTEM_TARGETS)
endif()

# All that the drivers run.
get_property(programs DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
if(TARGET bench_hand)
    get_property(gpu_programs DIRECTORY gpu PROPERTY BUILDSYSTEM_TARGETS)
    list(APPEND gpu_programs host_benchmarks)
endif()
add_custom_target(benchmarks)
add_dependencies(benchmarks ${programs} ${gpu_programs} ${mpi_programs})

if(GEARS_TESTS)
    enable_testing()
    add_test(NAME programs/bench COMMAND python3 -B ${PROJECT_SOURCE_DIR}/tests/programs/bench.py)
    set_tests_properties(programs/bench PROPERTIES TIMEOUT 600
                         ENVIRONMENT GEARS_BIN=${PROJECT_BINARY_DIR}/bin)
endif()
