# The first programs of the guide, the README and docs/mpi.md need nothing but the library.
add_executable(gears-order order/main.c)
target_link_libraries(gears-order PRIVATE Gears::gears)

add_executable(gears-minimal minimal/main.c)
target_link_libraries(gears-minimal PRIVATE Gears::gears)
gears_embed_ptx(gears-minimal square_ptx minimal/square.cu)

if(TARGET Gears::mpi)
    add_executable(gears-ranks ranks/main.c)
    target_link_libraries(gears-ranks PRIVATE Gears::mpi)
endif()

# A static Jansson lets the programs run on a GPU host that has no packages.
find_path(JANSSON_INCLUDE_DIR jansson.h)
find_library(JANSSON_LIBRARY NAMES libjansson.a jansson)
if(NOT JANSSON_INCLUDE_DIR OR NOT JANSSON_LIBRARY)
    message(WARNING "Gears: the programs are left out, since they need Jansson (libjansson-dev). "
                    "`make twice` installs it.")
    return()
endif()

add_library(example_common STATIC common/files.c common/gpu.c common/lines.c common/numbers.c
                                  common/options.c common/program.c)
target_include_directories(example_common PUBLIC .)
target_include_directories(example_common SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR})
target_link_libraries(example_common PUBLIC Gears::gears ${JANSSON_LIBRARY})

# Likewise a static libcsv.
find_path(CSV_INCLUDE_DIR csv.h)
find_library(CSV_LIBRARY NAMES libcsv.a csv)
if(CSV_INCLUDE_DIR AND CSV_LIBRARY)
    add_library(example_table STATIC common/fields.c common/table.c)
    target_include_directories(example_table SYSTEM PUBLIC ${CSV_INCLUDE_DIR})
    target_link_libraries(example_table PUBLIC example_common ${CSV_LIBRARY})
endif()

add_library(twice_graph STATIC twice/body.c twice/graph.c)
target_link_libraries(twice_graph PUBLIC example_common)
gears_embed_ptx(twice_graph twice_ptx twice/twice.cu)

foreach(example hello tree fib twice sort histogram pipeline protocol info philosophers service
                search)
    add_executable(gears-${example} ${example}/main.c)
    target_link_libraries(gears-${example} PRIVATE example_common)
    install(TARGETS gears-${example})
endforeach()
target_sources(gears-philosophers PRIVATE philosophers/table.c)
target_sources(gears-search PRIVATE search/knapsack.c)
target_sources(gears-twice PRIVATE twice/job.c)
target_link_libraries(gears-twice PRIVATE twice_graph)

# These programs are built for one process and, where there is MPI, for many: see common/spread.h.
# What a program has as an object, such as spread_mpi, takes the place of the same in a library.
add_library(spread_alone STATIC common/spread_alone.c)
target_link_libraries(spread_alone PUBLIC example_common)
if(TARGET Gears::mpi)
    add_library(spread_mpi OBJECT common/spread_mpi.c)
    target_link_libraries(spread_mpi PUBLIC example_common Gears::mpi)
endif()

function(add_spread_program program spread core)
    if(TARGET ${spread})
        add_executable(${program} ${ARGN})
        target_link_libraries(${program} PRIVATE ${spread} ${core})
        target_compile_definitions(${program} PRIVATE PROGRAM_NAME="${program}"
                                   PROGRAM_IS_SPREAD=$<STREQUAL:${spread},spread_mpi>)
        set_target_properties(${program} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
        install(TARGETS ${program})
    endif()
endfunction()

add_library(jacobi_core STATIC jacobi/plate.c jacobi/round.c jacobi/sweep.c)
target_link_libraries(jacobi_core PUBLIC example_common m)
gears_embed_ptx(jacobi_core jacobi_ptx jacobi/jacobi.cu)
add_spread_program(gears-jacobi spread_alone jacobi_core jacobi/main.c jacobi/solve.c)
add_spread_program(gears-jacobi-mpi spread_mpi jacobi_core jacobi/main.c jacobi/solve_mpi.c)

add_subdirectory(prioritize)
add_subdirectory(cg)
add_subdirectory(nbody)
add_subdirectory(heat)
add_subdirectory(cholesky)
add_subdirectory(ga)
add_subdirectory(chordal)
add_subdirectory(jit)
add_subdirectory(server)
if(CMAKE_CXX_COMPILER)
    add_subdirectory(cpp)
endif()
