# A user's project, built against an installed Understudy, or with -DSOURCE=URL against its source.
cmake_minimum_required(VERSION 3.25)
project(Consumer C)
enable_testing()

if(SOURCE)
  include(FetchContent)
  FetchContent_Declare(Understudy GIT_REPOSITORY ${SOURCE} GIT_TAG HEAD)
  FetchContent_MakeAvailable(Understudy)
else()
  find_package(Understudy 0.1 REQUIRED)
endif()

add_executable(client ../client.c)
target_link_libraries(client PRIVATE Understudy::ur_loader)

understudy_add_test(NAME count COMMAND client DEVICES 1 8 MACHINE pcie4 machine.json
  HARDWARE_LABEL hardware)
set_tests_properties(count.devices8 PROPERTIES PASS_REGULAR_EXPRESSION "^8\n$")
set_tests_properties(count.pcie4 PROPERTIES PASS_REGULAR_EXPRESSION "^4\n$")
set_tests_properties(count.machine PROPERTIES PASS_REGULAR_EXPRESSION "^3\n$")

understudy_add_test(NAME seeds COMMAND client EXPLORE 3)
set_tests_properties(seeds.devices1 PROPERTIES PASS_REGULAR_EXPRESSION "all 3 seeds passed")

understudy_add_test(NAME bug COMMAND client overrun DEVICES 2)
set_tests_properties(bug.devices2 PROPERTIES WILL_FAIL TRUE)
