file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(understudy ${sources})
target_link_libraries(understudy PRIVATE us_sim_config us_module)
target_compile_definitions(understudy PRIVATE US_VERSION="${PROJECT_VERSION}")
add_dependencies(understudy ur_loader system_calls)
add_dependencies(product understudy)

set(suppressions ${PROJECT_BINARY_DIR}/lib/understudy/tsan.supp)
if(US_SANITIZE) # then Understudy's own races are what is looked for
  file(WRITE ${suppressions} "")
else()
  configure_file(tsan.supp ${suppressions} COPYONLY)
endif()
install(FILES ${suppressions} DESTINATION ${US_INSTALL_ROOT}/lib/understudy)
