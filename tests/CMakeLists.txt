find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
    pkg_check_modules(CHECK QUIET check>=0.15)
endif()
if(NOT CHECK_FOUND)
    message(WARNING "Gears: the tests are left out, since they need Check and pkg-config. "
                    "`make test` installs them.")
    return()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# A library with its calls for memory, threads and descriptors renamed: see support/watch.h.
function(gears_add_watched library)
    foreach(symbol malloc calloc aligned_alloc free pthread_create pthread_join syscall
                   eventfd epoll_create1 epoll_ctl timerfd_create)
        list(APPEND renamings --redefine-sym ${symbol}=watched_${symbol})
    endforeach()
    add_custom_command(
        OUTPUT lib${library}_watched.a
        COMMAND ${CMAKE_OBJCOPY} ${renamings} $<TARGET_FILE:${library}> lib${library}_watched.a
        DEPENDS ${library}
        VERBATIM)
    add_custom_target(${library}_watched DEPENDS lib${library}_watched.a)
endfunction()
gears_add_watched(gears)
set(watched ${CMAKE_CURRENT_BINARY_DIR}/libgears_watched.a)

# A static Check lets the tests run on a GPU host that has no packages.
set(check_libraries ${CHECK_STATIC_LIBRARIES})
find_library(SUBUNIT_ARCHIVE libsubunit.a)
if(SUBUNIT_ARCHIVE)
    list(TRANSFORM check_libraries REPLACE "^subunit$" ${SUBUNIT_ARCHIVE})
endif()

add_library(test_support OBJECT support/capture.c support/tasks.c support/test.c support/watch.c)
add_dependencies(test_support gears_watched)
target_include_directories(test_support PUBLIC . .. ../include)
target_include_directories(test_support SYSTEM PUBLIC ${CHECK_INCLUDE_DIRS})
target_link_directories(test_support PUBLIC ${CHECK_STATIC_LIBRARY_DIRS})
target_link_libraries(test_support PUBLIC ${watched} ${check_libraries} Threads::Threads
                                          ${CMAKE_DL_LIBS})
string(REGEX MATCH "[a-z]+" any_sanitizer "${GEARS_SANITIZE}")
string(REGEX MATCH "thread" thread_sanitizer "${GEARS_SANITIZE}")
target_compile_definitions(test_support PUBLIC SANITIZED=$<BOOL:${any_sanitizer}>
                           THREAD_SANITIZED=$<BOOL:${thread_sanitizer}>)

# gcc 12's LeakSanitizer guesses where the thread-locals of a library from dlopen lie, and crashes
# on a wrong guess. It needs no guess, since it also scans all that the dynamic linker allocates.
function(gears_add_test name)
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
                         ENVIRONMENT_MODIFICATION LSAN_OPTIONS=set:intercept_tls_get_addr=0)
endfunction()

set(double_folder ${CMAKE_CURRENT_BINARY_DIR}/double)
function(gears_run_on_double test)
    set_tests_properties(${test} PROPERTIES LABELS double
                         ENVIRONMENT "LD_LIBRARY_PATH=${double_folder}${ARGN};GEARS_ON_DOUBLE=1")
endfunction()

# For a test on the double whose kernels are in double/sources/.
function(gears_add_source_test name)
    if(CMAKE_CXX_COMPILER)
        gears_add_test(${name} ${ARGN})
    else()
        gears_add_test(${name} sh -c "echo skipped: there is no C++ compiler && exit 77")
    endif()
    gears_run_on_double(${name})
endfunction()

# Each file is a program and a CTest test: task/order.c is test-task-order and task/order.
file(GLOB test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     base/*.c allocator/*.c llrb/*.c queue/*.c context/*.c codegear/*.c task/*.c inspect/*.c)
foreach(file ${test_files} cuda/no_gpu.c)
    string(REGEX REPLACE "\\.c$" "" name ${file})
    string(REPLACE "/" "-" program test-${name})
    add_executable(${program} ${file})
    target_link_libraries(${program} PRIVATE test_support)
    gears_add_test(${name} ${program})
endforeach()

target_sources(test-codegear-dispatch PRIVATE ../codegear/dispatch.c ../codegear/continuation.c)
target_compile_options(test-codegear-dispatch PRIVATE -O0)

add_library(test_plugin MODULE support/plugin.c)
target_link_libraries(test_plugin PRIVATE gears)
add_dependencies(test-task-runtime test_plugin)
target_compile_definitions(test-task-runtime PRIVATE PLUGIN_PATH="./$<TARGET_FILE_NAME:test_plugin>")

add_library(test_random OBJECT random/body.c random/compare.c random/detours.c random/generate.c
                               random/parallel.c random/serial.c)
target_link_libraries(test_random PRIVATE test_support)
target_link_libraries(test-task-random PRIVATE test_random)
target_link_libraries(test-inspect-strain PRIVATE test_random)

if(TARGET prioritize_search)
    add_executable(test-prioritize-selection prioritize/selection.c)
    target_link_libraries(test-prioritize-selection PRIVATE test_support prioritize_search)
    gears_add_test(prioritize/selection test-prioritize-selection)
endif()

add_subdirectory(double)
add_subdirectory(cuda)
add_subdirectory(mpi)
add_subdirectory(python)
if(CMAKE_CXX_COMPILER)
    add_subdirectory(cpp)
endif()
if(TARGET chordal_core)
    add_subdirectory(chordal)
endif()

set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(mpi_objects $<$<TARGET_EXISTS:gears_mpi>:$<TARGET_OBJECTS:gears_mpi>>)
add_test(NAME layering COMMAND python3 -B ${here}/layering.py $<TARGET_OBJECTS:gears> ${mpi_objects}
         COMMAND_EXPAND_LISTS)
add_library(test_api OBJECT api/check.c)
target_link_libraries(test_api PRIVATE gears)
if(CMAKE_CXX_COMPILER)
    target_sources(test_api PRIVATE api/check.cpp)
    set_target_properties(test_api PROPERTIES CXX_STANDARD 20)
endif()
string(REPLACE ";" ":" mpi_folders "${MPI_C_INCLUDE_DIRS}")
gears_add_test(api/headers ${CMAKE_COMMAND} -E env GEARS_MPI_INCLUDE=${mpi_folders}
               python3 -B ${here}/api/headers.py)
gears_add_test(api/variables python3 -B ${here}/api/variables.py)
gears_add_test(docs python3 -B ${here}/docs.py)
set_tests_properties(layering api/headers api/variables docs PROPERTIES LABELS sources)
gears_add_test(models/sleep ${here}/models/check.sh ${here}/models/sleep.pml NO_MEMBARRIER
               "WITHOUT_BARRIER WITHOUT_SECOND_LOOK WITHOUT_REPLACEMENT WITHOUT_FALLBACK
                WITHOUT_NAP WAKES_ONLY_OWNER WITHOUT_SETTLING")
gears_add_test(models/deque ${here}/models/check.sh ${here}/models/deque.pml " "
               "WITHOUT_BARRIER POPS_OLDEST_UNFENCED GATE_BEFORE_TOP OPENS_ANY_KNOCK")
gears_add_test(models/loan ${here}/models/check.sh ${here}/models/loan.pml " "
               "OFFERS_BLINDLY RECALLS_BLINDLY WAKES_WITHOUT_LOCK WAITS_UNTIL_KEPT")
gears_add_test(models/token ${here}/models/check.sh ${here}/models/token.pml " "
               "PARK_IN_SEGMENT PARK_BLINDLY REVOKE_BLINDLY WITHOUT_CANCEL_CHECK ONE_HOLDER")
gears_add_test(models/outcome ${here}/models/check.sh ${here}/models/outcome.pml " "
               "LAST_CLEARS FIRST_KEEPS WITHOUT_WAKE")
set_tests_properties(models/sleep models/deque models/loan models/token models/outcome
                     PROPERTIES LABELS model)

# Valgrind cannot run a program that has a sanitizer.
if(NOT GEARS_SANITIZE)
    add_executable(test-scaling scaling/subject.c)
    target_link_libraries(test-scaling PRIVATE gears)
    gears_add_test(scaling python3 -B ${here}/scaling/costs.py $<TARGET_FILE:test-scaling>)
    set_tests_properties(scaling PROPERTIES LABELS search)
endif()

# An instrumented library would need flags that a user's project does not have.
if(PROJECT_IS_TOP_LEVEL AND GEARS_INSTALL AND TARGET gears-twice AND NOT GEARS_SANITIZE
   AND NOT CMAKE_C_FLAGS MATCHES "--coverage")
    set(mpi_compiler $<$<TARGET_EXISTS:gears_mpi>:${MPI_C_COMPILER}>)
    # The builds that these tests make look for libraries, such as Jansson, where this one did.
    string(JOIN ":" prefixes ${CMAKE_PREFIX_PATH} $ENV{CMAKE_PREFIX_PATH})
    set(from_this_build ${CMAKE_COMMAND} -E env GEARS_BUILD=${PROJECT_BINARY_DIR}
                        CMAKE_PREFIX_PATH=${prefixes} GEARS_MPICC=${mpi_compiler})
    foreach(route Installed Packed Embedded Alone)
        string(TOLOWER package/${route} name)
        gears_add_test(${name} ${from_this_build} GEARS_HAS_NVCC=${GEARS_HAS_NVCC}
                       python3 -B ${here}/package/routes.py ${route})
        set_tests_properties(${name} PROPERTIES LABELS package RESOURCE_LOCK install)
    endforeach()
    foreach(choice Components Mpi Nvcc Architectures)
        string(TOLOWER package/${choice} name)
        gears_add_test(${name} ${from_this_build}
                       GEARS_NVCC=$<$<BOOL:${GEARS_HAS_NVCC}>:${GEARS_NVCC}>
                       python3 -B ${here}/package/choices.py ${choice})
        set_tests_properties(${name} PROPERTIES LABELS package)
    endforeach()
    gears_add_test(package/python ${from_this_build} python3 -B ${here}/package/python.py)
    set_tests_properties(package/python PROPERTIES LABELS package)
    set_tests_properties(package/components package/mpi PROPERTIES RESOURCE_LOCK install)
endif()

# An interpreter cannot load a library that needs a sanitizer.
if(GEARS_INSTALL AND NOT GEARS_SANITIZE)
    set(python ${CMAKE_COMMAND} -E env GEARS_LIBRARY=$<TARGET_FILE:gears_shared> python3 -B)
    gears_add_test(compatibility/python ${python} ${here}/compatibility/python/check.py)
endif()

if(TARGET gears-twice)
    set(python ${CMAKE_COMMAND} -E env GEARS_BIN=${PROJECT_BINARY_DIR}/bin python3 -B)
    add_executable(test-refused-minimal ../examples/minimal/main.c programs/refuse_submissions.c)
    target_link_libraries(test-refused-minimal PRIVATE gears)
    target_link_options(test-refused-minimal PRIVATE LINKER:--wrap=gears_submit_sized)
    gears_embed_ptx(test-refused-minimal square_ptx ../examples/minimal/square.cu)
    gears_add_test(programs/examples ${python} ${here}/programs/examples.py)
    set_tests_properties(programs/examples PROPERTIES
                         ENVIRONMENT GEARS_REFUSED_MINIMAL=$<TARGET_FILE:test-refused-minimal>)
    gears_add_test(api/programs ${python} ${here}/api/programs.py)
    set_tests_properties(api/programs PROPERTIES LABELS sources ENVIRONMENT
                         "GEARS_DOUBLE=${double_folder};GEARS_MPIEXEC=${MPIEXEC_EXECUTABLE}")
    gears_add_test(programs/info ${python} ${here}/programs/info.py)
    set_tests_properties(programs/info PROPERTIES ENVIRONMENT GEARS_DOUBLE=${double_folder})
    add_executable(test-subject programs/subject.c)
    target_link_libraries(test-subject PRIVATE gears)
    gears_add_test(programs/tools ${python} ${here}/programs/tools.py Recording Exploring OnCpu)
    set_tests_properties(programs/tools PROPERTIES
                         ENVIRONMENT GEARS_SUBJECT=${CMAKE_CURRENT_BINARY_DIR}/test-subject)
    gears_add_test(programs/tools_cuda ${python} ${here}/programs/tools.py OnCuda)
    set_tests_properties(programs/tools_cuda PROPERTIES LABELS gpu)
    gears_add_source_test(double/tools_programs ${python} ${here}/programs/tools.py OnCuda)
    foreach(program twice jacobi cg nbody heat cholesky ga prioritize chordal chordal_learn)
        set(script ${here}/programs/${program}.py)
        gears_add_test(programs/${program} ${python} ${script} OnCpu BadInput)
        gears_add_test(programs/${program}_cuda ${python} ${script} OnCuda)
        set_tests_properties(programs/${program}_cuda PROPERTIES LABELS gpu)
    endforeach()
    foreach(script prioritize_input prioritize_output prioritize_real chordal_input)
        gears_add_test(programs/${script} ${python} ${here}/programs/${script}.py)
    endforeach()
    gears_add_test(programs/chordal_real ${python} ${here}/programs/chordal_real.py OnCpu)
    gears_add_test(programs/chordal_real_cuda ${python} ${here}/programs/chordal_real.py OnCuda)
    set(GEARS_DATA ${PROJECT_SOURCE_DIR}/../shared/data CACHE PATH
        "The published inputs that two programs are tested on, if they are there")
    set_tests_properties(programs/prioritize_real programs/chordal_real programs/chordal_real_cuda
                         PROPERTIES ENVIRONMENT GEARS_DATA=${GEARS_DATA} LABELS search)
    set_property(TEST programs/chordal_real_cuda APPEND PROPERTY LABELS gpu)
    gears_add_test(programs/prioritize_cover ${python} ${here}/programs/prioritize.py HardCover)
    set_tests_properties(programs/prioritize_cover PROPERTIES LABELS search)
    gears_add_test(programs/fall_back_cuda ${python} ${here}/programs/fall_back.py OnCuda)
    set_tests_properties(programs/fall_back_cuda PROPERTIES LABELS gpu)
    gears_add_source_test(double/fall_back ${python} ${here}/programs/fall_back.py OnCuda)
    set_property(TEST programs/fall_back_cuda double/fall_back APPEND PROPERTY LABELS search)
    if(TARGET chordal_core AND GEARS_HAS_NVCC)
        add_executable(test-programs-needs programs/needs.c)
        target_link_libraries(test-programs-needs PRIVATE test_support test_gpu chordal_core)
        add_dependencies(test-programs-needs test_double)
        gears_add_test(programs/needs test-programs-needs)
        set_tests_properties(programs/needs PROPERTIES LABELS gpu)
        gears_add_source_test(double/needs test-programs-needs)
    endif()
    gears_add_source_test(double/bench ${python} ${here}/programs/bench_gpu.py)
    gears_add_test(double/jacobi ${python} ${here}/programs/jacobi.py OnCuda)
    gears_run_on_double(double/jacobi)
    foreach(program twice cg nbody heat ga prioritize chordal chordal_learn)
        gears_add_source_test(double/${program} ${python} ${here}/programs/${program}.py OnCuda)
    endforeach()
endif()
