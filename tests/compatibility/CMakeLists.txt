# Release 1.0's examples and tests, built by its own CMake files against its own headers. Only its
# libraries are replaced, by those in the build folder TODAY. run.sh drives this.
cmake_minimum_required(VERSION 3.25)
project(GearsCompatibility LANGUAGES C)

# What that release's top CMakeLists.txt set for its folders.
set(PROJECT_SOURCE_DIR ${RELEASE})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(GEARS_INSTALL ON)
set(GEARS_CUDA_ARCHITECTURE 90)
add_compile_definitions(_GNU_SOURCE)
find_package(Threads REQUIRED)

# The same tools as today's build has.
set(tools GEARS_CUDA GEARS_NVCC GEARS_DATA MPI_C_COMPILER MPIEXEC_EXECUTABLE CUDA_INCLUDE_DIR
          CUDA_cudart_LIBRARY CUDA_cublas_LIBRARY CUDA_cusolver_LIBRARY)
load_cache(${TODAY} READ_WITH_PREFIX today_ ${tools})
foreach(name ${tools})
    set(${name} "${today_${name}}" CACHE STRING "" FORCE)
endforeach()
include(${RELEASE}/cmake/GearsPtx.cmake)

foreach(library gears gears_shared)
    add_library(${library} SHARED IMPORTED)
    set_target_properties(${library} PROPERTIES IMPORTED_LOCATION ${TODAY}/libgears.so.1)
    target_include_directories(${library} INTERFACE ${RELEASE}/include)
    target_link_libraries(${library} INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
add_library(Gears::gears ALIAS gears)
set(CMAKE_BUILD_RPATH ${TODAY})

# Gears::mpi is static alone, and calls what the shared library hides. So its programs have all of
# today's static library, which then takes the place of the shared one.
if(EXISTS ${TODAY}/mpi/libgears_mpi.a)
    set(MPI_SKIP_MPICXX ON)
    find_package(MPI REQUIRED COMPONENTS C)
    set(static_core $<LINK_LIBRARY:WHOLE_ARCHIVE,${TODAY}/libgears.a>)
    add_library(gears_mpi STATIC IMPORTED)
    add_library(Gears::mpi ALIAS gears_mpi)
    set_target_properties(gears_mpi PROPERTIES IMPORTED_LOCATION ${TODAY}/mpi/libgears_mpi.a)
    target_link_libraries(gears_mpi INTERFACE ${static_core} gears MPI::MPI_C)
endif()

# The tests link to copies of the libraries in which objcopy has renamed malloc and the like. Here
# the copies are exact, so the tests need libgears.so.1 as any program does.
set(CMAKE_OBJCOPY bash -c [[cp "${@: -2}"]] copy)

enable_testing()
add_subdirectory(${RELEASE}/examples examples)
add_subdirectory(${RELEASE}/tests tests)
if(TARGET test_ranks)
    target_link_libraries(test_ranks PUBLIC ${static_core})
endif()
# The GPU tests play a host program, whose own calls of the driver go through that release's private
# loader. It gets a library that exports nothing else.
add_library(driver_loader SHARED ${RELEASE}/cuda/driver.c ${RELEASE}/base/error.c)
target_include_directories(driver_loader PRIVATE ${RELEASE} ${RELEASE}/include)
file(WRITE ${PROJECT_BINARY_DIR}/loader.map "{ global: gears_driver_load; local: *; };")
target_link_options(driver_loader PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/loader.map)
target_link_libraries(test_gpu INTERFACE driver_loader)

# Without the two files of that release's library that it has at -O0.
set_property(TARGET test-codegear-dispatch PROPERTY SOURCES ${RELEASE}/tests/codegear/dispatch.c)

target_link_libraries(test_support INTERFACE adapter)
target_link_options(test_support INTERFACE LINKER:--wrap=test_register,--wrap=test_status)
add_library(adapter STATIC adapter.c)
target_include_directories(adapter PRIVATE $<TARGET_PROPERTY:test_support,INCLUDE_DIRECTORIES>)

# A program that is left out is not built, and a function that is left out is not registered.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS left_out.txt)
file(STRINGS left_out.txt left_out REGEX "^[a-z]")
foreach(name ${left_out})
    string(REGEX REPLACE "^double/" "cuda/" file ${name})
    string(REPLACE "/" "-" program test-${file})
    if(name MATCHES " (.*)")
        string(APPEND functions " ${CMAKE_MATCH_1}")
    elseif(TARGET ${program})
        set_target_properties(${program} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
endforeach()
target_compile_definitions(adapter PRIVATE "LEFT_OUT=\"${functions} \"")
