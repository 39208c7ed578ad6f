include("${CMAKE_CURRENT_LIST_DIR}/UnderstudyTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/UnderstudyAddTest.cmake")
