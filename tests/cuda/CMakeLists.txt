set(here ${CMAKE_CURRENT_SOURCE_DIR})

add_library(test_gpu OBJECT factor.c gpu.c host.c)
target_link_libraries(test_gpu PRIVATE test_support)
target_compile_definitions(test_gpu PRIVATE HAS_NVCC=$<BOOL:${GEARS_HAS_NVCC}>)
if(GEARS_HAS_NVCC)
    gears_embed_ptx(test_gpu kernels_ptx kernels.cu)
endif()

function(gears_add_gpu_program name)
    add_executable(test-cuda-${name} ${name}.c)
    target_link_libraries(test-cuda-${name} PRIVATE test_support test_gpu ${ARGN})
    add_dependencies(test-cuda-${name} test_double)
endfunction()

function(gears_test_on_gpu name)
    gears_add_test(cuda/${name} test-cuda-${name})
    set_tests_properties(cuda/${name} PROPERTIES LABELS gpu)
endfunction()

function(gears_test_on_double name)
    gears_add_test(double/${name} test-cuda-${name})
    gears_run_on_double(double/${name})
endfunction()

foreach(name launch describe module coherence moves staging budget placement function timer borrow
             fault graph random tools user_module changes)
    gears_add_gpu_program(${name})
    gears_test_on_gpu(${name})
    gears_test_on_double(${name})
endforeach()
target_link_libraries(test-cuda-random PRIVATE test_random)
gears_add_test(double/old_driver test-cuda-moves)
gears_run_on_double(double/old_driver /old)

# These are for the double alone, and link to it.
foreach(name two_gpus refusals streams unloading)
    gears_add_gpu_program(${name} test_double)
    gears_test_on_double(${name})
endforeach()
gears_add_gpu_program(threads test_double)
gears_add_source_test(double/threads test-cuda-threads)

gears_add_gpu_program(reduce m)
gears_embed_ptx(test-cuda-reduce reduce_ptx reduce.cu)
gears_test_on_gpu(reduce)
if(GEARS_HAS_NVCC)
    gears_add_source_test(double/reduce test-cuda-reduce)
endif()

# This needs what only a GPU does.
gears_add_gpu_program(binaries)
target_compile_definitions(test-cuda-binaries PRIVATE ARCHITECTURE=${GEARS_CUDA_ARCHITECTURE})
gears_test_on_gpu(binaries)

if(GEARS_HAS_NVCC)
    foreach(kind cubin fatbin)
        add_custom_command(
            OUTPUT kernels.${kind}
            COMMAND ${GEARS_NVCC} --${kind} --gpu-architecture=compute_${GEARS_CUDA_ARCHITECTURE}
                    --gpu-code=sm_${GEARS_CUDA_ARCHITECTURE} -o kernels.${kind} ${here}/kernels.cu
            DEPENDS kernels.cu
            VERBATIM)
        target_sources(test-cuda-binaries PRIVATE kernels.${kind})
    endforeach()
endif()

if(GEARS_HAS_NVCC AND CUDA_INCLUDE_DIR)
    add_library(test_driver_abi OBJECT driver_abi.c)
    target_include_directories(test_driver_abi PRIVATE ../.. ../../include)
    target_include_directories(test_driver_abi SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
endif()
