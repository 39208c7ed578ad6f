if(NOT TARGET backend_cuda OR cuda_version LESS 13000)
  return()
endif()
pkg_check_modules(FATBIN_CODECS REQUIRED IMPORTED_TARGET libzstd liblz4)

set(tables errors.inc revisions.inc symbols.inc)
add_custom_command(OUTPUT ${tables} DEPENDS tables.cmake ${US_CUDA_INCLUDE_DIR}/cuda.h VERBATIM
  COMMAND ${CMAKE_COMMAND} -DHEADERS=${US_CUDA_INCLUDE_DIR}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/tables.cmake)

# The calls in ordered/ have a second form, such as cuLaunchKernel_ptsz, in which the default stream
# is the thread's own. With this macro cuda.h renames them, so they are simply compiled twice.
file(GLOB ordered CONFIGURE_DEPENDS ordered/*.c)
add_library(us_cuda_per_thread OBJECT ${ordered})
target_compile_definitions(us_cuda_per_thread PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)
target_link_libraries(us_cuda_per_thread PRIVATE us_cuda_headers us_sim_driver)

# Programs link against it and the launcher preloads it, under the name of NVIDIA's library.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(driver_cuda SHARED ${sources} ${ordered} ${tables})
set_target_properties(driver_cuda PROPERTIES PREFIX "" NO_SONAME TRUE
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/understudy)
target_include_directories(driver_cuda PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(driver_cuda PRIVATE us_cuda_per_thread us_cuda_headers us_sim_driver
  PkgConfig::FATBIN_CODECS)
target_link_options(driver_cuda PRIVATE LINKER:-z,nodelete LINKER:-soname,libcuda.so.1
  LINKER:-Bsymbolic LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_dependencies(driver_cuda backend_cuda compiler timeline)
add_dependencies(product driver_cuda)
install(TARGETS driver_cuda DESTINATION ${US_INSTALL_ROOT}/lib/understudy)
