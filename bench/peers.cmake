# The other runtimes' sides. Each is built if it is installed; if not, we say how to get it.

function(leave_out side remedy)
    message(NOTICE "Gears: gears-bench-${side} is left out. It needs ${remedy}.")
endfunction()

if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    add_side(gears-bench-gomp sides/openmp.c -fopenmp)
    target_compile_options(gears-bench-gomp PRIVATE -fopenmp)
    target_compile_definitions(gears-bench-gomp PRIVATE PROGRAM="gears-bench-gomp")
else()
    leave_out(gomp "gcc as the C compiler")
endif()

# Only the side's own file goes through clang. The bodies are the same objects as everywhere.
find_program(GEARS_CLANG clang)
if(GEARS_CLANG)
    file(REAL_PATH ${GEARS_CLANG} clang_path)
    cmake_path(GET clang_path PARENT_PATH clang_folder)
    find_library(LIBOMP_LIBRARY omp HINTS ${clang_folder}/../lib)
endif()
if(LIBOMP_LIBRARY)
    get_directory_property(warnings COMPILE_OPTIONS)
    list(FILTER warnings INCLUDE REGEX "^-W")
    add_custom_command(
        OUTPUT llvm_omp.o
        COMMAND ${GEARS_CLANG} -std=c11 -O3 -fPIE -fopenmp=libomp ${warnings} -MD -MF llvm_omp.d
                -DPROGRAM="gears-bench-llvm-omp" -I${CMAKE_CURRENT_SOURCE_DIR}
      -I${PROJECT_SOURCE_DIR}/examples -I${PROJECT_SOURCE_DIR}/include -idirafter ${JANSSON_INCLUDE_DIR}
                -c ${CMAKE_CURRENT_SOURCE_DIR}/sides/openmp.c -o llvm_omp.o
        DEPENDS sides/openmp.c
        DEPFILE llvm_omp.d
        VERBATIM)
    add_side(gears-bench-llvm-omp llvm_omp.o ${LIBOMP_LIBRARY})
    set_target_properties(gears-bench-llvm-omp PROPERTIES LINKER_LANGUAGE C)
else()
    leave_out(llvm-omp "clang and its OpenMP: apt-get install clang libomp-dev")
endif()

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
    pkg_search_module(STARPU QUIET IMPORTED_TARGET starpu-1.4 starpu-1.3)
endif()
if(STARPU_FOUND)
    add_side(gears-bench-starpu sides/starpu.c PkgConfig::STARPU)
else()
    leave_out(starpu "StarPU: apt-get install libstarpu-dev pkg-config")
endif()

if(NOT CMAKE_CXX_COMPILER)
    foreach(side std tbb taskflow)
        leave_out(${side} "a C++ compiler: apt-get install g++")
    endforeach()
    return()
endif()
set(CMAKE_CXX_STANDARD 20)

add_side(gears-bench-std sides/std.cpp)

find_package(TBB QUIET)
if(TBB_FOUND)
    add_side(gears-bench-tbb sides/tbb.cpp TBB::tbb)
else()
    leave_out(tbb "oneTBB: apt-get install libtbb-dev")
endif()

# Task groups came with version 4.
find_path(TASKFLOW_INCLUDE_DIR taskflow/core/task_group.hpp
          HINTS ${PROJECT_BINARY_DIR}/taskflow/include)
if(TASKFLOW_INCLUDE_DIR)
    add_side(gears-bench-taskflow sides/taskflow.cpp)
    target_include_directories(gears-bench-taskflow SYSTEM PRIVATE ${TASKFLOW_INCLUDE_DIR})
else()
    leave_out(taskflow "Taskflow 4: in CMAKE_PREFIX_PATH, or micromamba for `make bench` to fetch it")
endif()
