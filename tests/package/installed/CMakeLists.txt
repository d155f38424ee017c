# A user's project, which knows Gears only as it is installed. It is in C++, and embeds its kernel
# from another folder and in two targets, all of which the examples leave untried.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES CXX)

find_package(Gears 1.1 REQUIRED)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE Gears::gears)

add_executable(sibling main.cpp)
target_link_libraries(sibling PRIVATE Gears::shared ${ALSO_LINKED})
set_target_properties(app sibling PROPERTIES COMPILE_DEFINITIONS KERNEL=least CXX_STANDARD 17)
add_subdirectory(kernels)

add_library(module MODULE main.cpp)
target_link_libraries(module PRIVATE Gears::gears)

if(WITH_MPI)
    enable_language(C)
    find_package(Gears REQUIRED COMPONENTS mpi)
    add_executable(ranks ranks.cpp)
    target_link_libraries(ranks PRIVATE Gears::mpi)
endif()
