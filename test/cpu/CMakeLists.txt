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
