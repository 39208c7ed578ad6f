add_executable(stencil stencil.c)
target_link_libraries(stencil PRIVATE ur_loader)
us_add_kernels(stencil stencil.cl)

if(TARGET level_zero_loader)
  add_executable(level_zero_pipeline level_zero_pipeline.c)
  target_link_libraries(level_zero_pipeline PRIVATE level_zero_loader)
  target_compile_options(level_zero_pipeline PRIVATE -g)
  us_add_kernels(level_zero_pipeline level_zero_pipeline.cl)
endif()

cmake_path(GET US_PTXAS PARENT_PATH toolkit_programs)
find_program(US_NVCC nvcc PATHS ${toolkit_programs} NO_DEFAULT_PATH)
if(TARGET driver_cuda AND US_NVCC)
  set(ptx ${CMAKE_CURRENT_BINARY_DIR}/relay.ptx)
  add_custom_command(OUTPUT ${ptx} DEPENDS relay.cu VERBATIM
    COMMAND ${US_NVCC} -I${US_CUDA_INCLUDE_DIR} -arch=compute_75 -ptx -lineinfo
            ${CMAKE_CURRENT_SOURCE_DIR}/relay.cu -o ${ptx})
  set_source_files_properties(relay.cu PROPERTIES LANGUAGE C COMPILE_OPTIONS "-g;-xc")
  add_executable(relay relay.cu ${ptx})
  target_compile_definitions(relay PRIVATE RELAY_PTX="${ptx}")
  target_link_libraries(relay PRIVATE driver_cuda us_cuda_headers)
endif()
