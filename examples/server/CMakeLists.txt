# A static libuv lets the program run on a GPU host that has no packages.
find_path(UV_INCLUDE_DIR uv.h)
find_library(UV_LIBRARY NAMES libuv_a.a libuv.a uv)
if(NOT UV_INCLUDE_DIR OR NOT UV_LIBRARY)
    message(STATUS "Gears: no libuv (libuv1-dev), so gears-server is left out")
    return()
endif()

add_library(server_core STATIC client.c connection.c protocol.c tasks.c)
target_include_directories(server_core SYSTEM PUBLIC ${UV_INCLUDE_DIR})
target_link_libraries(server_core PUBLIC example_common ${UV_LIBRARY})

add_executable(gears-server main.c)
target_link_libraries(gears-server PRIVATE server_core)
install(TARGETS gears-server)
