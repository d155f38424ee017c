cmake_minimum_required(VERSION 3.25)

file(STRINGS include/gears/status.h version_line REGEX "^#define GEARS_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(Gears VERSION ${version} DESCRIPTION "A task runtime for cores and GPUs" LANGUAGES C)

option(GEARS_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(GEARS_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(GEARS_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(GEARS_MPI "Build Gears::mpi, if MPI is found" ${PROJECT_IS_TOP_LEVEL})
option(GEARS_PYTHON "Build the Python package, if Python's headers are found" ${PROJECT_IS_TOP_LEVEL})
option(GEARS_INSTALL "Make the rules that install Gears" ${PROJECT_IS_TOP_LEVEL})
option(GEARS_STRICT "Treat strict warnings as errors" OFF)
set(GEARS_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
    endif()
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_definitions(_GNU_SOURCE)

if(GEARS_STRICT)
    add_compile_options(-Werror -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef
                        -Wvla $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>
                        $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>)
endif()
if(GEARS_SANITIZE)
    add_compile_options(-fsanitize=${GEARS_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_compile_definitions(GEARS_ASSERTIONS)
    add_link_options(-fsanitize=${GEARS_SANITIZE})
endif()

include(cmake/GearsPtx.cmake)
find_package(Threads REQUIRED)
if(GEARS_EXAMPLES OR GEARS_TESTS)
    include(cmake/Toolkit.cmake)
    include(CheckLanguage)
    check_language(CXX)
    if(CMAKE_CXX_COMPILER)
        enable_language(CXX)
        set(CMAKE_CXX_STANDARD 17)
        set(CMAKE_CXX_EXTENSIONS OFF)
    else()
        message(STATUS "Gears: no C++ compiler (g++), so the programs and tests in C++ are left out")
    endif()
endif()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
     base/*.c allocator/*.c llrb/*.c queue/*.c context/*.c codegear/*.c task/*.c cuda/*.c
     inspect/*.c)
add_library(gears STATIC ${library_sources})
add_library(Gears::gears ALIAS gears)
set_target_properties(gears PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
# Merging a task's small stores into vectors makes a spawn about 5% slower.
target_compile_options(gears PRIVATE -fno-semantic-interposition -fno-tree-slp-vectorize)
target_include_directories(gears PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_link_libraries(gears PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# A user's shared library keeps its copy to itself. Two such would else use parts of each other's.
target_link_options(gears INTERFACE
    $<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>:LINKER:--exclude-libs=libgears.a:libgears_mpi.a>)

# The same objects. The soname never changes, since no release breaks a program.
add_library(gears_shared SHARED $<TARGET_OBJECTS:gears>)
add_library(Gears::shared ALIAS gears_shared)
add_dependencies(gears_shared gears)
set_target_properties(gears_shared PROPERTIES OUTPUT_NAME gears EXPORT_NAME shared
                      VERSION ${PROJECT_VERSION} SOVERSION 1 EXCLUDE_FROM_ALL $<NOT:$<BOOL:${GEARS_INSTALL}>>)
target_include_directories(gears_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(gears_shared PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(gears_shared PRIVATE LINKER:-Bsymbolic-functions)

# A program that linked both would have two of everything, so CMake is to refuse that.
set_target_properties(gears PROPERTIES INTERFACE_GEARS_LINKAGE static)
set_target_properties(gears_shared PROPERTIES INTERFACE_GEARS_LINKAGE shared)
set_target_properties(gears gears_shared PROPERTIES COMPATIBLE_INTERFACE_STRING GEARS_LINKAGE)

if(GEARS_MPI)
    set(MPI_SKIP_MPICXX ON)
    find_package(MPI 3.0 QUIET COMPONENTS C)
endif()
if(GEARS_MPI AND MPI_C_FOUND)
    add_subdirectory(mpi)
elseif(GEARS_MPI)
    message(STATUS "Gears: no MPI (libmpich-dev), so Gears::mpi is left out")
endif()

if(GEARS_INSTALL)
    include(cmake/Install.cmake)
endif()

# An interpreter cannot load a library that needs a sanitizer.
if(GEARS_PYTHON AND NOT GEARS_SANITIZE)
    add_subdirectory(python)
endif()

if(GEARS_EXAMPLES)
    add_subdirectory(examples)
endif()
if(GEARS_BENCHMARKS AND TARGET example_common)
    add_subdirectory(bench)
endif()
if(GEARS_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
