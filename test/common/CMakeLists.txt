add_library(test_fixture STATIC fixture.c gate.c)
target_link_libraries(test_fixture PUBLIC ur_loader PkgConfig::CMOCKA Threads::Threads)
