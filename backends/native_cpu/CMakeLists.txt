# The engine runs kernels and transfers on the host. The simulator builds on it too.
file(GLOB engine_sources CONFIGURE_DEPENDS *.c)
add_library(us_cpu_engine STATIC ${engine_sources})
target_link_libraries(us_cpu_engine PUBLIC us_backend_common)

file(GLOB backend_sources CONFIGURE_DEPENDS backend/*.c)
us_add_plugin(backend_cpu ${backend_sources})
target_link_libraries(backend_cpu PRIVATE us_cpu_engine)
target_compile_definitions(backend_cpu PRIVATE US_VERSION="${PROJECT_VERSION}")
add_dependencies(backend_cpu compiler)
