# Only the headers are needed: the loader is opened at run time.
find_path(US_LEVEL_ZERO_INCLUDE_DIR level_zero/ze_api.h)
if(NOT US_LEVEL_ZERO_INCLUDE_DIR)
  message(STATUS "No level_zero/ze_api.h (libze-dev): the Level Zero backend is left out")
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS *.c)
us_add_plugin(backend_level_zero ${sources})
target_link_libraries(backend_level_zero PRIVATE us_backend_common)
target_include_directories(backend_level_zero SYSTEM PRIVATE ${US_LEVEL_ZERO_INCLUDE_DIR})

# For the plain Level Zero programs among the tests, examples and benchmarks.
find_library(US_LEVEL_ZERO_LOADER ze_loader)
if(US_LEVEL_ZERO_LOADER)
  add_library(level_zero_loader INTERFACE)
  target_include_directories(level_zero_loader SYSTEM INTERFACE ${US_LEVEL_ZERO_INCLUDE_DIR})
  target_link_libraries(level_zero_loader INTERFACE ${US_LEVEL_ZERO_LOADER})
endif()
