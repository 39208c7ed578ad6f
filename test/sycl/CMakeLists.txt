set(each_case ${CMAKE_CURRENT_SOURCE_DIR}/each_case)
set(here ${CMAKE_CURRENT_BINARY_DIR})

# Each module of a split program repeats the debug information, which takes minutes to write.
us_add_sycl_program(features_O2 features.cpp ${US_QUICK_O2} -g)
us_add_sycl_program(features_O0 features.cpp -O0 -g)
us_add_sycl_program(features_split features.cpp ${US_QUICK_O2} -fsycl-device-code-split=per_kernel)
us_add_backend_tests(sycl.features_split SYCL DEVICES 4 BACKENDS cpu level_zero
  COMMAND ${each_case} ${here}/features_split)
us_add_backend_tests(sycl.features_O2 SYCL DEVICES 4 COMMAND ${each_case} ${here}/features_O2)
us_add_backend_tests(sycl.features_O0 SYCL DEVICES 4 BACKENDS cpu sim
  COMMAND ${each_case} ${here}/features_O0)

us_add_sycl_program(pitfalls pitfalls.cpp -O2 -fno-sycl-id-queries-fit-in-int
  $<TARGET_FILE:ur_loader>)
us_add_backend_tests(sycl.pitfalls SYCL DEVICES 2 BACKENDS cpu sim
  COMMAND ${each_case} ${here}/pitfalls)
us_add_backend_tests(sycl.huge_ranges SYCL BACKENDS cpu COMMAND ${here}/pitfalls huge-ranges)

us_add_test(sycl.processes SYCL COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/processes
  $<TARGET_FILE:understudy> ${US_DPCPP_DIR} ${here}/features_O2
  ${PROJECT_BINARY_DIR}/test/simulator/hazards $<TARGET_FILE:adapter>)
