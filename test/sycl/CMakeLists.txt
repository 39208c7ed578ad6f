set(each_case ${CMAKE_CURRENT_SOURCE_DIR}/each_case)
set(here ${CMAKE_CURRENT_BINARY_DIR})

foreach(level O2 O0)
  us_add_sycl_program(features_${level} features.cpp -${level} -g
    -fsycl-device-code-split=per_kernel)
endforeach()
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
