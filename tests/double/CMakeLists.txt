# The second is as a driver before CUDA 12.4, which cannot tell a kernel's parameters.
foreach(double test_double test_old_double)
    add_library(${double} SHARED calls.c graphs.c kernels.c memory.c modules.c streams.c)
    set_target_properties(${double} PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
    target_include_directories(${double} PRIVATE .. ../.. ../../include)
    target_compile_definitions(${double} PRIVATE IS_OLD_DRIVER=$<STREQUAL:${double},test_old_double>)
    target_link_libraries(${double} PRIVATE Threads::Threads m)
endforeach()
set_target_properties(test_old_double PROPERTIES LIBRARY_OUTPUT_DIRECTORY old)
