set(abi ${CMAKE_CURRENT_SOURCE_DIR}/compare_abi.py ${US_CLANG} ${PROJECT_SOURCE_DIR}/include)
us_add_test(abi.header SYCL COMMAND ${abi} --header ${US_DPCPP_DIR}/include/ur_api.h)
us_add_test(abi.exports COMMAND ${abi} --library $<TARGET_FILE:ur_loader>)
