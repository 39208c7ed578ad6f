# Each program runs on every backend of the build.
function(us_add_runtime_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DEVICES" "LABELS;KERNELS")
  set(program runtime_${name})
  us_add_test_program(${program} ${name}_test.c kernels.c LIBRARIES test_fixture
    KERNELS kernels.cl ${arg_KERNELS})
  us_add_backend_tests(runtime.${name} DEVICES ${arg_DEVICES} LABELS ${arg_LABELS}
    COMMAND $<TARGET_FILE:${program}>)
  add_dependencies(runtime_tests ${program})
  if(stress IN_LIST arg_LABELS)
    add_dependencies(stress_programs ${program})
  endif()
endfunction()

add_custom_target(runtime_tests)
us_add_runtime_test(chain DEVICES 8 LABELS stress)
us_add_runtime_test(threads DEVICES 8 LABELS stress)
us_add_runtime_test(host_task DEVICES 2 LABELS stress)
us_add_runtime_test(first_launch DEVICES 8)
us_add_runtime_test(queue DEVICES 2)
us_add_runtime_test(running DEVICES 3 KERNELS waits.cl)
us_add_runtime_test(long_run DEVICES 2)
us_add_runtime_test(bad_input DEVICES 2)
us_add_runtime_test(buffer DEVICES 3)
us_add_runtime_test(usm DEVICES 2)
us_add_runtime_test(program DEVICES 3 KERNELS importer.cl exporter.cl)
us_add_runtime_test(command_buffer DEVICES 2)
us_add_runtime_test(device DEVICES 3)
us_add_runtime_test(exit DEVICES 2)
# As libsycl's client, it has its buffer brought to the host before NVIDIA's driver shuts down.
us_add_backend_tests(runtime.exit_as_sycl BACKENDS cuda DEVICES 2
  COMMAND ${CMAKE_COMMAND} -E env UNDERSTUDY_SHOW_SYCL_BACKEND=1 $<TARGET_FILE:runtime_exit>)

us_add_unit_test(runtime_workers workers_test.c ${PROJECT_SOURCE_DIR}/runtime/scheduler/workers.c
  LIBRARIES us_support)

us_add_backend_tests(runtime.program_on_64_devices DEVICES 64 BACKENDS sim
  COMMAND $<TARGET_FILE:runtime_program>)

us_add_backend_tests(runtime.tiles DEVICES 2 BACKENDS sim
  OPTIONS --machine ${CMAKE_CURRENT_SOURCE_DIR}/tiles.json COMMAND $<TARGET_FILE:runtime_device> tiles)

us_add_backend_tests(example.stencil DEVICES 4 COMMAND $<TARGET_FILE:stencil>)
