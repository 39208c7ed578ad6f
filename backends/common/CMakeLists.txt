file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(us_backend_common STATIC ${sources})
target_link_libraries(us_backend_common PUBLIC us_module)
