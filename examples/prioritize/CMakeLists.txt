# A static libcsv lets the program run on a GPU host that has no packages.
find_package(EXPAT QUIET)
find_path(CSV_INCLUDE_DIR csv.h)
find_library(CSV_LIBRARY NAMES libcsv.a csv)
if(NOT EXPAT_FOUND OR NOT CSV_INCLUDE_DIR OR NOT CSV_LIBRARY)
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
add_executable(gears-prioritize main.c request.c ${front_sources} ../common/table.c)
target_include_directories(gears-prioritize SYSTEM PRIVATE ${CSV_INCLUDE_DIR})
target_link_libraries(gears-prioritize PRIVATE prioritize_search EXPAT::EXPAT ${CSV_LIBRARY})
install(TARGETS gears-prioritize)
