cmake_minimum_required(VERSION 3.25)
project(Understudy VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "Runs SYCL programs on the CPU, on simulated GPUs and on real GPUs")
option(US_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
elseif(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

set(US_SANITIZE "" CACHE STRING "Sanitizers to build with, such as thread or address,undefined")
if(US_SANITIZE)
  add_compile_options(-fsanitize=${US_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${US_SANITIZE})
elseif(PROJECT_IS_TOP_LEVEL)
  add_compile_options(-Werror)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

# Installed below this folder as they lie below the build folder: bin/, lib/ and lib/understudy/.
set(US_INSTALL_ROOT lib/understudy)

# All that is installed, without the tests, examples and benchmarks.
add_custom_target(product)

# A part that is loaded on demand, as lib/understudy/NAME.so.
function(us_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  set_target_properties(${name} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/understudy)
  add_dependencies(product ${name})
  install(TARGETS ${name} DESTINATION ${US_INSTALL_ROOT}/lib/understudy)
endfunction()

include(cmake/Cuda.cmake)

set(parts support compiler runtime backends/common backends/native_cpu backends/cuda
  backends/level_zero simulator tools)
if(US_BUILD_TESTS)
  enable_testing()
  include(cmake/Kernels.cmake)
  list(APPEND parts examples examples/mpi bench test)
endif()
foreach(part ${parts})
  add_subdirectory(${part})
endforeach()
include(cmake/Install.cmake)
