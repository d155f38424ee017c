# What find_package(Gears) gives: the target Gears::gears, and the function gears_embed_ptx.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/GearsTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/GearsPtx.cmake)
