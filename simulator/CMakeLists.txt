# The options, files and reports, which the launcher needs as well.
file(GLOB config_sources CONFIGURE_DEPENDS config/*.c)
add_library(us_sim_config STATIC ${config_sources})
target_link_libraries(us_sim_config PUBLIC us_support PkgConfig::JANSSON)
set_source_files_properties(config/sarif.c PROPERTIES
  COMPILE_DEFINITIONS US_VERSION="${PROJECT_VERSION}")

# The engine, for the plug-in and for the simulated vendor drivers. libstdc++ demangles names.
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)
file(GLOB engine_sources CONFIGURE_DEPENDS *.c hazard/*.c kernel/*.c memory/*.c report/*.c run/*.c
                                           schedule/*.c)
list(FILTER engine_sources EXCLUDE REGEX "/plugin\\.c$")
add_library(us_simulator STATIC ${engine_sources})
target_link_libraries(us_simulator PUBLIC us_sim_config us_cpu_engine PkgConfig::LIBDW
                                          -l:libstdc++.so.6)

us_add_plugin(backend_sim plugin.c)
target_link_libraries(backend_sim PRIVATE us_simulator)
add_dependencies(backend_sim compiler timeline)

# Preloaded by the launcher.
us_add_plugin(system_calls preload/system_calls.c)
target_link_libraries(system_calls PRIVATE ${CMAKE_DL_LIBS})

# --timeline, which wraps any backend.
us_add_plugin(timeline intern.c report/names.c timeline/picture.c timeline/timeline.c
                       timeline/trace_file.c)
target_link_libraries(timeline PRIVATE us_support PkgConfig::JANSSON -l:libstdc++.so.6)

file(GLOB driver_lists CONFIGURE_DEPENDS drivers/*/CMakeLists.txt)
foreach(list ${driver_lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
