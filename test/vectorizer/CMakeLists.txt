set(US_RANDOM_SEED 1 CACHE STRING "Seed of the vectorizer's random kernels")
set(US_RANDOM_COUNT 42 CACHE STRING "Number of the vectorizer's random kernels")

add_executable(generate_kernels generate.c grammar.c)
target_link_libraries(generate_kernels PRIVATE us_support)
set_target_properties(generate_kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(random ${CMAKE_CURRENT_BINARY_DIR}/random.cl)
add_custom_command(OUTPUT ${random} DEPENDS generate_kernels
  COMMAND generate_kernels ${US_RANDOM_SEED} ${US_RANDOM_COUNT} > ${random})
add_custom_target(random_source DEPENDS ${random})

us_add_test_program(differential_test differential_test.c launches.c reference.c
  LIBRARIES us_cpu_engine)
# At -O2, clang 22 widens integers of a few bits wrongly on the way to SPIR-V.
us_add_kernels(differential_test ${random} OPTIONS -O0 -w -I${PROJECT_SOURCE_DIR})
add_dependencies(test_vectorizer_random_spv random_source)
add_dependencies(differential_test random_source compiler)
target_include_directories(differential_test PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(reference.c PROPERTIES
  COMPILE_OPTIONS "-w;-O0;-fno-strict-aliasing;-ffp-contract=off;-fsigned-char")
us_add_test(differential_test COMMAND differential_test)
set_tests_properties(differential_test PROPERTIES COST 100) # the longest test starts first

us_add_test_program(patterns_test patterns_test.c LIBRARIES test_fixture)
us_add_kernels(patterns_test patterns.cl)

# Launches in tests are small, and would get only the quick tier unless told otherwise.
set(chosen UNDERSTUDY_CPU_TIER=optimized)
set(jammed ${chosen} UNDERSTUDY_CPU_WIDTH=16 UNDERSTUDY_CPU_JAM=2x2)
set(avx2 ${chosen} UNDERSTUDY_CPU_TARGET=x86-64-v3)
set(plans chosen jammed)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND plans avx2)
endif()
set(sycl ${CMAKE_CURRENT_BINARY_DIR}/../sycl)
foreach(plan ${plans})
  us_add_backend_tests(vectorizer.patterns_${plan} BACKENDS cpu
    COMMAND env ${${plan}} $<TARGET_FILE:patterns_test>)
  us_add_backend_tests(vectorizer.features_${plan} SYCL BACKENDS cpu
    COMMAND env ${${plan}} ${CMAKE_CURRENT_SOURCE_DIR}/../sycl/each_case ${sycl}/features_O2)
endforeach()
