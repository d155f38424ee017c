# Compiles CUDA C to PTX and embeds it in a target. It needs nvcc alone, not CMake's CUDA language,
# so nothing links to the CUDA runtime.

if(GEARS_CUDA)
    find_program(GEARS_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(GEARS_CUDA AND GEARS_NVCC)
    set(GEARS_HAS_NVCC TRUE CACHE INTERNAL "")
    file(REAL_PATH ${GEARS_NVCC} nvcc_path)
    cmake_path(GET nvcc_path PARENT_PATH nvcc_folder)
    # For the tests and benchmarks that call the driver themselves.
    find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${nvcc_folder}/../include)
else()
    set(GEARS_HAS_NVCC FALSE CACHE INTERNAL "")
    message(STATUS "Gears: no nvcc in use, so the programs are built for the CPU alone")
endif()

# Gives TARGET the array `const char NAME[]`: the PTX of SOURCE, or an empty string with no nvcc.
# The PTX is also left in the current binary folder as NAME.ptx.
function(gears_embed_ptx target name source)
    cmake_path(ABSOLUTE_PATH source)
    set(ptx ${CMAKE_CURRENT_BINARY_DIR}/${name}.ptx)
    set(embedded ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
    set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/EmbedText.cmake)
    if(GEARS_HAS_NVCC)
        add_custom_command(
            OUTPUT ${ptx}
            COMMAND ${GEARS_NVCC} --ptx -MD -MF ${ptx}.d -o ${ptx} ${source}
            DEPENDS ${source}
            DEPFILE ${ptx}.d
            VERBATIM)
    else()
        set(ptx "")
    endif()
    add_custom_command(
        OUTPUT ${embedded}
        COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DINPUT=${ptx} -DOUTPUT=${embedded} -P ${script}
        DEPENDS ${ptx} ${script}
        VERBATIM)
    target_sources(${target} PRIVATE ${embedded})
endfunction()
