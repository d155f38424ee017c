# Asks an installed Gears for the components in REQUEST, and says what it got.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES C)

find_package(Gears REQUIRED ${REQUEST})
foreach(component gears shared mpi colour)
    if(Gears_${component}_FOUND)
        message(STATUS "has component ${component}")
    endif()
endforeach()
if(TARGET Gears::mpi)
    message(STATUS "has target Gears::mpi")
endif()
