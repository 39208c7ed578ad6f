# The parts of the CUDA Toolkit that the build uses: the driver's header, libdevice and, for tests,
# the assembler. Nothing links against it. Without it the CUDA backend is left out.
set(US_CUDA_DIR "" CACHE PATH "Where the CUDA Toolkit, 12.4 or newer, is")
set(cuda_roots ${US_CUDA_DIR} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda /usr)
find_path(US_CUDA_INCLUDE_DIR cuda.h PATHS ${cuda_roots} NO_DEFAULT_PATH
  PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include)
find_file(US_LIBDEVICE libdevice.10.bc PATHS ${cuda_roots} NO_DEFAULT_PATH
  PATH_SUFFIXES nvvm/libdevice lib/nvidia-cuda-toolkit/libdevice)
find_program(US_PTXAS ptxas PATHS ${cuda_roots} PATH_SUFFIXES bin NO_DEFAULT_PATH)
find_program(US_FATBINARY fatbinary PATHS ${cuda_roots} PATH_SUFFIXES bin NO_DEFAULT_PATH)

set(cuda_version 0)
if(US_CUDA_INCLUDE_DIR AND US_LIBDEVICE)
  file(STRINGS ${US_CUDA_INCLUDE_DIR}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
endif()
if(cuda_version LESS 12040)
  message(STATUS "No CUDA Toolkit 12.4 or newer: the CUDA backend is left out (see US_CUDA_DIR)")
  return()
endif()

set(US_HAVE_CUDA TRUE)
add_library(us_cuda_headers INTERFACE)
target_include_directories(us_cuda_headers SYSTEM INTERFACE ${US_CUDA_INCLUDE_DIR})

# The compiler reads it from beside itself, so a host needs no toolkit.
configure_file(${US_LIBDEVICE} ${PROJECT_BINARY_DIR}/lib/understudy/libdevice.10.bc COPYONLY)
install(FILES ${PROJECT_BINARY_DIR}/lib/understudy/libdevice.10.bc
  DESTINATION ${US_INSTALL_ROOT}/lib/understudy)
