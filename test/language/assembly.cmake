include_guard()
# For us_add_kernels. Without the second, clang 22 refuses a printf that has a %s.
set(US_SPIRV_EXTENSIONS -mllvm
  --spirv-ext=+SPV_INTEL_subgroups,+SPV_EXT_relaxed_printf_string_address_space CACHE INTERNAL "")

find_program(US_SPIRV_AS spirv-as REQUIRED)

# us_add_assembly(TARGET FILE.spvasm...)
# As us_add_kernels, for instructions that no compiler emits on demand.
function(us_add_assembly target)
  foreach(source ${ARGN})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR STEM folder)
    if(NOT TARGET ${folder}_${stem}_spv)
      add_custom_command(OUTPUT ${stem}.spv DEPENDS ${source} VERBATIM
        COMMAND ${US_SPIRV_AS} ${source} -o ${stem}.spv)
      add_custom_target(${folder}_${stem}_spv DEPENDS ${stem}.spv)
    endif()
    add_dependencies(${target} ${folder}_${stem}_spv)
  endforeach()
endfunction()
