if(NOT US_HAVE_CUDA)
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS *.c)
us_add_plugin(backend_cuda ${sources})
target_link_libraries(backend_cuda PRIVATE us_backend_common us_cuda_headers)
add_dependencies(backend_cuda compiler)

# Cached code depends on it.
file(SHA1 ${US_LIBDEVICE} libdevice_hash)
set_source_files_properties(spirv.c PROPERTIES
  COMPILE_DEFINITIONS US_LIBDEVICE_HASH="${libdevice_hash}")
