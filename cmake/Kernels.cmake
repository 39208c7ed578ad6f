# Device code for the tests, examples and benchmarks.

find_program(US_CLANG NAMES clang-22 clang-21 clang-20 clang REQUIRED)

# us_add_kernels(TARGET FILE.cl... [SUFFIX text] [OPTIONS flag...])
# Compiles each file to FILE[SUFFIX].spv in this build folder before TARGET is built. A program
# knows the folder as the string US_KERNEL_DIR.
function(us_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SUFFIX" "OPTIONS")
  foreach(source ${arg_UNPARSED_ARGUMENTS})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${stem}${arg_SUFFIX}.spv)
    file(RELATIVE_PATH step ${PROJECT_BINARY_DIR} ${output})
    string(MAKE_C_IDENTIFIER ${step} step)
    if(NOT TARGET ${step})
      add_custom_command(OUTPUT ${output} DEPENDS ${source} DEPFILE ${output}.d VERBATIM
        COMMAND ${US_CLANG} --target=spirv64 -cl-std=CL3.0 -O2 ${arg_OPTIONS}
                -MD -MF ${output}.d -c ${source} -o ${output})
      add_custom_target(${step} DEPENDS ${output})
    endif()
    add_dependencies(${target} ${step})
  endforeach()
  set_property(TARGET ${target} APPEND PROPERTY
    COMPILE_DEFINITIONS US_KERNEL_DIR="${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

set(cache_home $ENV{XDG_CACHE_HOME})
if(NOT cache_home)
  set(cache_home $ENV{HOME}/.cache)
endif()
set(US_DPCPP_DIR ${cache_home}/understudy-ci/dpcpp-2025.3.2 CACHE PATH "Where DPC++ 2025.3 is")
option(US_WITH_SYCL "Build the SYCL tests and benchmarks if DPC++ is there" ON)
if(US_WITH_SYCL AND EXISTS ${US_DPCPP_DIR}/bin/icpx)
  set(US_HAVE_SYCL TRUE)
endif()

# For tests that are about kernels. Optimising SYCL's host code takes most of icpx's time.
set(US_QUICK_O2 -O2 -Xarch_host -O0)

# us_add_sycl_program(NAME FILE.cpp [flag...])
# Builds NAME in this build folder with icpx -fsycl, as a user would, if DPC++ is there. Its target
# is sycl_NAME.
add_custom_target(sycl_programs ALL)
function(us_add_sycl_program name source)
  if(NOT US_HAVE_SYCL)
    return()
  endif()
  cmake_path(ABSOLUTE_PATH source)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${output} DEPENDS ${source} DEPFILE ${output}.d VERBATIM
    COMMAND ${US_DPCPP_DIR}/bin/icpx -fsycl -MMD -MF ${output}.d -MT ${output}
            -idirafter ${PROJECT_SOURCE_DIR}/include ${source} -o ${output}
            -Wl,-rpath,${US_DPCPP_DIR}/lib ${ARGN})
  add_custom_target(sycl_${name} DEPENDS ${output})
  add_dependencies(sycl_programs sycl_${name})
endfunction()
