if(US_SANITIZE)
  add_compile_definitions(US_SANITIZED)
endif()

us_add_test_program(survive_model model/model_test.c model/actions.c model/order.c model/regions.c
  model/steps.c model/world.c LIBRARIES test_fixture us_support KERNELS model/model.cl)
add_dependencies(stress_programs survive_model)
set(model $<TARGET_FILE:survive_model>)
us_add_backend_tests(survive.model BACKENDS cpu sim LABELS stress once COMMAND ${model} 10000)
us_add_backend_tests(survive.model BACKENDS cuda level_zero COMMAND ${model} 10000)
us_add_backend_tests(survive.long_model BACKENDS cpu COMMAND ${model} 1000000)
us_add_backend_tests(survive.long_model BACKENDS sim COMMAND ${model} 100000)

set(kernels ${PROJECT_SOURCE_DIR}/test/runtime/kernels)
add_library(survive_process OBJECT process.c cache_hook.c ${kernels}.c)
target_link_libraries(survive_process PUBLIC test_fixture us_support)
us_add_kernels(survive_process ${kernels}.cl ../runtime/waits.cl)

function(us_add_process_test name)
  us_add_test_program(survive_${name} ${name}_test.c ${ARGN}
    LIBRARIES survive_process PkgConfig::JANSSON KERNELS ${kernels}.cl)
  set_target_properties(survive_${name} PROPERTIES ENABLE_EXPORTS TRUE)
endfunction()

foreach(name fork end)
  us_add_process_test(${name})
  us_add_backend_tests(survive.${name} DEVICES 2 COMMAND $<TARGET_FILE:survive_${name}>)
endforeach()

us_add_process_test(interrupt)
us_add_test(survive.interrupt COMMAND survive_interrupt $<TARGET_FILE:understudy>)

if(NOT US_SANITIZE) # it replaces malloc, as the sanitizers do
  us_add_process_test(no_memory failing_allocator.c tour.c)
  us_add_backend_tests(survive.no_memory DEVICES 2 COMMAND $<TARGET_FILE:survive_no_memory>)
endif()

# The CPU and the simulator run all of that program's cases.
foreach(case static-buffer-writes-back kernel-in-exit-handler forked-child-exits)
  us_add_backend_tests(survive.${case} SYCL DEVICES 2 BACKENDS cuda level_zero
    COMMAND ${PROJECT_BINARY_DIR}/test/sycl/pitfalls ${case})
endforeach()
