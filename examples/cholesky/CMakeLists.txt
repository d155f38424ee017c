find_package(LAPACK QUIET)
find_path(CBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas)
find_path(LAPACK_INCLUDE_DIR lapack.h PATH_SUFFIXES openblas)
if(NOT LAPACK_FOUND OR NOT CBLAS_INCLUDE_DIR OR NOT LAPACK_INCLUDE_DIR)
    message(STATUS "Gears: no BLAS and LAPACK (libopenblas-dev, liblapacke-dev), so gears-cholesky "
                   "is left out")
    return()
endif()

include(CheckSymbolExists)
set(CMAKE_REQUIRED_INCLUDES ${CBLAS_INCLUDE_DIR})
set(CMAKE_REQUIRED_LIBRARIES ${LAPACK_LIBRARIES})
check_symbol_exists(openblas_set_num_threads cblas.h HAS_OPENBLAS)

add_executable(gears-cholesky main.c graph.c tasks.c)
target_include_directories(gears-cholesky SYSTEM PRIVATE ${CBLAS_INCLUDE_DIR} ${LAPACK_INCLUDE_DIR})
target_link_libraries(gears-cholesky PRIVATE example_common LAPACK::LAPACK m)
set_target_properties(gears-cholesky PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS gears-cholesky)

if(GEARS_HAS_NVCC AND CUDA_cublas_LIBRARY AND CUDA_cusolver_LIBRARY AND CUDA_cudart_LIBRARY)
    set(has_cublas TRUE)
    target_sources(gears-cholesky PRIVATE cublas.c)
    target_include_directories(gears-cholesky SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
    target_link_libraries(gears-cholesky PRIVATE ${CUDA_cublas_LIBRARY} ${CUDA_cusolver_LIBRARY}
                                                 ${CUDA_cudart_LIBRARY})
else()
    message(STATUS "Gears: no cuBLAS and cuSOLVER, so gears-cholesky is built for the CPU alone")
endif()
target_compile_definitions(gears-cholesky PRIVATE HAS_OPENBLAS=$<BOOL:${HAS_OPENBLAS}>
                                                  HAS_CUBLAS=$<BOOL:${has_cublas}>)
