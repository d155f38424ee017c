# The benchmarks whose data starts and ends on the host.
add_library(bench_tiles STATIC tiles.c)
target_link_libraries(bench_tiles PUBLIC bench_hand)
target_compile_options(bench_tiles PRIVATE -O3 -ffp-contract=fast)
gears_embed_ptx(bench_tiles tiles_ptx tiles.cu)

add_executable(gears-bench-sharing sharing.c)
target_link_libraries(gears-bench-sharing PRIVATE bench_tiles)

add_executable(gears-bench-out-of-core out_of_core.c)
target_link_libraries(gears-bench-out-of-core PRIVATE bench_tiles)
set(programs gears-bench-sharing gears-bench-out-of-core)

if(TARGET cholesky_core AND CUDA_cublas_LIBRARY AND CUDA_cusolver_LIBRARY AND CUDA_cudart_LIBRARY)
    add_executable(gears-bench-cholesky cholesky.c)
    target_link_libraries(gears-bench-cholesky PRIVATE bench_hand cholesky_core spread_alone)
    list(APPEND programs gears-bench-cholesky)
else()
    message(STATUS "Gears: no BLAS, cuBLAS or cuSOLVER, so gears-bench-cholesky is left out")
endif()

add_custom_target(host_benchmarks)
add_dependencies(host_benchmarks ${programs})
