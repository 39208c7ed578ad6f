include(assembly.cmake)
pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr>=4.2)
# The simulated CUDA driver compiles each kernel twice, so it gets only the few of `features`.
set(backends BACKENDS cpu sim level_zero)

foreach(part reals integers groups features)
  us_add_test_program(language_${part} ${part}_test.c formats.c launch.c
    LIBRARIES test_fixture PkgConfig::MPFR)
  us_add_kernels(language_${part} ${part}.cl OPTIONS ${US_SPIRV_EXTENSIONS})
  us_add_backend_tests(language.${part} DEVICES 1 ${backends}
    COMMAND $<TARGET_FILE:language_${part}>)
endforeach()
us_add_backend_tests(language.features DEVICES 1 BACKENDS cuda
  COMMAND $<TARGET_FILE:language_features>)
us_add_assembly(language_integers core.spvasm)
us_add_kernels(language_features features.cl SUFFIX _O0 OPTIONS -O0 -g ${US_SPIRV_EXTENSIONS})
us_add_backend_tests(language.features_O0 DEVICES 1
  COMMAND $<TARGET_FILE:language_features> features_O0)

us_add_sycl_program(icpx_O2 icpx.cpp ${US_QUICK_O2})
us_add_sycl_program(icpx_O0 icpx.cpp -O0 -g)
foreach(level O2 O0)
  us_add_backend_tests(language.icpx_${level} SYCL DEVICES 1 ${backends}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compiled_cases ${CMAKE_CURRENT_BINARY_DIR}/icpx_${level}
            "-2 65534 two 1.50 -5000000000 x stream -2 2.5")
endforeach()
