# The engine runs kernels and transfers on the host. The simulator builds on it too.
file(GLOB engine_sources CONFIGURE_DEPENDS *.c)
add_library(us_cpu_engine STATIC ${engine_sources})
target_link_libraries(us_cpu_engine PUBLIC us_module)
