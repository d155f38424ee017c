# One kernel and no library, to see which nvcc compiles it, and for which GPU.
cmake_minimum_required(VERSION 3.25)
project(Kernel LANGUAGES C)
include(../../../cmake/GearsPtx.cmake)
message(STATUS "nvcc is '${GEARS_NVCC}'")

add_library(kernel OBJECT)
gears_embed_ptx(kernel square_ptx ../../../examples/minimal/square.cu ${OPTIONS})
if(NOT "${PROPERTY}" STREQUAL "")
    set_property(TARGET kernel PROPERTY CUDA_ARCHITECTURES ${PROPERTY})
endif()
