if(US_SANITIZE)
  add_compile_definitions(US_SANITIZED)
endif()

us_add_test_program(survive_model model/model_test.c model/actions.c model/order.c model/regions.c
  model/steps.c model/world.c LIBRARIES test_fixture us_support KERNELS model/model.cl)
add_dependencies(stress_programs survive_model)
set(model $<TARGET_FILE:survive_model>)
us_add_backend_tests(survive.model LABELS stress once COMMAND ${model} 10000)
us_add_backend_tests(survive.long_model BACKENDS cpu COMMAND ${model} 1000000)
us_add_backend_tests(survive.long_model BACKENDS sim COMMAND ${model} 100000)
