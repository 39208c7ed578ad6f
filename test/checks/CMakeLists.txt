us_add_unit_test(checks_defined defined_test.c LIBRARIES us_simulator)
us_add_unit_test(checks_scripts script_test.c LIBRARIES us_simulator KERNELS script.cl)
add_dependencies(checks_scripts compiler)
