# Linked into every part, so nothing here may keep state that the parts must share.
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(us_support STATIC ${sources})
target_link_libraries(us_support PUBLIC PkgConfig::XXHASH Threads::Threads ${CMAKE_DL_LIBS})
