if(US_SANITIZE) # the sanitizers wrap dlopen too
  return()
endif()

# The two devices of this machine have no link, so that copies take the longer way.
function(us_add_driver_faults vendor)
  set(program ${vendor}_faults)
  us_add_test_program(${program} faults_test.c faults.c scenario.c ${vendor}.c
    LIBRARIES test_fixture ${ARGN} KERNELS kernels.cl)
  set_target_properties(${program} PROPERTIES ENABLE_EXPORTS TRUE)
  us_add_backend_tests(driver_faults BACKENDS ${vendor} DEVICES 2 OPTIONS --machine consumer2
    COMMAND $<TARGET_FILE:${program}>)
endfunction()

if(TARGET driver_cuda)
  us_add_driver_faults(cuda us_cuda_headers)
endif()
if(TARGET driver_level_zero AND TARGET level_zero_loader)
  us_add_driver_faults(level_zero)
  target_include_directories(level_zero_faults SYSTEM PRIVATE ${US_LEVEL_ZERO_INCLUDE_DIR})
endif()
