# For the programs and the tests that need more of the CUDA toolkit than PTX.

set(architecture "")
if(GEARS_HAS_NVCC)
    gears_oldest_architecture(architecture "${CMAKE_CUDA_ARCHITECTURES}")
    string(REGEX MATCH "[0-9]+" architecture "${architecture}")
endif()
if(NOT architecture)
    set(architecture 90)
endif()
set(GEARS_CUDA_ARCHITECTURE ${architecture} CACHE STRING
    "The GPU that the tests' cubin and CUB are built for")

if(GEARS_HAS_NVCC)
    # An nvcc on PATH may be a script that lies outside its toolkit, so it is asked where that is.
    gears_ask_nvcc(commands)
    string(REGEX MATCH "#\\$ _HERE_=([^\n]*)" unused "${commands}")
    cmake_path(SET toolkit NORMALIZE "${CMAKE_MATCH_1}/..")
    find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${toolkit}/include)
    foreach(library cudart cudart_static cublas cusolver)
        find_library(CUDA_${library}_LIBRARY ${library} HINTS ${toolkit}/lib64 ${toolkit}/lib)
    endforeach()
endif()
