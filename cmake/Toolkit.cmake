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

set(GEARS_HAS_CUDART FALSE)
if(GEARS_HAS_NVCC AND CUDA_cudart_static_LIBRARY)
    set(GEARS_HAS_CUDART TRUE)
endif()

# gears_add_nvcc_source(TARGET SOURCE [NVCC_OPTION...])
#
# For a .cu file that has host code too, and so needs the CUDA runtime: see GEARS_HAS_CUDART.
function(gears_add_nvcc_source target source)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source FILENAME name)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}-${name}.o)
    set(folders "$<FILTER:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>")
    set(strict -Werror=all-warnings -Xcompiler=-Werror,-Wall,-Wextra)
    add_custom_command(
        OUTPUT ${object}
        COMMAND ${GEARS_NVCC} ${GEARS_NVCC_OPTIONS} -O3 -arch=sm_${GEARS_CUDA_ARCHITECTURE}
                -Xcompiler=-fPIC "$<$<BOOL:${GEARS_STRICT}>:${strict}>" ${ARGN}
                "-I$<JOIN:${folders},;-I>" -MD -MF ${object}.d -c -o ${object} ${source}
        DEPENDS ${source}
        DEPFILE ${object}.d
        COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${object})
    target_link_libraries(${target} PRIVATE ${CUDA_cudart_static_LIBRARY} stdc++ rt)
endfunction()
