if(NOT TARGET gears_mpi OR NOT MPIEXEC_EXECUTABLE)
    gears_add_test(mpi sh -c "echo skipped: there is no MPI && exit 77")
    set_tests_properties(mpi PROPERTIES LABELS mpi)
    return()
endif()

gears_add_watched(gears_mpi)
add_library(test_ranks OBJECT ranks.c)
add_dependencies(test_ranks gears_mpi_watched)
target_link_libraries(test_ranks PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/libgears_mpi_watched.a ${watched}
                                        test_support MPI::MPI_C)

# What an MPI library keeps, and the atomics within it, are not for the sanitizers to judge. The
# library's own blocks are still counted.
set(launch ${PROJECT_SOURCE_DIR}/cmake/mpirun.sh ${MPIEXEC_EXECUTABLE})
set(environment ASAN_OPTIONS=detect_leaks=0 UCX_MEM_EVENTS=no UCX_ERROR_SIGNALS=)
function(gears_add_mpi_test name)
    gears_add_test(mpi/${name} ${ARGN})
    set_tests_properties(mpi/${name} PROPERTIES LABELS mpi PROCESSORS 2 TIMEOUT 200
                         ENVIRONMENT "${environment}")
endfunction()

foreach(name transfer backpressure failure stall mismatch opening large views reduce graph random)
    add_executable(test-mpi-${name} ${name}.c)
    target_link_libraries(test-mpi-${name} PRIVATE test_ranks test_support)
    gears_add_mpi_test(${name} ${launch} 3 $<TARGET_FILE:test-mpi-${name}>)
endforeach()
set_property(TEST mpi/large APPEND PROPERTY LABELS search)
add_library(test_ranks_random OBJECT compare.c)
target_link_libraries(test_ranks_random PRIVATE test_ranks)
target_link_libraries(test-mpi-random PRIVATE test_random test_ranks_random)

# Some of the same between network namespaces, with no delay and with one of a millisecond.
set(over_tcp ${PROJECT_SOURCE_DIR}/cmake/mpirun_tcp.sh ${MPIEXEC_EXECUTABLE} 3)
gears_add_mpi_test(tcp_graph ${over_tcp} 0 $<TARGET_FILE:test-mpi-graph>)
gears_add_mpi_test(tcp_mismatch ${over_tcp} 0 $<TARGET_FILE:test-mpi-mismatch>)
gears_add_mpi_test(delay_random ${over_tcp} 1 $<TARGET_FILE:test-mpi-random>)
set_property(TEST mpi/delay_random APPEND PROPERTY ENVIRONMENT GEARS_RANDOM_PROGRAMS=2)
set_property(TEST mpi/tcp_graph mpi/tcp_mismatch mpi/delay_random APPEND PROPERTY LABELS network)

add_executable(test-mpi-tree tree.c)
target_link_libraries(test-mpi-tree PRIVATE test_ranks test_support test_random test_ranks_random)
gears_add_mpi_test(tree ${launch} 6 $<TARGET_FILE:test-mpi-tree>)

add_executable(test-mpi-level level.c)
target_link_libraries(test-mpi-level PRIVATE Gears::mpi)
gears_add_mpi_test(level ${launch} 1 $<TARGET_FILE:test-mpi-level>)

add_executable(test-mpi-gpu gpu.c)
target_link_libraries(test-mpi-gpu PRIVATE test_ranks test_support test_random test_ranks_random
                                           test_gpu)
add_dependencies(test-mpi-gpu test_double)
gears_add_mpi_test(gpu ${launch} 3 $<TARGET_FILE:test-mpi-gpu>)
set_property(TEST mpi/gpu APPEND PROPERTY LABELS gpu)
gears_add_mpi_test(double ${launch} 3 $<TARGET_FILE:test-mpi-gpu>)
set_property(TEST mpi/double APPEND PROPERTY LABELS double)
set_property(TEST mpi/double APPEND PROPERTY ENVIRONMENT LD_LIBRARY_PATH=${double_folder}
             GEARS_ON_DOUBLE=1)

if(TARGET gears-jacobi-mpi)
    set(python ${CMAKE_COMMAND} -E env GEARS_BIN=${PROJECT_BINARY_DIR}/bin
               GEARS_MPIEXEC=${MPIEXEC_EXECUTABLE} python3 -B)
    set(folder ${PROJECT_SOURCE_DIR}/tests/programs)
    gears_add_mpi_test(programs ${python} ${folder}/ranks.py OnCpu Solver Least Benchmark)
    gears_add_mpi_test(programs_cuda ${python} ${folder}/ranks.py OnCuda)
    set_property(TEST mpi/programs_cuda APPEND PROPERTY LABELS gpu)
    gears_add_mpi_test(tcp_programs ${python} ${folder}/ranks.py OverTcp)
    gears_add_mpi_test(delay_programs ${python} ${folder}/ranks.py WithDelay)
    set_property(TEST mpi/tcp_programs mpi/delay_programs APPEND PROPERTY LABELS network)
endif()
