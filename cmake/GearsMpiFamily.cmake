include(CheckSymbolExists)
include(CMakePushCheckState)

# Sets `result` to the family of MPI::MPI_C. Within a family, handles and constants are the same:
# Intel MPI, MVAPICH and Cray's are of MPICH's, and define its macro.
function(gears_mpi_family result)
    cmake_push_check_state(RESET)
    set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
    set(CMAKE_REQUIRED_QUIET TRUE)
    set(macros OPEN_MPI MPICH_VERSION)
    set(families "Open MPI" MPICH)
    set(${result} "an MPI of another family" PARENT_SCOPE)
    foreach(macro family IN ZIP_LISTS macros families)
        check_symbol_exists(${macro} mpi.h GEARS_MPI_HAS_MACRO)
        set(has_macro ${GEARS_MPI_HAS_MACRO})
        unset(GEARS_MPI_HAS_MACRO CACHE) # the next run may have another MPI
        if(has_macro)
            set(${result} ${family} PARENT_SCOPE)
            break()
        endif()
    endforeach()
    cmake_pop_check_state()
endfunction()
