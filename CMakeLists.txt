cmake_minimum_required(VERSION 3.25)

file(STRINGS include/gears/status.h version_line REGEX "^#define GEARS_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(Gears VERSION ${version} DESCRIPTION "A task runtime for cores and GPUs" LANGUAGES C)

option(GEARS_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(GEARS_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(GEARS_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(GEARS_CUDA "Compile the programs' kernels, if nvcc is found" ON)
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
    add_link_options(-fsanitize=${GEARS_SANITIZE})
endif()

include(GNUInstallDirs)
include(cmake/GearsPtx.cmake)
find_package(Threads REQUIRED)

file(GLOB library_sources CONFIGURE_DEPENDS
     base/*.c allocator/*.c llrb/*.c queue/*.c context/*.c codegear/*.c task/*.c cuda/*.c)
add_library(gears STATIC ${library_sources})
add_library(Gears::gears ALIAS gears)
set_target_properties(gears PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
target_compile_options(gears PRIVATE -fno-semantic-interposition)
target_include_directories(gears PUBLIC include PRIVATE .)
target_link_libraries(gears PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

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
