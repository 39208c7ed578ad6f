# What the simulated vendor drivers share.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(us_sim_driver STATIC ${sources})
target_link_libraries(us_sim_driver PUBLIC us_simulator)
