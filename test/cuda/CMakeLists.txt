if(NOT US_HAVE_CUDA OR NOT US_PTXAS OR NOT US_FATBINARY)
  return()
endif()
set(here ${CMAKE_CURRENT_BINARY_DIR})

add_library(cuda_testing STATIC testing.c)
target_link_libraries(cuda_testing PUBLIC test_fixture us_support us_cuda_headers)
us_add_kernels(cuda_testing cuda_kernels.cl)
us_add_kernels(cuda_testing cuda_kernels.cl SUFFIX _small OPTIONS -DFOR_PTX_FILE)

configure_file(entries.ptx entries.ptx COPYONLY)
add_custom_command(OUTPUT entries.cubin entries.fatbin DEPENDS entries.ptx VERBATIM
  COMMAND ${US_PTXAS} -arch=sm_90 entries.ptx -o entries.cubin
  COMMAND ${US_FATBINARY} --create=entries.fatbin -64 --image3=kind=elf,sm=90,file=entries.cubin)
add_custom_command(OUTPUT compiled.ptx VERBATIM
  DEPENDS understudy compiler test_cuda_cuda_kernels_small_spv ${here}/cuda_kernels_small.spv
  COMMAND understudy compile --target sm_75 cuda_kernels_small.spv -o compiled.ptx)
add_custom_target(cuda_binaries DEPENDS entries.cubin entries.fatbin compiled.ptx)
add_custom_target(cuda_tests)

# Runs the command on the simulated driver, and as NAME.gpu on hardware if there is any.
function(us_add_cuda_test name)
  us_add_backend_tests(${name} DEVICES 1 BACKENDS cuda OPTIONS --machine h100x8
    COMMAND ${ARGN})
  us_add_test(${name}.gpu LABELS gpu
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/on_gpu $<TARGET_FILE:understudy> ${ARGN})
endfunction()

foreach(name context ptx native stream kernel)
  us_add_test_program(cuda_${name} ${name}_test.c LIBRARIES cuda_testing)
  target_compile_definitions(cuda_${name} PRIVATE US_KERNEL_DIR="${here}")
  add_dependencies(cuda_${name} cuda_binaries)
  add_dependencies(cuda_tests cuda_${name})
  us_add_cuda_test(cuda.${name} $<TARGET_FILE:cuda_${name}>)
endforeach()

set(vectorizer ${PROJECT_BINARY_DIR}/test/vectorizer)
us_add_test_program(cuda_random random_test.c ../vectorizer/launches.c
  ../vectorizer/reference.c LIBRARIES cuda_testing)
target_compile_definitions(cuda_random PRIVATE US_KERNEL_DIR="${vectorizer}")
target_include_directories(cuda_random PRIVATE ${vectorizer})
set_source_files_properties(../vectorizer/reference.c PROPERTIES
  COMPILE_OPTIONS "-w;-O0;-fno-strict-aliasing;-ffp-contract=off;-fsigned-char")
add_dependencies(cuda_random test_vectorizer_random_spv)
add_dependencies(cuda_tests cuda_random)
# The simulated driver compiles each kernel a second time, and so gets only a share of them.
us_add_backend_tests(cuda.random DEVICES 1 BACKENDS cuda COMMAND $<TARGET_FILE:cuda_random> 2)
us_add_test(cuda.random.gpu LABELS gpu COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/on_gpu
  $<TARGET_FILE:understudy> env UNDERSTUDY_CUDA_JAM=2x2 $<TARGET_FILE:cuda_random>)
us_add_cuda_test(cuda.warm_cache ${CMAKE_CURRENT_SOURCE_DIR}/warm_cache $<TARGET_FILE:cuda_stream>)

us_add_unit_test(nvptx_lowering lowering_test.c ${PROJECT_SOURCE_DIR}/backends/cuda/ptx_text.c
  LIBRARIES cuda_testing us_module)
target_compile_definitions(nvptx_lowering PRIVATE US_KERNEL_DIR="${here}" PTXAS="${US_PTXAS}"
  RANDOM_KERNELS="${vectorizer}/random.spv")
add_dependencies(nvptx_lowering compiler test_vectorizer_random_spv)

set(language ${PROJECT_BINARY_DIR}/test/language)
us_add_test(nvptx_files COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/assemble $<TARGET_FILE:understudy>
  ${US_PTXAS} ${here}/cuda_kernels_small.spv ${language}/reals.spv ${language}/groups.spv)
