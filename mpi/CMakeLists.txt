# It is static alone, since it calls functions of the core that are not exported.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(gears_mpi STATIC ${sources})
add_library(Gears::mpi ALIAS gears_mpi)
set_target_properties(gears_mpi PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON
                                           EXPORT_NAME mpi)
target_include_directories(gears_mpi PRIVATE ..)
target_link_libraries(gears_mpi PUBLIC gears MPI::MPI_C)
