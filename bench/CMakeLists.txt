# The target `benchmarks` builds everything here, into this build folder.
add_executable(ur_overheads ur_overheads.c)
# With a RUNPATH, LD_LIBRARY_PATH can put the peer's loader in place of ours.
target_link_libraries(ur_overheads PRIVATE ur_loader -Wl,--enable-new-dtags)
us_add_kernels(ur_overheads increment.cl)

add_executable(bandwidth bandwidth.c)
target_link_libraries(bandwidth PRIVATE us_cpu_engine)
target_compile_options(bandwidth PRIVATE -march=native)

add_executable(launch_all launch_all.c)
target_link_libraries(launch_all PRIVATE test_fixture us_support)
set_target_properties(launch_all PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set_target_properties(ur_overheads bandwidth PROPERTIES EXCLUDE_FROM_ALL TRUE
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(benchmarks DEPENDS product ur_overheads bandwidth launch_all)

foreach(name kernels more_kernels overheads operations)
  us_add_sycl_program(${name} ${name}.cpp -O2 -std=c++20)
  if(TARGET sycl_${name})
    add_dependencies(benchmarks sycl_${name})
  endif()
endforeach()

if(US_HAVE_CUDA)
  add_executable(cuda_overheads EXCLUDE_FROM_ALL cuda_overheads.c)
  target_link_libraries(cuda_overheads PRIVATE ur_loader us_cuda_headers ${CMAKE_DL_LIBS})
  set_target_properties(cuda_overheads PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(benchmarks cuda_overheads)
endif()

if(TARGET level_zero_loader)
  add_executable(level_zero_launch EXCLUDE_FROM_ALL level_zero_launch.c)
  target_link_libraries(level_zero_launch PRIVATE ur_loader level_zero_loader)
  set_target_properties(level_zero_launch PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  us_add_kernels(level_zero_launch increment.cl)
  add_dependencies(benchmarks level_zero_launch)
endif()
