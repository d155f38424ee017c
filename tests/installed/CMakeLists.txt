# A user's project, which knows Gears only as it is installed.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES C)

find_package(Gears REQUIRED)
add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE Gears::gears)
target_compile_definitions(consumer PRIVATE KERNEL=least)
gears_embed_ptx(consumer least_ptx least.cu -lineinfo)
