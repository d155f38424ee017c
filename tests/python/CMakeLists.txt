# The package is the one in the build folder. tests/package/python.py tests those that pip makes.
function(has_numpy result interpreter)
    execute_process(COMMAND ${interpreter} -c "import sys, numpy; assert sys.version_info >= (3, 10)"
                    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    if(NOT status EQUAL 0)
        set(${result} FALSE PARENT_SCOPE)
    endif()
endfunction()
find_program(GEARS_TEST_PYTHON python3 VALIDATOR has_numpy DOC "An interpreter that has NumPy")

add_library(test_python_native MODULE native.c)

function(gears_add_python_test name script)
    if(NOT TARGET gears_python OR NOT GEARS_TEST_PYTHON)
        gears_add_test(${name} sh -c "echo skipped: there is no package, or no NumPy && exit 77")
        return()
    endif()
    gears_add_test(${name} ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/python
                   GEARS_TEST_NATIVE=$<TARGET_FILE:test_python_native>
                   GEARS_TEST_PTX=${PROJECT_BINARY_DIR}/tests/cuda/gears_ptx/test_gpu/kernels_ptx.ptx
                   ${GEARS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}.py)
endfunction()

foreach(script arrays tasks native process programs kernels libraries)
    gears_add_python_test(python/${script} ${script})
endforeach()
set_tests_properties(python/kernels python/libraries PROPERTIES LABELS gpu)
gears_add_python_test(double/python kernels)
gears_run_on_double(double/python)
gears_add_python_test(api/python ../api/python)
set_tests_properties(api/python PROPERTIES LABELS sources)
