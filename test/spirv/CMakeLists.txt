include(../language/assembly.cmake)

us_add_unit_test(spirv_module module_test.c modules.c LIBRARIES us_compiler us_module)
us_add_unit_test(spirv_reader reader_test.c modules.c LIBRARIES us_compiler us_module)
us_add_unit_test(spirv_mutation mutation_test.c mutation.c modules.c
  LIBRARIES us_compiler us_module)
foreach(test spirv_module spirv_reader spirv_mutation)
  us_add_kernels(${test} described.cl caller.cl callee.cl assorted.cl
    OPTIONS ${US_SPIRV_EXTENSIONS})
  us_add_kernels(${test} assorted.cl SUFFIX _O0 OPTIONS -O0 ${US_SPIRV_EXTENSIONS})
  us_add_assembly(${test} specialized.spvasm lines.spvasm ../language/core.spvasm)
endforeach()

# Configure with clang and -DUS_SANITIZE=address,fuzzer-no-link, and give it a copy
# of this folder's .spv files.
if(US_SANITIZE MATCHES fuzzer-no-link)
  add_executable(spirv_fuzzer fuzzer.c mutation.c)
  target_link_libraries(spirv_fuzzer PRIVATE us_compiler us_module)
  target_link_options(spirv_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
