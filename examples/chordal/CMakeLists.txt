if(NOT TARGET example_table)
    message(STATUS "Gears: no libcsv (libcsv-dev), so gears-chordal is left out")
    return()
endif()

# The benchmark and the tests use these too.
file(GLOB learn_sources CONFIGURE_DEPENDS learn/*.c)
add_library(chordal_core STATIC analysis.c completion.c cycle.c graph.c listing.c moves.c numbering.c
                                ${learn_sources})
target_link_libraries(chordal_core PUBLIC example_common m)
gears_embed_ptx(chordal_core chordal_moves_ptx moves.cu)
gears_embed_ptx(chordal_core chordal_gain_ptx learn/gain.cu)

file(GLOB front_sources CONFIGURE_DEPENDS commands/*.c input/*.c)
add_executable(gears-chordal main.c ${front_sources})
target_link_libraries(gears-chordal PRIVATE chordal_core example_table)
install(TARGETS gears-chordal)
