us_add_unit_test(checks_defined defined_test.c LIBRARIES us_simulator)
us_add_unit_test(checks_scripts script_test.c LIBRARIES us_simulator KERNELS script.cl)
add_dependencies(checks_scripts compiler)

us_add_sycl_program(kernel_bugs kernel_bugs.cpp ${US_QUICK_O2} -g)
us_add_test(sycl.kernel_bugs SYCL LABELS sim
  COMMAND ${PROJECT_SOURCE_DIR}/test/simulator/score.py hazards
          ${CMAKE_CURRENT_BINARY_DIR}/kernel_bugs ${CMAKE_CURRENT_SOURCE_DIR}/kernel_bugs.cpp
          -- $<TARGET_FILE:understudy> run --devices 4 --)
