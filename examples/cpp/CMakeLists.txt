add_executable(gears-squares squares.cpp)
target_link_libraries(gears-squares PRIVATE Gears::gears)

# The benchmarks use this too.
add_library(cg_cpp STATIC cg/solve.cpp)
target_link_libraries(cg_cpp PUBLIC cg_core)
# As in examples/cg/, a short loop is faster if it straddles no cache line.
target_compile_options(cg_cpp PRIVATE -falign-functions=64)

add_executable(gears-cg-cpp cg/main.cpp)
target_link_libraries(gears-cg-cpp PRIVATE cg_cpp)
target_compile_definitions(gears-cg-cpp PRIVATE HAS_GPU_SOLVER=$<IF:$<BOOL:${GEARS_HAS_CUDART}>,true,false>)
if(GEARS_HAS_CUDART)
    gears_add_nvcc_source(gears-cg-cpp cg/solve.cu -std=c++17)
endif()
install(TARGETS gears-cg-cpp)
