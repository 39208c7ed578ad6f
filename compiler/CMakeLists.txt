# us_module indexes programs without LLVM, and is linked into the backends.
file(GLOB module_sources CONFIGURE_DEPENDS *.c spirv/index/*.c ptx/index/*.c)
add_library(us_module STATIC ${module_sources})
target_link_libraries(us_module PUBLIC us_support m)

find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config-21 llvm-config-20 llvm-config-19
  llvm-config REQUIRED)
foreach(query includedir libdir version)
  execute_process(COMMAND ${LLVM_CONFIG} --${query} OUTPUT_VARIABLE llvm_${query}
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
if(llvm_version VERSION_LESS 19)
  message(FATAL_ERROR "${LLVM_CONFIG} is of LLVM ${llvm_version}; set LLVM_CONFIG to 19 or newer")
endif()
string(REGEX MATCH "^[0-9]+" llvm_major ${llvm_version})
find_library(LLVM_LIBRARY NAMES LLVM LLVM-${llvm_major} PATHS ${llvm_libdir} NO_DEFAULT_PATH NO_CACHE
  REQUIRED)

file(GLOB llvm_sources CONFIGURE_DEPENDS ir/*.c spirv/*.c ptx/*.c math/*.c cpu/*.c nvptx/*.c check/*.c)
add_library(us_compiler OBJECT ${llvm_sources})
target_include_directories(us_compiler SYSTEM PUBLIC ${llvm_includedir})
# Offsets and strides come from a kernel's constants, and wrap as its addresses do.
target_compile_options(us_compiler PRIVATE -fwrapv)
target_link_libraries(us_compiler PUBLIC us_module ${LLVM_LIBRARY})

us_add_plugin(compiler)
target_link_libraries(compiler PRIVATE us_compiler)
