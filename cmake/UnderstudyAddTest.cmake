# understudy_add_test(NAME name COMMAND word... [DEVICES n...] [MACHINE preset|file...]
#                     [EXPLORE runs] [OPTIONS word...] [HARDWARE_LABEL label]
#                     [WORKING_DIRECTORY folder])
#
# Adds NAME.devicesN for each number of devices and NAME.MACHINE for each machine, all labelled
# "understudy"; with neither, NAME.devices1. OPTIONS are further options of `understudy run`.
# HARDWARE_LABEL also adds NAME.hardware, with that label, which runs on the real devices.
function(understudy_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME;EXPLORE;HARDWARE_LABEL;WORKING_DIRECTORY"
    "COMMAND;DEVICES;MACHINE;OPTIONS")
  if(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "understudy_add_test needs NAME and COMMAND, and has no other operands")
  endif()
  list(GET arg_COMMAND 0 program)
  if(TARGET ${program})
    list(POP_FRONT arg_COMMAND)
    list(PREPEND arg_COMMAND $<TARGET_FILE:${program}>)
  endif()
  if(NOT DEFINED arg_DEVICES AND NOT DEFINED arg_MACHINE)
    set(arg_DEVICES 1)
  endif()
  if(DEFINED arg_EXPLORE)
    list(APPEND arg_OPTIONS --explore ${arg_EXPLORE})
  endif()
  if(NOT DEFINED arg_WORKING_DIRECTORY)
    set(arg_WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  endif()

  foreach(count IN LISTS arg_DEVICES)
    _understudy_add_run(devices${count} understudy --devices ${count} ${arg_OPTIONS})
  endforeach()
  foreach(machine IN LISTS arg_MACHINE)
    cmake_path(GET machine STEM LAST_ONLY stem)
    cmake_path(ABSOLUTE_PATH machine OUTPUT_VARIABLE file)
    if(EXISTS ${file})
      set(machine ${file})
    endif()
    _understudy_add_run(${stem} understudy --machine ${machine} ${arg_OPTIONS})
  endforeach()
  if(DEFINED arg_HARDWARE_LABEL)
    _understudy_add_run(hardware ${arg_HARDWARE_LABEL})
  endif()
endfunction()

# Sees the arg_ variables of its caller.
function(_understudy_add_run suffix label)
  add_test(NAME ${arg_NAME}.${suffix} WORKING_DIRECTORY ${arg_WORKING_DIRECTORY}
    COMMAND $<TARGET_FILE:Understudy::understudy> run ${ARGN} -- ${arg_COMMAND})
  set_tests_properties(${arg_NAME}.${suffix} PROPERTIES LABELS ${label})
endfunction()
