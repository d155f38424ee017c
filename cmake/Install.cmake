# What `cmake --install` and CPack give. Nothing in it names the prefix, so it can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(DIRECTORY include/gears TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Gears)
install(TARGETS gears gears_shared EXPORT GearsTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT GearsTargets NAMESPACE Gears:: DESTINATION ${package_folder})
if(TARGET gears_mpi)
    install(TARGETS gears_mpi EXPORT GearsMpiTargets)
    install(EXPORT GearsMpiTargets NAMESPACE Gears:: DESTINATION ${package_folder})
    include(cmake/GearsMpiFamily.cmake)
    gears_mpi_family(mpi_family)
endif()
configure_file(cmake/GearsConfig.cmake.in package/GearsConfig.cmake @ONLY)
write_basic_package_version_file(GearsConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/GearsMpiFamily.cmake cmake/GearsNvcc.cmake cmake/GearsPtx.cmake
              cmake/EmbedText.cmake ${PROJECT_BINARY_DIR}/package/GearsConfig.cmake
              ${PROJECT_BINARY_DIR}/GearsConfigVersion.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH path_to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/gears.pc.in gears.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gears.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
    install(FILES README.md TYPE DOC)
    install(DIRECTORY docs TYPE DOC)
    file(GLOB example_pages RELATIVE ${PROJECT_SOURCE_DIR} examples/*/README.md)
    foreach(page ${example_pages})
        cmake_path(GET page PARENT_PATH folder)
        install(FILES ${page} DESTINATION ${CMAKE_INSTALL_DOCDIR}/${folder})
    endforeach()

    set(CPACK_GENERATOR DEB TGZ)
    set(CPACK_PACKAGE_NAME gears)
    set(CPACK_PACKAGE_VENDOR "The Gears project")
    set(CPACK_PACKAGE_CONTACT "The Gears project")
    set(CPACK_PACKAGE_DESCRIPTION "Programs are graphs of small code segments, run on every core and on NVIDIA GPUs.
This has the libraries, their headers, and the programs.")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)
    set(CPACK_SOURCE_GENERATOR "")
    include(CPack)
endif()
