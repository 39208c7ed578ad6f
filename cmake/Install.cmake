# The installed tree and its packages. The library and the headers have folders of their own, where
# they shadow no other Unified Runtime.
include(CMakePackageConfigHelpers)

target_include_directories(ur_loader INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include/understudy>)
# A RUNPATH would lose to the LD_LIBRARY_PATH of a oneAPI shell, which has another libur_loader.
target_link_options(ur_loader INTERFACE LINKER:--disable-new-dtags)
install(TARGETS understudy ur_loader EXPORT UnderstudyTargets
  RUNTIME DESTINATION ${US_INSTALL_ROOT}/bin LIBRARY DESTINATION ${US_INSTALL_ROOT}/lib)
install(DIRECTORY include/ DESTINATION include/understudy)
install(FILES LICENSE DESTINATION share/doc/understudy RENAME copyright)
install(DIRECTORY docs/ DESTINATION share/doc/understudy)

set(staging ${PROJECT_BINARY_DIR}/staging)
file(MAKE_DIRECTORY ${staging}/bin)
file(CREATE_LINK ../${US_INSTALL_ROOT}/bin/understudy ${staging}/bin/understudy SYMBOLIC)
install(DIRECTORY ${staging}/bin DESTINATION .)

add_custom_command(OUTPUT ${staging}/understudy.1 ${staging}/understudy DEPENDS understudy
  COMMAND understudy help man > ${staging}/understudy.1
  COMMAND understudy help bash > ${staging}/understudy VERBATIM)
add_custom_target(manual ALL DEPENDS ${staging}/understudy.1 ${staging}/understudy)
add_dependencies(product manual)
install(FILES ${staging}/understudy.1 DESTINATION share/man/man1)
install(FILES ${staging}/understudy DESTINATION share/bash-completion/completions)

configure_file(cmake/understudy.pc.in ${staging}/understudy.pc @ONLY)
install(FILES ${staging}/understudy.pc DESTINATION lib/pkgconfig)

write_basic_package_version_file(${staging}/UnderstudyConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(EXPORT UnderstudyTargets NAMESPACE Understudy:: DESTINATION lib/cmake/Understudy)
install(FILES cmake/UnderstudyConfig.cmake cmake/UnderstudyAddTest.cmake
  ${staging}/UnderstudyConfigVersion.cmake DESTINATION lib/cmake/Understudy)

# The same names for a project that includes this one.
add_executable(Understudy::understudy ALIAS understudy)
add_library(Understudy::ur_loader ALIAS ur_loader)
include(cmake/UnderstudyAddTest.cmake)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_NAME understudy)
  set(CPACK_PACKAGE_CONTACT "The Understudy project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # Opened at run time, so dpkg-shlibdeps cannot see them.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libsleef3, libdw1, liblz4-1, libzstd1")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS libze1)
  include(CPack)
endif()
