add_library(test_double SHARED calls.c kernels.c memory.c modules.c streams.c)
set_target_properties(test_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(test_double PRIVATE .. ../.. ../../include)
target_link_libraries(test_double PRIVATE Threads::Threads)
