if(NOT TARGET backend_level_zero)
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS *.c)
us_add_plugin(driver_level_zero ${sources})
target_link_libraries(driver_level_zero PRIVATE us_sim_driver)
target_include_directories(driver_level_zero SYSTEM PRIVATE ${US_LEVEL_ZERO_INCLUDE_DIR})
# The loader unloads its drivers at exit, while the simulator's threads still run.
target_link_options(driver_level_zero PRIVATE LINKER:-z,nodelete LINKER:-soname,driver_level_zero.so
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_dependencies(driver_level_zero backend_level_zero compiler)
