include(../language/assembly.cmake)

us_add_unit_test(spirv_module module_test.c modules.c LIBRARIES us_compiler us_module)
us_add_unit_test(spirv_reader reader_test.c modules.c LIBRARIES us_compiler us_module)
foreach(test spirv_module spirv_reader)
  us_add_kernels(${test} described.cl caller.cl callee.cl assorted.cl
    OPTIONS ${US_SPIRV_EXTENSIONS})
  us_add_kernels(${test} assorted.cl SUFFIX _O0 OPTIONS -O0 ${US_SPIRV_EXTENSIONS})
  us_add_assembly(${test} specialized.spvasm lines.spvasm ../language/core.spvasm)
endforeach()
