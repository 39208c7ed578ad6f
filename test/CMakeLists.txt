pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# The options of `understudy run` that select each backend. <N> is the number of devices.
set(us_backend_cpu --backend cpu)
set(us_backend_sim --devices <N>)
set(us_backend_cuda --backend cuda --simulate-driver --devices <N>)
set(us_backend_level_zero --backend level_zero --simulate-driver --devices <N>)
set(us_backend_target_cpu backend_cpu)
set(us_backend_target_sim backend_sim)
set(us_backend_target_cuda driver_cuda)
set(us_backend_target_level_zero driver_level_zero)

# Lets mpirun start more ranks than there are cores, also as root. They talk through shared memory
# alone, and sleep while they wait.
set(us_mpi_environment OMPI_ALLOW_RUN_AS_ROOT=set:1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=set:1
  OMPI_MCA_rmaps_base_oversubscribe=set:1 PRTE_MCA_rmaps_default_mapping_policy=set::oversubscribe
  OMPI_MCA_btl=set:self,vader OMPI_MCA_pml=set:ob1 OMPI_MCA_mpi_yield_when_idle=set:1)

# The programs of the tests labelled "stress", which CI repeats and runs under sanitizers.
add_custom_target(stress_programs)

# us_add_test_program(NAME FILE.c... [LIBRARIES target...] [KERNELS FILE.cl...])
# A cmocka program in this build folder.
function(us_add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES;KERNELS")
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} PkgConfig::CMOCKA Threads::Threads m)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(arg_KERNELS)
    us_add_kernels(${name} ${arg_KERNELS})
  endif()
endfunction()

# us_add_test(NAME [SYCL] [LABELS label...] COMMAND word...)
# The command skips by exiting with 77. A SYCL test is skipped where DPC++ is missing.
function(us_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SYCL" "" "LABELS;COMMAND")
  set(environment UNDERSTUDY_CACHE_DIR=set:${PROJECT_BINARY_DIR}/test/cache
    ZE_ENABLE_VALIDATION_LAYER=set:1 ZE_ENABLE_PARAMETER_VALIDATION=set:1)
  if(arg_SYCL)
    list(APPEND arg_LABELS sycl)
    list(APPEND environment LD_LIBRARY_PATH=path_list_append:${US_DPCPP_DIR}/lib)
    if(NOT US_HAVE_SYCL)
      set(arg_COMMAND sh -c "echo 'DPC++ is not in US_DPCPP_DIR' && exit 77")
    endif()
  endif()
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77
    LABELS "${arg_LABELS}" ENVIRONMENT_MODIFICATION "${environment}")
endfunction()

# us_add_unit_test(NAME FILE.c... [LIBRARIES target...] [KERNELS FILE.cl...])
# A cmocka program that runs once, as it is.
function(us_add_unit_test name)
  us_add_test_program(${name} ${ARGN})
  us_add_test(${name} COMMAND ${name})
endfunction()

# us_add_backend_tests(NAME [SYCL] [DEVICES n] [BACKENDS name...] [OPTIONS word...]
#                      [LABELS label...] COMMAND word...)
# Runs the command under the launcher as NAME.BACKEND, on each backend that this build has.
function(us_add_backend_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SYCL" "DEVICES" "BACKENDS;OPTIONS;LABELS;COMMAND")
  if(NOT arg_BACKENDS)
    set(arg_BACKENDS cpu sim cuda level_zero)
  endif()
  if(NOT arg_DEVICES)
    set(arg_DEVICES 8)
  endif()
  set(sycl)
  if(arg_SYCL)
    set(sycl SYCL)
  endif()
  foreach(backend ${arg_BACKENDS})
    if(TARGET ${us_backend_target_${backend}})
      string(REPLACE <N> ${arg_DEVICES} selection "${us_backend_${backend}}")
      us_add_test(${name}.${backend} ${sycl} LABELS ${backend} ${arg_LABELS}
        COMMAND understudy run ${selection} ${arg_OPTIONS} -- ${arg_COMMAND})
    endif()
  endforeach()
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
