set(here ${CMAKE_CURRENT_BINARY_DIR})
configure_file(entries.ptx entries.ptx COPYONLY)
configure_file(recorded.txt recorded.txt COPYONLY)
add_compile_definitions(US_KERNEL_DIR="${here}")

us_add_unit_test(ptx_text text_test.c LIBRARIES us_module test_fixture)
us_add_test_program(ptx_programs programs_test.c table.c LIBRARIES test_fixture)
us_add_backend_tests(ptx.programs DEVICES 1 BACKENDS cpu cuda COMMAND $<TARGET_FILE:ptx_programs>)

add_executable(ptx_record record.c table.c cases.c)
target_link_libraries(ptx_record PRIVATE us_support)

configure_file(cases/recorded.txt cases/recorded.txt COPYONLY)
us_add_test_program(ptx_cases cases_test.c cases.c LIBRARIES test_fixture us_support)

# Compiles each of SOURCES in cases/ to PTX with COMPILER, and adds tests that run them at TIER.
function(us_add_ptx_cases name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIER" "COMPILER;SOURCES;BACKENDS")
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/cases)
  foreach(source ${arg_SOURCES})
    cmake_path(GET source STEM stem)
    set(text ${here}/cases/${stem}_${name}.ptx)
    add_custom_command(OUTPUT ${text} VERBATIM COMMAND ${arg_COMPILER} ${folder}/${source} -o ${text}
      DEPENDS ${folder}/${source} ${folder}/case.cuh ${folder}/without_toolkit.cuh)
    list(APPEND texts ${text})
  endforeach()
  add_custom_target(ptx_cases_${name} ALL DEPENDS ${texts})
  us_add_backend_tests(ptx.cases_${name} DEVICES 1 BACKENDS ${arg_BACKENDS}
    COMMAND env UNDERSTUDY_CPU_TIER=${arg_TIER} $<TARGET_FILE:ptx_cases> ${texts})
endfunction()

set(clang_cuda ${US_CLANG} -x cuda --cuda-device-only --cuda-gpu-arch=sm_90 --cuda-feature=+ptx80
               -nocudainc -nocudalib --cuda-path=${here} -S)
us_add_ptx_cases(clang_O0 SOURCES threads.cu calls.cu BACKENDS cpu TIER quick
  COMPILER ${clang_cuda} -O0)
us_add_ptx_cases(clang_O2 SOURCES threads.cu calls.cu BACKENDS cpu TIER optimized
  COMPILER ${clang_cuda} -O2)
foreach(level O0 O2)
  us_add_ptx_cases(opencl_${level} SOURCES opencl.cl BACKENDS sim TIER quick
    COMPILER ${US_CLANG} --target=nvptx64-nvidia-nvcl -march=sm_90 -cl-std=CL1.2 -${level} -S
      -Xclang -target-feature -Xclang +ptx80) # without a toolkit, clang would take PTX 4.2
endforeach()

find_program(US_NVCC nvcc HINTS $ENV{CUDA_HOME} /usr/local/cuda PATH_SUFFIXES bin)
if(NOT US_NVCC)
  return()
endif()
set(nvcc_ptx ${US_NVCC} -arch=compute_90 -ptx)
us_add_ptx_cases(nvcc_O3 SOURCES threads.cu calls.cu groups.cu library.cu BACKENDS sim TIER quick
  COMPILER ${nvcc_ptx} -O3 -lineinfo)
us_add_ptx_cases(nvcc_G SOURCES threads.cu groups.cu BACKENDS cpu TIER quick
  COMPILER ${nvcc_ptx} -G)

add_library(ptx_cuda_runtime SHARED cuda_runtime.c)
set_target_properties(ptx_cuda_runtime PROPERTIES C_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${here})
target_link_libraries(ptx_cuda_runtime PRIVATE test_fixture us_module)

# Builds the program NAME, and NAME.ptx with its kernels.
function(us_add_nvcc_program name source)
  cmake_path(ABSOLUTE_PATH source)
  set(nvcc ${US_NVCC} -x cu --extended-lambda -arch=compute_90 ${ARGN} ${source})
  add_custom_command(OUTPUT ${name} ${name}.ptx DEPENDS ${source} VERBATIM
    COMMAND ${nvcc} -ptx -o ${name}.ptx
    COMMAND ${nvcc} -cudart none -o ${name} -L${here} -lptx_cuda_runtime
            -Xlinker -rpath,${here},--allow-shlib-undefined)
  add_custom_target(nvcc_${name} ALL DEPENDS ${name})
  add_dependencies(nvcc_${name} ptx_cuda_runtime)
endfunction()

us_add_nvcc_program(compiled_O3 compiled.cu -O3 -lineinfo)
us_add_nvcc_program(compiled_G compiled.cu -G)
foreach(level O3 G)
  us_add_backend_tests(ptx.compiled_${level} DEVICES 1 BACKENDS cpu sim
    COMMAND ${PROJECT_SOURCE_DIR}/test/language/compiled_cases ${here}/compiled_${level}
            "3 0.75 other 1099511627776")
endforeach()

function(us_add_ptx_report kernel report)
  us_add_backend_tests(ptx.reports_${kernel} DEVICES 1 BACKENDS sim
    COMMAND ${here}/compiled_O3 ${kernel})
  set_tests_properties(ptx.reports_${kernel}.sim PROPERTIES PASS_REGULAR_EXPRESSION ${report})
endfunction()

set(line "compiled\\.cu:[0-9]+")
us_add_ptx_report(faulty "out-of-bounds.*${line}.*out-of-bounds.*${line}.*2 findings")
us_add_ptx_report(unguarded "kernel-race.*${line}.*${line}.*1 finding")
us_add_ptx_report(stuck "no-progress.*spinning on memory")
us_add_ptx_report(frees_twice "the launch failed")
us_add_ptx_report(deadlock "barrier-divergence.*${line}.*1 finding")

set(handovers ${PROJECT_SOURCE_DIR}/test/checks/handovers.cu)
us_add_nvcc_program(handovers ${handovers} -O3 -lineinfo)
us_add_test(ptx.handovers LABELS sim
  COMMAND ${PROJECT_SOURCE_DIR}/test/simulator/score.py hazards ${here}/handovers ${handovers}
          -- $<TARGET_FILE:understudy> run --devices 1 --)

# The benchmark's kernels give the same checksums from PTX as from SPIR-V.
us_add_nvcc_program(kernels ${PROJECT_SOURCE_DIR}/bench/kernels.cpp -O3)
us_add_backend_tests(ptx.kernels SYCL BACKENDS cpu
  COMMAND env BENCH_RUNS=1 ${PROJECT_SOURCE_DIR}/bench/compare.py --rounds 1
          ${PROJECT_BINARY_DIR}/bench/kernels ${here}/kernels)
