# The benchmarks time this one too.
add_library(ga_fitness STATIC fitness.c)
target_link_libraries(ga_fitness PUBLIC example_common)
gears_embed_ptx(ga_fitness ga_fitness_ptx fitness.cu)

find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)
if(NOT RANDOM123_INCLUDE_DIR)
    message(STATUS "Gears: no Random123 (librandom123-dev), so gears-ga is left out")
    return()
endif()

add_executable(gears-ga main.c evolve.c population.c score.c table.c)
target_include_directories(gears-ga SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
target_link_libraries(gears-ga PRIVATE ga_fitness)
gears_embed_ptx(gears-ga ga_population_ptx population.cu)
install(TARGETS gears-ga)

if(GEARS_HAS_NVCC)
    gears_architecture_option(architecture gears-ga)
    add_custom_command(
        OUTPUT zigzag.ptx
        COMMAND ${GEARS_NVCC} ${GEARS_NVCC_OPTIONS} ${architecture} --ptx -o zigzag.ptx
                ${CMAKE_CURRENT_SOURCE_DIR}/zigzag.cu
        DEPENDS zigzag.cu
        COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(gears-ga PRIVATE zigzag.ptx)
endif()
