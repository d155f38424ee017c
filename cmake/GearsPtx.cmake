# Compiles CUDA C to PTX and embeds it in a target. It needs nvcc alone, not CMake's CUDA language,
# so nothing links to the CUDA runtime. GEARS_CUDA=OFF builds as if there were no nvcc.

include(${CMAKE_CURRENT_LIST_DIR}/GearsNvcc.cmake)

option(GEARS_CUDA "Compile kernels, if nvcc is found" ON)
if(GEARS_CUDA)
    gears_find_nvcc()
endif()
if(GEARS_CUDA AND GEARS_NVCC)
    set(GEARS_HAS_NVCC TRUE CACHE INTERNAL "")
else()
    set(GEARS_HAS_NVCC FALSE CACHE INTERNAL "")
    message(STATUS "Gears: no nvcc in use, so programs are built for the CPU alone")
endif()

# As CMake does when its CUDA language is enabled.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT "$ENV{CUDAARCHS}" STREQUAL "")
    set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}" CACHE STRING "CUDA architectures")
endif()

# Turns the target's CUDA_ARCHITECTURES, or `otherwise` if it has none, into nvcc's option.
function(gears_settle_architecture target otherwise)
    get_property(architectures TARGET ${target} PROPERTY CUDA_ARCHITECTURES)
    if("${architectures}" STREQUAL "")
        set(architectures "${otherwise}")
    endif()
    gears_oldest_architecture(oldest "${architectures}")
    if(oldest)
        set_property(TARGET ${target} PROPERTY GEARS_PTX_ARCHITECTURE -arch=compute_${oldest})
    endif()
endfunction()

# Sets `result` to nvcc's option for the target's architecture, or to nothing if the options that
# follow have one. A project may set the property later, so it is read when the configuring ends.
function(gears_architecture_option result target)
    set(${result} "" PARENT_SCOPE)
    if(NOT ";${ARGN};${GEARS_NVCC_OPTIONS}" MATCHES ";(-arch|--gpu-architecture|-gencode|--generate-code)")
        cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]] CALL
            gears_settle_architecture [[${target}]] [[${CMAKE_CUDA_ARCHITECTURES}]])")
        set(${result} "$<TARGET_PROPERTY:${target},GEARS_PTX_ARCHITECTURE>" PARENT_SCOPE)
    endif()
endfunction()

# gears_embed_ptx(TARGET NAME SOURCE [NVCC_OPTION...])
#
# Gives TARGET the array `const char NAME[]`, with C linkage: the PTX of SOURCE, or an empty string
# with no nvcc. SOURCE sees the target's include folders and definitions. The PTX is for the
# oldest of the target's CUDA_ARCHITECTURES, unless an option names one. It is also left in the
# current binary folder, as gears_ptx/TARGET/NAME.ptx.
function(gears_embed_ptx target name source)
    if(NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
        message(FATAL_ERROR "gears_embed_ptx: '${name}' is no C identifier")
    endif()
    cmake_path(ABSOLUTE_PATH source)
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/gears_ptx/${target}/${name})
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/gears_ptx/${target})
    set(ptx ${stem}.ptx)
    if(CMAKE_C_COMPILER_LOADED)
        set(embedded ${stem}.c)
    else()
        set(embedded ${stem}.cpp)
    endif()
    set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/EmbedText.cmake)
    # nvcc cannot have the system's own folder before its C++ headers.
    set(folders "$<FILTER:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>")
    set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
    if(GEARS_HAS_NVCC)
        gears_architecture_option(architecture ${target} ${ARGN})
        add_custom_command(
            OUTPUT ${ptx}
            COMMAND ${GEARS_NVCC} ${GEARS_NVCC_OPTIONS} --ptx -MD -MF ${ptx}.d -o ${ptx} ${source}
                    ${architecture} ${ARGN}
                    "$<$<BOOL:${folders}>:-I$<JOIN:${folders},;-I>>"
                    "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
            DEPENDS ${source}
            DEPFILE ${ptx}.d
            COMMAND_EXPAND_LISTS VERBATIM)
    else()
        set(ptx "")
    endif()
    add_custom_command(
        OUTPUT ${embedded}
        COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DINPUT=${ptx} -DOUTPUT=${embedded} -P ${script}
        DEPENDS ${ptx} ${script}
        VERBATIM)
    target_sources(${target} PRIVATE ${embedded})

    # A target in another folder does not see the two commands.
    add_custom_target(${target}_${name} DEPENDS ${embedded})
    add_dependencies(${target} ${target}_${name})
    set_source_files_properties(${embedded} TARGET_DIRECTORY ${target} PROPERTIES GENERATED TRUE)
endfunction()
