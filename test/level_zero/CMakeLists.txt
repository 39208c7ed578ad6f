if(NOT TARGET driver_level_zero OR NOT TARGET level_zero_loader)
  return()
endif()
add_custom_target(level_zero_tests DEPENDS product stencil level_zero_pipeline level_zero_timer)

us_add_unit_test(level_zero_timer timer_test.c)

# The simulated driver, as plain programs see it.
foreach(name order misuse objects)
  set(program level_zero_${name})
  us_add_unit_test(${program} ${name}_test.c plain.c ../simulator/child.c
    LIBRARIES level_zero_loader KERNELS kernels.cl ../runtime/importer.cl ../runtime/exporter.cl)
  target_compile_definitions(${program} PRIVATE US_DRIVER="$<TARGET_FILE:driver_level_zero>")
  add_dependencies(${program} driver_level_zero)
  add_dependencies(level_zero_tests ${program})
endforeach()

# The backend.
foreach(name backend native)
  us_add_test_program(level_zero_${name} ${name}_test.c
    LIBRARIES test_fixture level_zero_loader KERNELS kernels.cl)
  us_add_backend_tests(${name} BACKENDS level_zero DEVICES 4
    COMMAND $<TARGET_FILE:level_zero_${name}>)
  add_dependencies(level_zero_tests level_zero_${name})
endforeach()

us_add_test_program(level_zero_calls calls_test.c
  LIBRARIES test_fixture level_zero_loader KERNELS calls.cl)
us_add_backend_tests(calls BACKENDS level_zero DEVICES 2 OPTIONS --machine consumer2
  COMMAND $<TARGET_FILE:level_zero_calls>)
add_dependencies(level_zero_tests level_zero_calls)

set(backend_test COMMAND $<TARGET_FILE:level_zero_backend>)
us_add_backend_tests(backend.few_links BACKENDS level_zero DEVICES 4 OPTIONS --machine pcie4
  ${backend_test})
us_add_backend_tests(backend.no_links BACKENDS level_zero DEVICES 2 OPTIONS --machine consumer2
  ${backend_test})
us_add_backend_tests(backend.tiles BACKENDS level_zero DEVICES 2
  COMMAND env ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE $<TARGET_FILE:level_zero_backend>)

# Under a seed the driver really runs commands in another order, where nothing forbids it.
foreach(program level_zero_backend runtime_chain runtime_threads runtime_command_buffer)
  us_add_backend_tests(reordered.${program} BACKENDS level_zero OPTIONS --explore 3
    COMMAND $<TARGET_FILE:${program}>)
endforeach()

us_add_test(level_zero_command_line COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command_line
  ${PROJECT_BINARY_DIR})
