foreach(subject cgroup disk_cache object pool print transfer variants)
  us_add_unit_test(cpu_${subject} ${subject}_test.c LIBRARIES us_cpu_engine)
endforeach()

set(loadable ${CMAKE_CURRENT_BINARY_DIR}/loadable.o)
add_custom_command(OUTPUT ${loadable} DEPENDS loadable.c VERBATIM
  COMMAND ${US_CLANG} -O2 -fPIC -c ${CMAKE_CURRENT_SOURCE_DIR}/loadable.c -o ${loadable})
add_custom_target(cpu_loadable DEPENDS ${loadable})
add_dependencies(cpu_object cpu_loadable)
target_compile_definitions(cpu_object PRIVATE US_LOADABLE="${loadable}")

foreach(subject backend process)
  us_add_unit_test(cpu_${subject} ${subject}_test.c device.c LIBRARIES us_module KERNELS kernels.cl)
  add_dependencies(cpu_${subject} backend_cpu)
endforeach()

us_add_unit_test(cpu_engine engine_test.c LIBRARIES us_cpu_engine KERNELS kernels.cl)
add_dependencies(cpu_engine compiler)

us_add_test_program(cpu_waits waits_test.c LIBRARIES test_fixture)
us_add_kernels(cpu_waits waits.cl)
us_add_backend_tests(cpu_waits DEVICES 1 BACKENDS cpu sim COMMAND $<TARGET_FILE:cpu_waits>)

us_add_test(cpu_backend.oracle
  COMMAND env UNDERSTUDY_CPU_WIDTH=1 UNDERSTUDY_CPU_THREADS=1 $<TARGET_FILE:cpu_backend>)
us_add_test(cpu_backend.forced COMMAND env UNDERSTUDY_CPU_TIER=optimized UNDERSTUDY_CPU_WIDTH=8
  UNDERSTUDY_CPU_JAM=2x2 UNDERSTUDY_CPU_THREADS=5 $<TARGET_FILE:cpu_backend>)
us_add_test(cpu_switches
  COMMAND env UNDERSTUDY_CPU_JAM=2x $<TARGET_FILE:understudy> devices --backend cpu)
set_tests_properties(cpu_switches PROPERTIES
  PASS_REGULAR_EXPRESSION "UNDERSTUDY_CPU_JAM is '2x', but must be X or XxY")

us_add_test(cpu_debugging SYCL COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/debugging
  $<TARGET_FILE:understudy> ${PROJECT_BINARY_DIR}/test/simulator/hazards
  ${PROJECT_SOURCE_DIR}/test/simulator/hazards.cpp)

us_add_test(cpu_emulated COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/emulated
  $<TARGET_FILE:understudy> $<TARGET_FILE:stencil>)
