add_library(bench_hand STATIC hand.c)
target_include_directories(bench_hand SYSTEM PUBLIC ${CUDA_INCLUDE_DIR})
target_link_libraries(bench_hand PUBLIC bench_measure)
gears_embed_ptx(bench_hand bench_ptx kernels.cu)

add_executable(gears-bench-twice-gpu twice.c)
target_link_libraries(gears-bench-twice-gpu PRIVATE bench_hand)

add_executable(gears-bench-slices slices.c)
target_link_libraries(gears-bench-slices PRIVATE bench_hand)

add_executable(gears-bench-launch launch.c)
target_link_libraries(gears-bench-launch PRIVATE bench_hand)

add_executable(gears-bench-cg cg/by_hand.c cg/main.c)
target_link_libraries(gears-bench-cg PRIVATE bench_hand cg_core)
gears_embed_ptx(gears-bench-cg cg_by_hand_ptx cg/by_hand.cu)

add_executable(gears-bench-stencil stencil.c)
target_link_libraries(gears-bench-stencil PRIVATE bench_hand heat_core)
gears_embed_ptx(gears-bench-stencil stencil_ptx stencil.cu)

add_executable(gears-bench-fitness fitness.c)
target_link_libraries(gears-bench-fitness PRIVATE bench_hand ga_fitness)

add_subdirectory(host)

if(NOT GEARS_HAS_CUDART)
    message(STATUS "Gears: no CUDA runtime for CUB, so gears-bench-minimum is left out")
    return()
endif()

# CUB tunes itself for the architecture that it is compiled for.
add_executable(gears-bench-minimum minimum.c)
target_link_libraries(gears-bench-minimum PRIVATE bench_hand)
gears_add_nvcc_source(gears-bench-minimum cub.cu)
