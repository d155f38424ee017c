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
             fault graph random tools user_module changes scale fast_path commute control)
    gears_add_gpu_program(${name})
    gears_test_on_gpu(${name})
    gears_test_on_double(${name})
endforeach()
target_link_libraries(test-cuda-random PRIVATE test_random)
gears_add_test(double/old_driver test-cuda-moves)
gears_run_on_double(double/old_driver /old)
gears_add_test(double/old_driver_random test-cuda-random)
gears_run_on_double(double/old_driver_random /old)

# Each file in graphs/ is a program for both, and each in graphs/double/ for the double alone.
file(GLOB graph_tests CONFIGURE_DEPENDS RELATIVE ${here} graphs/*.c graphs/double/*.c)
foreach(file ${graph_tests})
    cmake_path(GET file STEM name)
    add_executable(test-cuda-${name} ${file})
    target_link_libraries(test-cuda-${name} PRIVATE test_support test_gpu)
    add_dependencies(test-cuda-${name} test_double)
    gears_test_on_double(${name})
    if(file MATCHES "/double/")
        target_link_libraries(test-cuda-${name} PRIVATE test_double)
    else()
        gears_test_on_gpu(${name})
    endif()
endforeach()

# These are for the double alone, and link to it.
foreach(name two_gpus refusals streams unloading)
    gears_add_gpu_program(${name} test_double)
    gears_test_on_double(${name})
endforeach()
gears_add_gpu_program(threads test_double)
gears_add_source_test(double/threads test-cuda-threads)

# These have kernels of their own, whose sources the double compiles.
set(names reduce views contributions blocks)
set(sources reduce views contributions contributions)
foreach(name source IN ZIP_LISTS names sources)
    gears_add_gpu_program(${name} m)
    gears_embed_ptx(test-cuda-${name} ${source}_ptx ${source}.cu)
    gears_test_on_gpu(${name})
    if(GEARS_HAS_NVCC)
        gears_add_source_test(double/${name} test-cuda-${name})
    endif()
endforeach()

# NVRTC compiles with no GPU. The sources are embedded, so that it is given no include path at all.
find_path(NVRTC_INCLUDE_DIR nvrtc.h HINTS ${CUDA_INCLUDE_DIR})
find_library(NVRTC_LIBRARY nvrtc HINTS ${CUDA_INCLUDE_DIR}/../lib64 ${CUDA_INCLUDE_DIR}/../lib)
if(GEARS_HAS_NVCC AND NVRTC_INCLUDE_DIR AND NVRTC_LIBRARY)
    add_library(test_nvrtc OBJECT reduce_by_nvrtc.c)
    target_include_directories(test_nvrtc SYSTEM PUBLIC ${NVRTC_INCLUDE_DIR})
    target_link_libraries(test_nvrtc PUBLIC ${NVRTC_LIBRARY} PRIVATE test_support)
    set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedText.cmake)
    set(reduce_header ${PROJECT_SOURCE_DIR}/include/gears/reduce.cuh)
    set(reduce_kernels ${here}/reduce.cu)
    foreach(name reduce_header reduce_kernels)
        add_custom_command(
            OUTPUT ${name}.c
            COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DINPUT=${${name}} -DOUTPUT=${name}.c -P ${script}
            DEPENDS ${${name}} ${script}
            VERBATIM)
        target_sources(test_nvrtc PRIVATE ${name}.c)
    endforeach()

    add_executable(test-cuda-nvrtc nvrtc.c)
    target_link_libraries(test-cuda-nvrtc PRIVATE test_support test_nvrtc)
    gears_add_test(cuda/nvrtc test-cuda-nvrtc)

    add_executable(test-cuda-reduce_nvrtc reduce.c)
    target_link_libraries(test-cuda-reduce_nvrtc PRIVATE test_support test_gpu test_nvrtc m)
    target_compile_definitions(test-cuda-reduce_nvrtc PRIVATE WITH_NVRTC)
    gears_test_on_gpu(reduce_nvrtc)
else()
    foreach(name nvrtc reduce_nvrtc)
        gears_add_test(cuda/${name} sh -c "echo skipped: there is no NVRTC && exit 77")
    endforeach()
endif()

if(TARGET gears-jit)
    gears_add_test(cuda/jit ${here}/jit.sh $<TARGET_FILE:gears-jit>)
    set_tests_properties(cuda/jit PROPERTIES LABELS gpu)
    gears_add_test(double/jit ${here}/jit.sh $<TARGET_FILE:gears-jit>)
    gears_run_on_double(double/jit)
else()
    gears_add_test(cuda/jit sh -c "echo skipped: gears-jit is not built && exit 77")
endif()

if(TARGET cholesky_core AND GEARS_HAS_NVCC AND CUDA_cublas_LIBRARY AND CUDA_cusolver_LIBRARY
   AND CUDA_cudart_LIBRARY)
    gears_add_gpu_program(cublas cholesky_core)
    gears_test_on_gpu(cublas)
else()
    gears_add_test(cuda/cublas sh -c "echo skipped: gears-cholesky has no cuBLAS && exit 77")
endif()

if(GEARS_HAS_CUDART)
    gears_add_gpu_program(chevrons)
    gears_add_nvcc_source(test-cuda-chevrons chevrons.cu)
    gears_test_on_gpu(chevrons)
else()
    gears_add_test(cuda/chevrons sh -c "echo skipped: there is no CUDA runtime && exit 77")
endif()

# This needs what only a GPU does.
gears_add_gpu_program(binaries)
target_compile_definitions(test-cuda-binaries PRIVATE ARCHITECTURE=${GEARS_CUDA_ARCHITECTURE})
gears_test_on_gpu(binaries)

if(GEARS_HAS_NVCC)
    foreach(kind cubin fatbin)
        add_custom_command(
            OUTPUT kernels.${kind}
            COMMAND ${GEARS_NVCC} ${GEARS_NVCC_OPTIONS} --${kind} --gpu-architecture=compute_${GEARS_CUDA_ARCHITECTURE}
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
