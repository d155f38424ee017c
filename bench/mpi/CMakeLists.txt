function(add_ring_side program source)
    add_executable(${program} cores.c main.c ${source})
    target_link_libraries(${program} PRIVATE bench_front MPI::MPI_C ${ARGN})
endfunction()

add_ring_side(gears-bench-mpi gears.c Gears::mpi)
add_ring_side(gears-bench-mpi-hand hand.c)

add_executable(gears-bench-mpi-gaps gaps.c)
target_link_libraries(gears-bench-mpi-gaps PRIVATE spread_mpi bench_measure)
add_executable(gears-bench-mpi-solvers cores.c solvers/cg.c solvers/heat.c solvers/main.c
                                       ${PROJECT_SOURCE_DIR}/examples/cg/repeat_mpi.c)
target_link_libraries(gears-bench-mpi-solvers PRIVATE spread_mpi bench_measure cg_core heat_core)

if(NOT GEARS_PEERS)
    return()
endif()

# Distributions build StarPU-MPI on Open MPI, and a program can have only one.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
check_symbol_exists(OPEN_MPI mpi.h IS_OPEN_MPI)
if(PkgConfig_FOUND AND IS_OPEN_MPI)
    pkg_search_module(STARPU_MPI QUIET IMPORTED_TARGET starpumpi-1.4 starpumpi-1.3)
endif()
if(STARPU_MPI_FOUND)
    add_ring_side(gears-bench-mpi-starpu starpu.c PkgConfig::STARPU_MPI)
else()
    leave_out(mpi-starpu "StarPU-MPI and Open MPI: apt-get install libstarpu-dev libopenmpi-dev")
endif()
