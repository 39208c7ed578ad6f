us_add_test_program(layers_test layers_test.c LIBRARIES ur_loader)
us_add_backend_tests(layers BACKENDS cpu COMMAND $<TARGET_FILE:layers_test>)
