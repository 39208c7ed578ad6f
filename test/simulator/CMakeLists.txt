add_library(sim_testing STATIC child.c engine.c)
target_link_libraries(sim_testing PUBLIC us_simulator PkgConfig::CMOCKA)
target_compile_options(sim_testing PUBLIC -g) # the tests expect lines in reports
us_add_kernels(sim_testing kernels.cl)
add_dependencies(sim_testing compiler timeline)

foreach(name byte_set config host optimized order report schedule)
  us_add_unit_test(sim_${name} ${name}_test.c LIBRARIES sim_testing)
endforeach()
target_sources(sim_host PRIVATE ${PROJECT_SOURCE_DIR}/simulator/preload/system_calls.c)
target_link_options(sim_order PRIVATE -Wl,--wrap=us_report)

us_add_backend_tests(timeline SYCL DEVICES 4 OPTIONS --timeline ${CMAKE_CURRENT_BINARY_DIR}/trace.json
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_timeline.py ${CMAKE_CURRENT_BINARY_DIR}/hazards
          halo-exchange fixed)
foreach(backend cpu sim cuda level_zero)
  if(TEST timeline.${backend})
    set_tests_properties(timeline.${backend} PROPERTIES RESOURCE_LOCK trace.json)
  endif()
endforeach()

us_add_sycl_program(hazards hazards.cpp -O2 -g -fsycl-device-code-split=per_kernel)
us_add_sycl_program(host_hazards host_hazards.cpp -O2 -g)
foreach(name hazards host_hazards)
  us_add_test(sycl.${name} SYCL LABELS sim
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/score.py hazards ${CMAKE_CURRENT_BINARY_DIR}/${name}
            ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp -- $<TARGET_FILE:understudy> run --devices 4 --)
endforeach()
