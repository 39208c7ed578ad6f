set(names ${CMAKE_CURRENT_BINARY_DIR}/enumerators.inc)
set(constants ${PROJECT_SOURCE_DIR}/include/ur_api/constants.h)
add_custom_command(OUTPUT ${names} DEPENDS ${constants} layers/enumerators.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DINPUT=${constants} -DOUTPUT=${names}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/layers/enumerators.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(us_runtime OBJECT ${sources} ${names})
target_include_directories(us_runtime PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(us_runtime PUBLIC us_support m)

# Threads and exit handlers outlive any dlclose, so the library is never unloaded.
function(us_link_runtime target map)
  set(map ${CMAKE_CURRENT_SOURCE_DIR}/exports/${map})
  target_link_libraries(${target} PRIVATE us_runtime)
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${map} LINKER:-z,nodelete LINKER:-Bsymbolic)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${map})
endfunction()

add_library(ur_loader SHARED)
set_target_properties(ur_loader PROPERTIES SOVERSION 0)
us_link_runtime(ur_loader loader.map)

# The same runtime, for upstream's loader to load through UR_ADAPTERS_FORCE_LOAD.
us_add_plugin(adapter)
us_link_runtime(adapter adapter.map)
