us_add_test(limits COMMAND env PYTHONPATH=${PROJECT_SOURCE_DIR}/bench PYTHONDONTWRITEBYTECODE=1
  ${CMAKE_CURRENT_SOURCE_DIR}/limits.py ${PROJECT_BINARY_DIR})

if(NOT US_SANITIZE MATCHES address OR NOT CMAKE_C_COMPILER_ID STREQUAL Clang)
  # Only compiled here, for the warnings and the linter.
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_library(fuzz_sources OBJECT ${sources})
  target_link_libraries(fuzz_sources PRIVATE us_compiler)
  return()
endif()
include(../language/assembly.cmake)

# us_add_fuzzer(NAME RUNS n MAX_BYTES n [SOURCES file...] LIBRARIES target... [SEEDS file...])
# Builds fuzz_NAME from NAME.c. Its seeds are those in seeds/NAME, and SEEDS from this build folder.
# The test fuzz.NAME tries RUNS inputs; the script `run` takes the same options from NAME.options.
function(us_add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "RUNS;MAX_BYTES" "SOURCES;LIBRARIES;SEEDS")
  add_executable(fuzz_${name} ${name}.c target.c ${arg_SOURCES})
  target_link_libraries(fuzz_${name} PRIVATE ${arg_LIBRARIES})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  # Without coverage of the product, libFuzzer still insists on some.
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer-no-link)
  add_dependencies(stress_programs fuzz_${name})

  file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
  list(TRANSFORM arg_SEEDS PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
  list(APPEND seeds ${arg_SEEDS})
  list(JOIN seeds , seeds)
  set(options -seed_inputs=${seeds} -max_len=${arg_MAX_BYTES} -mutate_depth=2)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}.dict)
    list(APPEND options -dict=${CMAKE_CURRENT_SOURCE_DIR}/${name}.dict)
  endif()
  list(JOIN options "\n" lines)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${name}.options "${lines}\n")
  us_add_test(fuzz.${name} LABELS stress
    COMMAND fuzz_${name} ${options} -seed=1 -keep_seed=1 -verbosity=0 -runs=${arg_RUNS})
  set_tests_properties(fuzz.${name} PROPERTIES FAIL_REGULAR_EXPRESSION "reached:.* 0 ")
endfunction()

us_add_fuzzer(machine RUNS 2000 MAX_BYTES 4096 LIBRARIES us_sim_config)
us_add_fuzzer(suppressions RUNS 2000 MAX_BYTES 1024 LIBRARIES us_sim_config)

us_add_fuzzer(ptx RUNS 300 MAX_BYTES 8192 SOURCES pipeline.c LIBRARIES us_compiler us_module)

us_add_fuzzer(spirv RUNS 400 MAX_BYTES 65536 SOURCES pipeline.c LIBRARIES us_compiler us_module
  SEEDS assorted.spv assorted_O0.spv core.spv lines.spv specialized.spv)
us_add_kernels(fuzz_spirv ../spirv/assorted.cl OPTIONS ${US_SPIRV_EXTENSIONS})
us_add_kernels(fuzz_spirv ../spirv/assorted.cl SUFFIX _O0 OPTIONS -O0 ${US_SPIRV_EXTENSIONS})
us_add_assembly(fuzz_spirv ../spirv/specialized.spvasm ../spirv/lines.spvasm
  ../language/core.spvasm)

us_add_fuzzer(cache RUNS 2000 MAX_BYTES 16384 LIBRARIES us_cpu_engine SEEDS calls.o loadable.o)
add_custom_command(OUTPUT calls.o loadable.o DEPENDS seeds/ptx/calls.ptx ../cpu/loadable.c VERBATIM
  COMMAND understudy compile --target cpu ${CMAKE_CURRENT_SOURCE_DIR}/seeds/ptx/calls.ptx -o calls.a
  COMMAND ${CMAKE_AR} x calls.a
  COMMAND ${US_CLANG} -O2 -g -fPIC -c ${PROJECT_SOURCE_DIR}/test/cpu/loadable.c)
add_custom_target(fuzz_objects DEPENDS calls.o loadable.o)
add_dependencies(fuzz_objects compiler)
add_dependencies(fuzz_cache fuzz_objects)
