add_library(sim_testing STATIC child.c engine.c)
target_link_libraries(sim_testing PUBLIC us_simulator PkgConfig::CMOCKA)
target_compile_options(sim_testing PUBLIC -g) # the tests expect lines in reports
us_add_kernels(sim_testing kernels.cl)
add_dependencies(sim_testing compiler timeline)

foreach(name byte_set config host order schedule)
  us_add_unit_test(sim_${name} ${name}_test.c LIBRARIES sim_testing)
endforeach()
target_link_options(sim_order PRIVATE -Wl,--wrap=us_report)
