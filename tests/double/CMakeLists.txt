# The second is as a driver before CUDA 12.4, which cannot tell a kernel's parameters.
foreach(double test_double test_old_double)
    add_library(${double} SHARED calls.c capture.c graphs.c kernels.c library.c
    memory.c modules.c streams.c)
    set_target_properties(${double} PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
    target_compile_definitions(${double} PRIVATE IS_OLD_DRIVER=$<STREQUAL:${double},test_old_double>)
    target_link_libraries(${double} PRIVATE test_threads Threads::Threads m)
endforeach()
set_target_properties(test_old_double PROPERTIES LIBRARY_OUTPUT_DIRECTORY old)

# What runs on fibers. ThreadSanitizer cannot follow those, and under the double's lock it would
# have nothing to find. The other sanitizers check the kernels.
add_library(test_threads OBJECT fiber.c threads.c)
target_include_directories(test_threads PUBLIC .. ../.. ../../include PRIVATE ../../examples ../../bench)
set_target_properties(test_threads PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(test_threads PRIVATE -O2 -fvisibility=hidden
                       -fno-sanitize=$<IF:$<COMPILE_LANGUAGE:C>,all,thread>)

string(REGEX MATCH "address" address_sanitizer "${GEARS_SANITIZE}")
set(shared_is_guarded SHARED_IS_GUARDED=$<BOOL:${address_sanitizer}>)
target_compile_definitions(test_double INTERFACE ${shared_is_guarded})

if(NOT CMAKE_CXX_COMPILER)
    return()
endif()

# Kernels are written for nvcc, which has other pragmas, laxer conversions and laxer aliasing.
file(GLOB sources CONFIGURE_DEPENDS sources/*.cpp)
set(options -fno-strict-aliasing -Wno-unknown-pragmas
            -Wno-conversion -Wno-sign-conversion -Wno-sign-compare
            $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
target_sources(test_threads PRIVATE ${sources})
target_compile_definitions(test_threads PRIVATE ${shared_is_guarded})
target_compile_options(test_threads PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${options}>")

# sources/ga.cpp has gears-ga's kernels only where it finds the header that they need.
if(RANDOM123_INCLUDE_DIR)
    target_include_directories(test_threads SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
endif()
