us_add_test_program(tools_client client.c LIBRARIES ur_loader KERNELS two_kernels.cl)

# Stands in for the libsycl of another release. The second also needs a function that we lack.
foreach(variant linkable unlinkable)
  add_library(sycl_${variant} SHARED other_libsycl.c)
  target_compile_definitions(sycl_${variant} PRIVATE $<UPPER_CASE:${variant}>)
  target_link_options(sycl_${variant} PRIVATE LINKER:-z,now)
  set_target_properties(sycl_${variant} PROPERTIES OUTPUT_NAME sycl
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${variant})
endforeach()

us_add_test(tools.command_line COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command_line
  $<TARGET_FILE:understudy> ${CMAKE_CURRENT_BINARY_DIR})
us_add_test(tools.installation COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installation
  ${PROJECT_BINARY_DIR} $<$<BOOL:${US_HAVE_SYCL}>:${PROJECT_BINARY_DIR}/test/simulator/hazards>)
us_add_test(tools.sanitizers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sanitizers
  $<TARGET_FILE:understudy> ${US_CLANG} $<TARGET_FILE:ur_loader>)
us_add_test(tools.mpi COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/mpi $<TARGET_FILE:understudy>
  $<$<TARGET_EXISTS:mpi_halo>:${PROJECT_BINARY_DIR}/bin/mpi_halo>)
set_property(TEST tools.mpi APPEND PROPERTY ENVIRONMENT_MODIFICATION ${us_mpi_environment})
