# The Python package, with the library linked into its one extension. pip builds it through
# pyproject.toml. A build of the project leaves it in its folder python/, for the tests.

# The extension has the stable ABI, so the interpreter that runs it need not be this one.
if(SKBUILD)
    set(need REQUIRED)
endif()
find_package(Python 3.10 QUIET ${need} COMPONENTS Interpreter Development.Module)
if(NOT Python_Development.Module_FOUND)
    message(STATUS "Gears: no Python 3.10 with headers (python3-dev), so its package is left out")
    return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/gears)
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(gears_python MODULE ${sources})
target_link_libraries(gears_python PRIVATE gears Python::Module)
set_target_properties(gears_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                      C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
    install(TARGETS gears_python DESTINATION gears)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/include DESTINATION gears)
    return()
endif()

file(GLOB files CONFIGURE_DEPENDS gears/*.py)
file(MAKE_DIRECTORY ${package})
foreach(file ${files} ${PROJECT_SOURCE_DIR}/include)
    cmake_path(GET file FILENAME name)
    file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
