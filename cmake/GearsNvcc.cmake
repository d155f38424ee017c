# Which nvcc compiles kernels, and for which GPU. Both follow CMake's conventions for its own CUDA
# language, which a project need not enable.

# `command` is as in CUDACXX: a name or a path, and perhaps options. It may be clang's, which CMake
# allows and which is passed over here.
function(gears_take_nvcc origin command)
    if(GEARS_NVCC OR NOT command)
        return()
    endif()
    get_filename_component(program "${command}" PROGRAM PROGRAM_ARGS options)
    if(NOT program)
        message(WARNING "Gears: ${origin} is '${command}', and there is no such program")
        return()
    endif()
    execute_process(COMMAND ${program} --version OUTPUT_VARIABLE version ERROR_QUIET)
    if(version MATCHES "nvcc: NVIDIA")
        separate_arguments(options UNIX_COMMAND "${options}")
        set(GEARS_NVCC ${program} CACHE FILEPATH "The nvcc that compiles kernels" FORCE)
        set(GEARS_NVCC_OPTIONS "${options}" CACHE INTERNAL "")
    else()
        message(STATUS "Gears: ${origin} is no nvcc, so another is looked for")
    endif()
endfunction()

# Sets GEARS_NVCC in the cache, unless the user has. docs/embedding.md has the order.
function(gears_find_nvcc)
    string(REPLACE ";" " " compiler "${CMAKE_CUDA_COMPILER}")
    gears_take_nvcc(CMAKE_CUDA_COMPILER "${compiler}")
    gears_take_nvcc(CUDACXX "$ENV{CUDACXX}")
    foreach(root IN LISTS CUDAToolkit_ROOT ITEMS $ENV{CUDAToolkit_ROOT})
        gears_take_nvcc("The nvcc of CUDAToolkit_ROOT" "${root}/bin/nvcc")
    endforeach()

    # Many container images set these to the usual place, which is then no choice of the user's.
    set(homes $ENV{CUDA_HOME} $ENV{CUDA_PATH})
    list(FILTER homes EXCLUDE REGEX "^/usr/local/cuda/?$")
    find_program(GEARS_NVCC nvcc PATHS ${homes} PATH_SUFFIXES bin NO_DEFAULT_PATH)
    find_program(GEARS_NVCC nvcc PATHS /usr/local/cuda/bin)
endfunction()

# Sets `result` to the commands that nvcc would run with these options.
function(gears_ask_nvcc result)
    execute_process(COMMAND ${GEARS_NVCC} ${GEARS_NVCC_OPTIONS} ${ARGN} --dryrun -c -x cu /dev/null
                    OUTPUT_VARIABLE answer ERROR_VARIABLE answer)
    set(${result} "${answer}" PARENT_SCOPE)
endfunction()

# Sets `result` to the oldest of `architectures`, which is a value of CUDA_ARCHITECTURES: 80 for
# "90-real;80-virtual". PTX is for one architecture, and runs on all later ones. The result is empty
# where the choice is left to nvcc.
function(gears_oldest_architecture result architectures)
    set(${result} "" PARENT_SCOPE)
    if(NOT architectures)
        return()
    endif()
    if(architectures MATCHES "^(all|all-major|native)$")
        gears_ask_nvcc(commands -arch=${architectures})
        string(REGEX MATCHALL "compute_[0-9]+" architectures "${commands}")
        if(NOT architectures)
            message(FATAL_ERROR "Gears: ${GEARS_NVCC} names no architecture:\n${commands}")
        endif()
        list(TRANSFORM architectures REPLACE "^compute_" "")
    endif()
    foreach(architecture IN LISTS architectures)
        if(NOT architecture MATCHES "^[0-9]+[af]?(-real|-virtual)?$")
            message(FATAL_ERROR "Gears: '${architecture}' is no CUDA architecture. Give a list such "
                                "as 80;90-real, or one of all, all-major, native and OFF.")
        endif()
    endforeach()
    list(TRANSFORM architectures REPLACE "-.*" "")
    list(REMOVE_DUPLICATES architectures)

    # PTX for one such as 90a runs on that GPU alone, so the letter is kept only if it is alone.
    if(architectures MATCHES ";")
        list(TRANSFORM architectures REPLACE "[af]$" "")
    endif()
    list(SORT architectures COMPARE NATURAL)
    list(GET architectures 0 oldest)
    set(${result} ${oldest} PARENT_SCOPE)
endfunction()
