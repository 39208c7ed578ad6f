if(NOT TARGET driver_cuda)
  return()
endif()

file(GLOB probe_sources CONFIGURE_DEPENDS probe/*.c)
add_executable(cuda_probe ${probe_sources})
target_compile_definitions(cuda_probe PRIVATE CUDA_ENABLE_DEPRECATED)
# CUDA 13.2 puts a location's id in a union, and the text of the calls is part of the record.
target_compile_options(cuda_probe PRIVATE -Wno-missing-braces)
add_executable(cuda_misuse misuse.c)
foreach(name probe misuse)
  target_link_libraries(cuda_${name} PRIVATE driver_cuda us_cuda_headers Threads::Threads)
  target_compile_options(cuda_${name} PRIVATE -g)
  set_target_properties(cuda_${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

if(TARGET relay AND US_FATBINARY)
  us_add_test(cuda_driver.cases LABELS cuda
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cases $<TARGET_FILE:understudy> $<TARGET_FILE:cuda_probe>
            $<TARGET_FILE:cuda_misuse> $<TARGET_FILE:relay> ${PROJECT_BINARY_DIR}/examples/relay.ptx
            ${US_PTXAS} ${US_FATBINARY})
endif()
