find_package(EXPAT QUIET)
if(NOT EXPAT_FOUND OR NOT TARGET example_table)
    message(STATUS "Gears: no expat and libcsv (libexpat1-dev, libcsv-dev), so gears-prioritize is "
                   "left out")
    return()
endif()

# The benchmark and the tests use these too.
file(GLOB search_sources CONFIGURE_DEPENDS search/*.c)
add_library(prioritize_search STATIC input/coverage.c matrix.c ${search_sources})
target_link_libraries(prioritize_search PUBLIC example_common m)
gears_embed_ptx(prioritize_search prioritize_ptx search/breed.cu)

file(GLOB front_sources CONFIGURE_DEPENDS input/*.c output/*.c)
list(FILTER front_sources EXCLUDE REGEX "/coverage\\.c$")
add_executable(gears-prioritize main.c ${front_sources})
target_link_libraries(gears-prioritize PRIVATE prioritize_search EXPAT::EXPAT example_table)
install(TARGETS gears-prioritize)
